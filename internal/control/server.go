package control

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/internal/fault"
)

type request struct {
	Method   string
	Params   jsontext.Value
	Version  string `json:",omitzero"`
	BodySize int64  `json:",omitzero"`
}

type response[R any] struct {
	Result   R            `json:",omitzero"`
	Error    *fault.Error `json:",omitzero"`
	BodySize int64        `json:",omitzero"`
}

// encoding leaves zero fields out, which are most of a message's or a chat's.
var encoding = json.JoinOptions(json.OmitZeroStructFields(true), jsontext.AllowInvalidUTF8(true))

// Handler serves one method, and returns the encoded response. Its context ends when the caller
// hangs up or the server stops. Returning [ErrNoOwner] hands the call back, to be made again.
type Handler func(ctx context.Context, params jsontext.Value, body Body) ([]byte, Body, error)

// Handle adapts a typed function.
func Handle[P, R any](fn func(context.Context, P) (R, error)) Handler {
	return func(ctx context.Context, raw jsontext.Value, body Body) ([]byte, Body, error) {
		var params P
		if err := json.Unmarshal(raw, &params); err != nil {
			return nil, Body{}, errors.New("the running Godwit did not understand the call; it may be another version")
		}
		*bodyIn(&params) = body
		result, err := fn(ctx, params)
		if err != nil {
			return nil, Body{}, err
		}
		reply := *bodyIn(&result)
		encoded, err := json.Marshal(response[R]{Result: result, BodySize: reply.Size}, encoding)
		return encoded, reply, err
	}
}

// Server is a listening socket.
type Server struct {
	// Version is compared with [Pool.Version]. Set it before serving.
	Version  string
	listener net.Listener
}

// Listen opens the socket for dir, replacing one that a dead process left. The caller must hold
// the folder's lock, and keep it until [Server.Serve] has returned.
func Listen(dir string) (*Server, error) {
	path, err := socketPath(dir)
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil && !os.IsExist(err) {
		return nil, err
	}
	if err := checkPrivate(filepath.Dir(path)); err != nil {
		return nil, err
	}
	if err := os.Remove(path); err != nil && !os.IsNotExist(err) {
		return nil, err
	}
	listener, err := listen(dir, path)
	return &Server{listener: listener}, err
}

// Serve answers calls until ctx ends, then removes the socket and waits for the calls under way.
func (s *Server) Serve(ctx context.Context, handlers map[string]Handler) {
	var calls sync.WaitGroup
	defer calls.Wait()
	closed := make(chan struct{})
	context.AfterFunc(ctx, func() {
		_ = s.listener.Close()
		close(closed)
	})
	for {
		conn, err := s.listener.Accept()
		if err == nil {
			calls.Go(func() { s.serve(ctx, newStream(conn), handlers) })
			continue
		}
		select {
		case <-closed:
			return
		case <-time.After(10 * time.Millisecond): // out of file descriptors, most likely
		}
	}
}

func (s *Server) serve(ctx context.Context, conn *stream, handlers map[string]Handler) {
	defer conn.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A caller that neither writes nor reads must not keep the owner from exiting.
	context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now().Add(2 * time.Second)) })

	// The next request is awaited while a call runs, as that is how hanging up shows.
	requests := make(chan request, 1)
	await := func() {
		var req request
		if json.UnmarshalDecode(conn.decoder, &req) != nil {
			cancel()
			return
		}
		requests <- req
	}
	go await()
	for {
		var req request
		select {
		case req = <-requests:
		case <-ctx.Done():
			return
		}
		if req.Version != "" && req.Version != s.Version {
			return
		}
		body := conn.nextBody(req.BodySize)
		if body.Size == 0 {
			go await()
		}
		res, reply, err := answer(ctx, handlers, req, body)
		if err != nil {
			return
		}
		if body.Size > 0 {
			_, _ = io.Copy(io.Discard, body.Open()) // what a refusal left unread; if this fails, so does await
			go await()
		}
		if _, err := conn.Write(res); err != nil || reply.writeTo(conn) != nil {
			return
		}
	}
}

// answer runs a call. A refusal is an answer too; an error hands the call back.
func answer(ctx context.Context, handlers map[string]Handler, req request, body Body) (res []byte, reply Body, err error) {
	err = &fault.Error{Message: "the running Godwit does not know " + req.Method + "; restart it"}
	if handler := handlers[req.Method]; handler != nil {
		res, reply, err = handler(ctx, req.Params, body)
	}
	if err == nil || errors.Is(err, ErrNoOwner) {
		return res, reply, err
	}
	refusal, ok := errors.AsType[*fault.Error](err)
	if !ok {
		refusal = &fault.Error{Message: err.Error()}
	}
	res, err = json.Marshal(response[struct{}]{Error: refusal}, encoding)
	return res, Body{}, err
}
