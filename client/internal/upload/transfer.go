package upload

import (
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/internal/pace"
	"github.com/godwit-im/godwit/internal/relaytls"
	"github.com/godwit-im/godwit/protocol"
)

// stall is how long a transfer may stand still. However slow, one that moves is never cut off.
const stall = time.Minute

// transfer is one upload or download, on a connection of its own so that it holds up no message.
type transfer struct {
	caller, ctx context.Context
	cancel      context.CancelFunc
	transport   *http.Transport
	watchdog    *time.Timer

	// The transport may still read a request's body after the request has ended.
	mu       sync.Mutex
	done     int64
	progress func(int64)
}

// Source is how content is fetched.
type Source struct {
	Dial addrguard.DialFunc
	// Patience is how long it may take until the first byte.
	Patience time.Duration
}

// From returns the source for a relay at an endpoint, or at the address of an upload.
func From(dialer *session.Dialer, relay protocol.RelayID, endpoint string) Source {
	return Source{dialer.DialFor(relay, endpoint), dialer.Patience(endpoint, stall)}
}

func start(ctx context.Context, source Source, relay protocol.RelayID, done int64, progress func(int64)) *transfer {
	t := &transfer{caller: ctx, done: done, progress: progress, transport: &http.Transport{
		DialContext:         source.Dial,
		TLSClientConfig:     relaytls.ClientConfigForID(string(relay)),
		TLSHandshakeTimeout: addrguard.HandshakeTimeout,
		DisableCompression:  true, WriteBufferSize: 64 << 10,
	}}
	t.ctx, t.cancel = context.WithCancel(ctx)
	t.watchdog = time.AfterFunc(max(source.Patience, stall), t.cancel)
	return t
}

func (t *transfer) end() {
	t.cancel()
	t.transport.CloseIdleConnections()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.progress = nil
	t.watchdog.Stop()
}

// broken is the error of a transfer that the network has ended.
func (t *transfer) broken() error {
	if err := t.caller.Err(); err != nil {
		return err
	}
	return fault.New(fault.Unreachable, "the relay that holds the content cannot be reached").Try("try again later")
}

// watched counts what is read as a transfer's progress.
type watched struct {
	t   *transfer
	r   io.Reader
	err error
	// buffered is how many of its bytes may lie unseen in buffers.
	buffered int64
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.r.Read(p)
	t := w.t
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != io.EOF {
		w.err = err
	}
	t.done += int64(n)
	if n > 0 && t.ctx.Err() == nil {
		t.watchdog.Reset(stall + pace.Time(w.buffered))
		if t.progress != nil {
			t.progress(t.done)
		}
	}
	return n, err
}

func (w *watched) failure() error {
	w.t.mu.Lock()
	defer w.t.mu.Unlock()
	return w.err
}
