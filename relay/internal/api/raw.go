package api

import (
	"context"
	"errors"
	"net/http"
)

// ErrTakenOver is returned by a raw route that has taken its connection from the server.
var ErrTakenOver = errors.New("the connection was taken over")

// Raw registers a plain HTTP route, by a pattern of [http.ServeMux]. It has no
// session, counts against the rate of requests without one, and its request's
// context ends when the relay stops. An error is answered as a method's is, so
// fn returns one only before it writes.
func Raw(s *Server, pattern string, fn func(http.ResponseWriter, *http.Request) error) {
	s.raw.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(s.stopping, cancel)()
		err := s.anonymous.Take(s.address(r))
		if err == nil {
			err = fn(w, r.WithContext(ctx))
		}
		if err == nil {
			flush(w)
		} else if !errors.Is(err, ErrTakenOver) {
			refuse(w, s.refusal(pattern, err))
		}
	})
}
