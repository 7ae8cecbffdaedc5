package api

import (
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gorilla/websocket"

	"github.com/godwit-im/godwit/protocol"
)

// ServeHTTP answers a method under [protocol.BasePath], or starts a WebSocket
// connection at that path itself.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !s.enter() {
		refuse(w, errStopping)
		return
	}
	defer s.running.Done()

	if r.Context().Value(excessKey{}) != nil {
		w.Header().Set("Connection", "close")
		refuse(w, tooMany("connections from this address"))
		return
	}
	call := &Call{server: s, Origin: s.origin(r.Host), address: s.address(r)}
	if s.cfg.WebSocket && strings.TrimSuffix(r.URL.Path, "/") == protocol.BasePath && websocket.IsWebSocketUpgrade(r) {
		s.upgrade(w, r, call)
		return
	}
	m := s.byRoute[route{r.Method, r.URL.Path}]
	if m == nil {
		if _, pattern := s.raw.Handler(r); pattern != "" {
			s.raw.ServeHTTP(w, r)
		} else {
			refuse(w, errNoMethod)
		}
		return
	}
	started := time.Now()
	result, err := s.callHTTP(w, r, m, call)
	switch refusal := s.outcome(m.Name, started, err); {
	case refusal != nil:
		refuse(w, refusal)
	case result == nil:
		w.WriteHeader(http.StatusNoContent)
		flush(w)
	default:
		respond(w, http.StatusOK, result)
	}
}

func (s *Server) callHTTP(w http.ResponseWriter, r *http.Request, m *method, call *Call) (_ []byte, err error) {
	sess, err := s.session(r.Context(), call, r.Header.Values(protocol.SessionHeader))
	if err != nil {
		return nil, err
	}
	if err := s.admit(m, call, sess); err != nil {
		return nil, err
	}
	s.report(sess, "", Heard)
	if r.Method == http.MethodGet {
		call.Params, call.Query, err = decodeQuery(r.URL.RawQuery, m.query)
	} else {
		call.Params, err = readBody(w, r)
	}
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(s.stopping, cancel)()
	return m.invoke(ctx, call)
}

func readBody(w http.ResponseWriter, r *http.Request) (protocol.Doc, error) {
	tooLarge := func() error {
		return protocol.Errorf(protocol.RequestTooLarge, "a request is at most %d bytes", protocol.MaxFrameSize)
	}
	if r.ContentLength > protocol.MaxFrameSize {
		return nil, tooLarge()
	}
	body, err := io.ReadAll(SlowBody(w, http.MaxBytesReader(w, r.Body, protocol.MaxFrameSize)))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, tooLarge()
	} else if err != nil {
		return nil, protocol.Errorf(protocol.TemporarilyUnavailable, "the request did not arrive whole")
	}
	if len(body) == 0 {
		return protocol.Doc("{}"), nil
	}
	media, params, err := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if charset, given := params["charset"]; err != nil || media != "application/json" || given && !strings.EqualFold(charset, "utf-8") {
		return nil, protocol.Errorf(protocol.BadRequest, "Content-Type must be application/json, in UTF-8")
	}
	return protocol.Canonical(body)
}

func refuse(w http.ResponseWriter, refusal *protocol.Error) {
	if wait := refusal.Data.RetryAfter; wait != nil && refusal.Code == protocol.RateLimited {
		w.Header().Set("Retry-After", strconv.FormatInt(*wait, 10))
	}
	valid := *refusal
	valid.Message = strings.ToValidUTF8(valid.Message, "?")
	body, _ := json.Marshal(valid) // only invalid UTF-8 could fail
	respond(w, refusal.Code.HTTPStatus(), body)
}

func respond(w http.ResponseWriter, status int, body []byte) {
	h := w.Header()
	h.Set("Content-Type", "application/json")
	h.Set("Content-Length", strconv.Itoa(len(body)))
	h.Set("Cache-Control", "no-store")
	h.Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = SlowAnswer(w).Write(body) // the client has gone
	flush(w)
}

// flush sends the answer before the handler returns, which is what Drain waits for.
func flush(w http.ResponseWriter) { _ = http.NewResponseController(w).Flush() }

// origin picks among the relay's own origins, so the Host header cannot make a
// proof meant for another server count here.
func (s *Server) origin(host string) string {
	origins := *s.origins.Load()
	if origin, err := protocol.Origin("https://" + host); err == nil && slices.Contains(origins, origin) {
		return origin
	}
	return origins[0]
}
