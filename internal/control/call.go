package control

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"sync"

	"github.com/go-json-experiment/json"
)

// ErrNoOwner means that no process serves the folder, or that it stopped before it answered.
// The call may or may not have been carried out.
var ErrNoOwner = errors.New("no running Godwit answered")

// ErrShortBody means that the [Body] of a call ended early, so the call was given up.
var ErrShortBody = errors.New("a file became shorter, or unreadable, while it was being read")

// Call runs a method in the process that owns dir, on a connection of its own. A refusal is an [*fault.Error].
func Call[R, P any](ctx context.Context, dir, method string, params P) (R, error) {
	pool := Pool{Dir: dir}
	defer pool.Close()
	return CallOn[R](ctx, &pool, method, params)
}

// maxIdle is more calls than a screen makes at once.
const maxIdle = 8

// Pool keeps connections to a folder's owner for further calls. It is safe for concurrent use.
type Pool struct {
	Dir string
	// Version, if it is set, makes a server with another [Server.Version] count as no owner.
	Version string

	mu     sync.Mutex
	idle   []*stream
	closed bool
}

// CallOn is [Call] on one of a pool's connections.
func CallOn[R, P any](ctx context.Context, pool *Pool, method string, params P) (R, error) {
	var result R
	raw, err := json.Marshal(params)
	if err != nil {
		return result, err
	}
	s, err := pool.take(ctx)
	if err != nil {
		return result, err
	}
	body := *bodyIn(&params)
	keepOpen := context.AfterFunc(ctx, func() { _ = s.Close() })
	res, content, err := exchange[R](s, request{method, raw, pool.Version, body.Size}, body)
	if keepOpen() && err == nil {
		pool.put(s)
	} else {
		_ = s.Close()
	}
	switch _, unfit := errors.AsType[*json.SemanticError](err); {
	case err != nil && ctx.Err() != nil:
		return result, ctx.Err()
	case unfit || errors.Is(err, ErrShortBody):
		return result, err
	case err != nil:
		pool.dropIdle()
		return result, ErrNoOwner
	case res.Error != nil:
		return result, res.Error
	}
	*bodyIn(&res.Result) = BodyOf(content)
	return res.Result, nil
}

func exchange[R any](s *stream, req request, body Body) (res response[R], content []byte, err error) {
	if err := json.MarshalWrite(s, req); err != nil {
		return res, nil, err
	}
	err = body.writeTo(struct{ io.Writer }{s})
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable || errors.Is(err, io.EOF) {
		err = ErrShortBody
	}
	if err == nil {
		err = json.UnmarshalDecode(s.decoder, &res)
	}
	if err == nil {
		content, err = s.nextBody(res.BodySize).Bytes()
	}
	return res, content, err
}

func (p *Pool) take(ctx context.Context) (*stream, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if s := p.takeIdle(); s != nil {
		return s, nil
	}
	path, err := socketPath(p.Dir)
	if err == nil { // A caller makes no folder: one made by root would lock the real owner out.
		err = checkPrivate(filepath.Dir(path))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNoOwner
	} else if err != nil {
		return nil, err
	}
	switch conn, err := dial(ctx, p.Dir, path); {
	case err == nil:
		return newStream(conn), nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	return nil, ErrNoOwner
}

func (p *Pool) takeIdle() *stream {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	s := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return s
}

func (p *Pool) put(s *stream) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || len(p.idle) == maxIdle {
		_ = s.Close()
		return
	}
	p.idle = append(p.idle, s)
}

func (p *Pool) dropIdle() {
	for s := p.takeIdle(); s != nil; s = p.takeIdle() {
		_ = s.Close()
	}
}

// Close closes the idle connections, and each of the others when its call ends.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.dropIdle()
}
