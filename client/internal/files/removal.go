package files

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/upload"
	"github.com/godwit-im/godwit/internal/uploadwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/storage/profile"
)

// removalPatience is how long a process that is about to exit waits for the relays.
const removalPatience = 5 * time.Second

// remote is an upload on a relay.
type remote struct {
	Relay session.Target
	ID    uploadwire.ID
	// Until is when the relay drops it by itself, in Unix seconds.
	Until int64
	// Channel is set if it is known only from a post there.
	Channel channel.ID `json:",omitzero"`
	// Tried is set once a removal has failed.
	Tried bool `json:",omitzero"`
}

// removals holds what relays have yet to be told to drop.
const removals = profile.Table[remote]("file_removals") // by the blinded relay and upload

// Finish removes the files of erased messages, for a process that is about to exit. If that is online,
// it also tells the relays, but waits for none that has failed before. The next start does what is left.
func (f *Files) Finish() {
	if err := f.RemoveErased(); err != nil {
		f.Log.Warn("the files of deleted messages could not be removed", "error", err)
	}
	if f.net.Online() {
		f.remover.removeBriefly(context.Background(), func(ctx context.Context) bool {
			return f.remover.remove(ctx, func(r remote) bool { return !r.Tried || f.Pool.State(r.Relay.ID).Conn != nil })
		})
	}
}

// remover has relays drop the uploads that are in removals.
type remover struct{ *core.Core }

func (rm *remover) removeBriefly(ctx context.Context, remove func(context.Context) bool) {
	timed, cancel := context.WithTimeout(ctx, removalPatience)
	defer cancel()
	remove(timed)
}

func (rm *remover) removeAll(ctx context.Context) (finished bool) {
	return rm.remove(ctx, func(remote) bool { return true })
}

// remove carries out the removals that are chosen, and reports whether none has failed.
func (rm *remover) remove(ctx context.Context, chosen func(remote) bool) (finished bool) {
	byRelay := map[protocol.RelayID][]remote{}
	if err := rm.Store.View(func(tx *profile.Tx) error {
		for _, r := range removals.Scan(tx, profile.Range{}) {
			if chosen(r) {
				byRelay[r.Relay.ID] = append(byRelay[r.Relay.ID], r)
			}
		}
		return nil
	}); err != nil {
		return false
	}
	var failed atomic.Bool
	var relays sync.WaitGroup
	for _, list := range byRelay {
		relays.Go(func() {
			if rm.removeAt(ctx, list) != nil {
				failed.Store(true)
			}
		})
	}
	relays.Wait()
	return !failed.Load()
}

// removeAt removes uploads from one relay, until one fails.
func (rm *remover) removeAt(ctx context.Context, list []remote) error {
	conn, err := rm.Pool.Conn(ctx, list[0].Relay)
	removed := 0
	for err == nil && removed < len(list) {
		err = list[removed].drop(ctx, conn)
		if err == nil || session.Lasting(err) {
			removed, err = removed+1, nil
		}
	}
	return protocol.First(rm.Store.Update(func(tx *profile.Tx) error {
		for i, r := range list {
			if key := r.key(tx); i < removed || r.Until < rm.Now().Unix() {
				removals.Delete(tx, key)
			} else if !r.Tried && removals.Has(tx, key) {
				r.Tried = true
				removals.Put(tx, key, r)
			}
		}
		return nil
	}), err)
}

func (r remote) key(tx *profile.Tx) profile.Key { return tx.Blind(string(r.Relay.ID), string(r.ID)) }

func (r remote) drop(ctx context.Context, conn *session.Conn) error {
	switch {
	case r.Channel == "":
		return upload.Delete(ctx, conn, r.ID)
	case conn.Descriptor.Has(uploadwire.ModerateCapability):
		return upload.Moderate(ctx, conn, r.ID, r.Channel)
	}
	return nil // the device that uploaded it will, when it sees that the post has gone
}
