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
	Method string
	Params jsontext.Value
}

type response struct {
	Result jsontext.Value `json:",omitzero"`
	Error  *fault.Error   `json:",omitzero"`
}

// Handler serves one method. Its context ends when the caller hangs up or the server stops.
// Returning [ErrNoOwner] hands the call back, to be made again.
type Handler func(ctx context.Context, params jsontext.Value) (jsontext.Value, error)

// Handle adapts a typed function.
func Handle[P, R any](fn func(context.Context, P) (R, error)) Handler {
	return func(ctx context.Context, raw jsontext.Value) (jsontext.Value, error) {
		var params P
		if err := json.Unmarshal(raw, &params); err != nil {
			return nil, errors.New("the running Godwit did not understand the call; it may be another version")
		}
		result, err := fn(ctx, params)
		if err != nil {
			return nil, err
		}
		return json.Marshal(result, jsontext.AllowInvalidUTF8(true))
	}
}

// Server is a listening socket.
type Server struct{ listener net.Listener }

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
	return &Server{listener}, err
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
			calls.Go(func() { serve(ctx, conn, handlers) })
			continue
		}
		select {
		case <-closed:
			return
		case <-time.After(10 * time.Millisecond): // out of file descriptors, most likely
		}
	}
}

func serve(ctx context.Context, conn net.Conn, handlers map[string]Handler) {
	defer conn.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A caller that neither writes nor reads must not keep the owner from exiting.
	context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now().Add(2 * time.Second)) })

	var req request
	if json.UnmarshalDecode(jsontext.NewDecoder(conn), &req) != nil {
		return
	}
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		cancel()
	}()
	var res response
	var err error = &fault.Error{Message: "the running Godwit does not know " + req.Method + "; restart it"}
	if handler := handlers[req.Method]; handler != nil {
		res.Result, err = handler(ctx, req.Params)
	}
	if errors.Is(err, ErrNoOwner) {
		return
	}
	if err != nil && !errors.As(err, &res.Error) {
		res.Error = &fault.Error{Message: err.Error()}
	}
	_ = json.MarshalWrite(conn, res, jsontext.AllowInvalidUTF8(true)) // the caller may have gone
}
