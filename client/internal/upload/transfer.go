package upload

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/internal/pace"
	"github.com/godwit-im/godwit/protocol"
)

// stall is how long a transfer may stand still. However slow, one that moves is never cut off.
const stall = time.Minute

// transfer is one upload or download, on a connection of its own so that it holds up no message.
type transfer struct {
	caller, ctx context.Context
	cancel      context.CancelCauseFunc
	dial        addrguard.DialFunc
	relay       protocol.RelayID
	watchdog    *time.Timer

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
	t := &transfer{caller: ctx, dial: source.Dial, relay: relay, done: done, progress: progress}
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	t.watchdog = time.AfterFunc(max(source.Patience, stall), func() { t.cancel(nil) })
	return t
}

func (t *transfer) end() {
	t.cancel(nil)
	t.watchdog.Stop()
}

// broken is the error of a transfer that has ended without a refusal.
func (t *transfer) broken() error {
	if err := t.caller.Err(); err != nil {
		return err
	}
	if err, ok := errors.AsType[unreadable](context.Cause(t.ctx)); ok {
		return err
	}
	return fault.New(fault.Unreachable, "the relay that holds the content cannot be reached").Try("try again later")
}

// moved notes a sign of life, with n more bytes done, and up to buffered that may lie unseen in buffers.
func (t *transfer) moved(n int, buffered int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.done += int64(n)
	t.watchdog.Reset(stall + pace.Time(buffered))
	if n > 0 && t.progress != nil && t.ctx.Err() == nil {
		t.progress(t.done)
	}
}

// watched counts what is read as a transfer's progress.
type watched struct {
	t        *transfer
	r        io.Reader
	err      error
	buffered int64
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.r.Read(p)
	if err != io.EOF {
		w.err = err
	}
	if n > 0 {
		w.t.moved(n, w.buffered)
	}
	return n, err
}
