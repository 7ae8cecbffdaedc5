package files

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/upkeep"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/internal/uploadwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// chore is work in the background. It is done at the start, when nudged, and again after a failure.
type chore struct {
	mu       sync.Mutex
	finished bool
	failures int
	retryAt  time.Time
}

func (c *chore) nudge() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.finished, c.retryAt = false, time.Time{}
}

// run does the work if it is due, and returns how long it is until then.
func (c *chore) run(ctx context.Context, work func(context.Context) (finished bool)) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.finished && time.Until(c.retryAt) <= 0 {
		c.finished = true // unless it is nudged meanwhile
		c.mu.Unlock()
		finished := work(ctx)
		c.mu.Lock()
		if finished {
			c.failures = 0
		} else if c.finished {
			c.failures++
			c.finished, c.retryAt = false, time.Now().Add(time.Second<<min(c.failures, 8))
		}
	}
	if c.finished {
		return wake.Forever
	}
	return max(time.Until(c.retryAt), 0)
}

// Jobs returns the work in the background. What needs the network waits until the client is online.
func (f *Files) Jobs() []upkeep.Job {
	online := func(job upkeep.Job) upkeep.Job {
		return func(ctx context.Context) (time.Duration, error) {
			if !f.net.Online() {
				return time.Second, nil // going online need not commit anything
			}
			return job(ctx)
		}
	}
	return []upkeep.Job{
		online(func(ctx context.Context) (time.Duration, error) {
			err := f.noteArrivals(ctx)
			return f.fetching.run(ctx, f.fetchWanted), err
		}),
		online(func(ctx context.Context) (time.Duration, error) {
			return f.resending.run(ctx, f.resender.resendOwed), nil
		}),
		online(func(ctx context.Context) (time.Duration, error) {
			return f.rehosting.run(ctx, f.rehoster.rehostOwed), nil
		}),
		online(func(ctx context.Context) (time.Duration, error) { return f.removing.run(ctx, f.remover.removeAll), nil }),
		func(ctx context.Context) (time.Duration, error) { return wake.Forever, f.drain(ctx) },
	}
}

// Sync does the background's work once, for a process that is about to exit. It takes at most half
// of the time that ctx has left. What it does not finish resumes next time.
func (f *Files) Sync(ctx context.Context) error {
	timed := ctx
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		timed, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	if err := errors.Join(f.drain(timed), f.noteArrivals(timed)); err != nil && timed.Err() == nil {
		return err
	}
	f.resender.resendOwed(timed)
	f.rehoster.rehostOwed(timed)
	f.fetchWanted(timed)
	f.remover.removeBriefly(timed, f.remover.removeAll)
	if f.spoke.Swap(false) {
		return f.Outbox.Flush(ctx)
	}
	return nil
}

// wanted is a file to fetch or to upload now.
type wanted struct {
	slot
	m   history.Message
	ref protocol.ContentReference
}

// listWanted also drops the wants that are moot.
func (f *Files) listWanted() (list []wanted, err error) {
	err = f.Store.Update(func(tx *profile.Tx) error {
		for key, w := range wants.Scan(tx, profile.Range{}) {
			switch m, i, ok := attachment(tx, w.Message, key); {
			case !ok || records.Has(tx, key) || f.Now().Sub(w.At) > keptFor:
				wants.Delete(tx, key)
			case w.Stage != due && w.Stage != offered:
			case w.ByUser || f.fetchUnasked && harmless(tx, m, m.Attachments[i]):
				list = append(list, wanted{f.slotAt(key), m, m.Attachments[i]})
			}
		}
		return nil
	})
	return list, err
}

// fetchWanted reports whether nothing is left to try again.
func (f *Files) fetchWanted(ctx context.Context) (finished bool) {
	list, err := f.listWanted()
	if len(list) == 0 {
		return err == nil
	}
	defer f.tidy(cacheSize)
	failing := map[protocol.RelayID]bool{}
	for _, w := range list {
		uris, _ := f.Downloads.addresses(w.m, w.ref)
		relay, _, _ := uploadwire.ParseURI(uris[0])
		if failing[relay] || ctx.Err() != nil {
			continue
		}
		// It counts as old, so that nobody can push the files that the user has lately used out of the folder.
		err := f.Downloads.download(ctx, w.slot, w.m, w.ref, f.Now().Add(-keptFor))
		if err != nil && ctx.Err() == nil && f.giveUp(w, err) != nil {
			failing[relay] = true
		}
	}
	return len(failing) == 0 && ctx.Err() == nil
}

// giveUp asks for a file that has expired, or marks it as lost. It returns a failure that may pass.
func (f *Files) giveUp(file wanted, failure error) error {
	gone := errors.Is(failure, errGone)
	if !gone && !errors.Is(failure, errAltered) && !errors.Is(failure, errPrivate) && fault.CodeOf(failure) != fault.BadRelay && !session.Lasting(failure) {
		return failure
	}
	return f.Store.Update(func(tx *profile.Tx) error {
		w, _ := wants.Get(tx, file.key)
		switch m, i, ok := attachment(tx, w.Message, file.key); {
		case !ok || m.Attachments[i].URI != file.ref.URI || w.Stage == asked: // it has moved on meanwhile
		case gone && w.Stage == due && f.mayAsk(tx, m, file.ref):
			f.ask(tx, m, file.ref, w.ByUser)
		default:
			w.Stage = lost
			wants.Put(tx, file.key, w)
		}
		return nil
	})
}
