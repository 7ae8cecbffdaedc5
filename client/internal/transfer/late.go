package transfer

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/engine"
	"github.com/godwit-im/godwit/client/internal/fault"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/snapshot"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// A contact seals to the devices that it knows. So for a while after a device is linked, there are
// direct messages that are too late for its snapshot and too early for its own keys. The first device
// passes on all that may be such.

const (
	typeLate = "godwit.history.page"
	// lateWindow is longer than a contact goes on using a list of devices without asking again.
	lateWindow = 15 * time.Minute
	// lateWatch is how long after that the first device may still be fetching such messages itself.
	lateWatch = 24 * time.Hour
	// forwardPause gives a message time to reach the new device by itself, which is then told of it as of any other.
	forwardPause = 500 * time.Millisecond
)

type late struct {
	Page protocol.Bytes `json:"page"`
}

func (t *Transfers) onLate(_ *profile.Tx, in inbox.Incoming) error {
	var body late
	if err := protocol.First(protocol.Require(in.Self, "only the account's own devices may send this"), protocol.Decode(in.Content, &body)); err != nil || in.LookedUp {
		return err
	}
	return inbox.Lookup(func(context.Context) error { // a merge is a transaction of its own
		if _, err := snapshot.Merge(t.Engine, body.Page); fault.CodeOf(err) == "" {
			return err
		}
		return nil // an unreadable page must not hold up the messages behind it
	})
}

func (t *Transfers) forwardAll(ctx context.Context) {
	for ctx.Err() == nil {
		next := t.nudge.C()
		if watching, _ := profile.Read(t.Store, func(tx *profile.Tx) bool {
			key, _ := sending.First(tx, profile.Range{})
			return key != nil
		}); watching {
			next = t.Committed.C()
			if err := t.forward(); err != nil {
				t.Log.Error("late messages could not be queued for a new device", "error", err)
			}
		}
		_ = wake.Sleep(ctx, wake.Forever, next) && wake.Sleep(ctx, forwardPause, nil)
	}
}

// forward queues the late messages of each device that has its history, and drops transfers that are over.
func (t *Transfers) forward() error {
	return t.Store.Update(func(tx *profile.Tx) error {
		for key, out := range sending.Scan(tx, profile.Range{}) {
			at := arrived.Get(tx, string(out.Device))
			if at == 0 {
				if _, current := t.Devices()[out.Device]; (out.At.Done || !current) && t.Now().Sub(out.StartedAt) > longest {
					sending.Delete(tx, key)
				}
				continue
			}
			until := time.Unix(at, 0).Add(lateWindow)
			switch cursor, queued, err := t.queueLate(tx, out, until); {
			case err != nil:
				return err
			case t.Health().LastSync.After(until.Add(lateWatch)):
				sending.Delete(tx, key)
			case queued || cursor-out.Changes > history.LogSize/100:
				out.Changes = cursor
				sending.Put(tx, key, out)
			}
		}
		return nil
	})
}

// queueLate looks through the change log to its end, whose cursor it returns.
func (t *Transfers) queueLate(tx *profile.Tx, out outgoing, until time.Time) (cursor uint64, queued bool, _ error) {
	cursor = history.Cursor(tx)
	changes, _ := history.Changes(tx, max(out.Changes+history.LogSize, cursor)-history.LogSize, history.LogSize)
	for _, change := range changes {
		if change.Type != history.MessageAdded {
			continue
		}
		m, ok := history.Get(tx, change.Message)
		chat, _ := history.GetChat(tx, m.Chat)
		// What this device sends has a box for the new one, and hosted chats are their modules' concern.
		reached := m.Device == out.Device || m.Device == t.DeviceID || chat.Kind != history.Direct
		if !ok || reached || m.Notice != "" || m.SentAt.After(until) {
			continue
		}
		if err := PassOn(tx, t.Engine, chat, []history.Message{m}); err != nil {
			return 0, false, err
		}
		queued = true
	}
	return cursor, queued, nil
}

// PassOn queues a run of a chat's messages for those of the account's devices that lack them.
func PassOn(tx *profile.Tx, e *engine.Engine, chat history.Chat, run []history.Message) error {
	pages, err := snapshot.Pages(tx, chat, run)
	for i := 0; i < len(pages) && err == nil; i++ {
		_, err = contacts.Send(tx, e.Contacts, e.Account, "", typeLate, late{pages[i]})
	}
	return err
}
