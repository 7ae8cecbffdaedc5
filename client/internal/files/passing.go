package files

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/storage/profile"
)

// maxAwaited is the most that later texts wait for. A message that has more to upload lets them pass.
const maxAwaited = 1 << 20

// errPassed says that the upload goes on, while its message has made way in the outbox.
var errPassed = errors.New("other entries go first")

// uploader uploads the files of queued messages beside their chats' lanes, which stay free for text.
type uploader struct {
	*core.Core
	// send uploads all that a message lacks.
	send    func(ctx context.Context, id string) error
	workers sync.WaitGroup

	mu      sync.Mutex
	running map[string]*job // by message
}

// job is the upload of one message's files. err is set before ended is closed.
type job struct {
	ended chan struct{}
	err   error
}

// join returns a message's job, which it starts unless it is running.
func (up *uploader) join(ctx context.Context, id string) *job {
	up.mu.Lock()
	defer up.mu.Unlock()
	if j := up.running[id]; j != nil {
		return j
	}
	j := &job{ended: make(chan struct{})}
	up.running[id] = j
	up.workers.Go(func() {
		j.err = up.send(ctx, id)
		up.mu.Lock()
		defer up.mu.Unlock()
		delete(up.running, id)
		close(j.ended)
	})
	return j
}

// await returns the outcome of the upload for the first entry of a lane, or [errPassed]. ctx is the outbox's.
func (up *uploader) await(ctx context.Context, e outbox.Entry) error {
	for j := up.join(ctx, e.ID); ; {
		committed := up.Committed.C()
		passed := false
		if err := up.Store.Update(func(tx *profile.Tx) error {
			passed = up.makeWay(tx, e)
			return nil
		}); err != nil {
			return err
		}
		if passed {
			return errPassed
		}
		select {
		case <-j.ended:
			return j.err
		case <-committed:
		}
	}
}

// makeWay reports whether something is to go before an entry that has much to upload, and sees that it does.
// Files keep their order, and so do texts, of which a reply to what still waits passes nothing.
func (up *uploader) makeWay(tx *profile.Tx, e outbox.Entry) bool {
	if m, _ := history.Get(tx, e.ID); unsentSize(m) <= maxAwaited {
		return false
	}
	lane := outbox.Unsent(tx, e.Chat)
	if len(lane) == 0 || lane[0].ID != e.ID {
		up.Outbox.WakeChat(tx, e.Chat)
		return true
	}
	var waiting []outbox.Entry
	for i, later := range lane {
		m, _ := history.Get(tx, later.ID)
		if len(m.Attachments) > 0 {
			waiting = append(waiting, later)
		} else if slices.ContainsFunc(waiting, func(w outbox.Entry) bool { return w.ID == m.ReplyTo }) {
			waiting = append(waiting, lane[i:]...)
			break
		}
	}
	if len(waiting) == len(lane) || slices.ContainsFunc(waiting, func(w outbox.Entry) bool { return w.State != outbox.Queued }) {
		return false
	}
	for _, w := range waiting {
		outbox.Postpone(tx, w)
	}
	up.Outbox.WakeChat(tx, e.Chat)
	return true
}

func unsentSize(m history.Message) (size int64) {
	for _, ref := range m.Attachments {
		if ref.URI == unsent {
			size += ref.Size
		}
	}
	return size
}

// Wait waits for the uploads to end, once the outbox has.
func (f *Files) Wait() { f.uploader.workers.Wait() }
