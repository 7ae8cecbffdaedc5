package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// drain removes the files of erased messages. A message is struck off last, so a kill loses nothing.
func (f *Files) drain(ctx context.Context) (failed error) {
	f.draining.Lock()
	defer f.draining.Unlock()
	for number := profile.Key(nil); ctx.Err() == nil; {
		var d history.Dropped
		if err := f.Store.View(func(tx *profile.Tx) error {
			number, d = history.Unreferenced.First(tx, profile.Range{Beyond: number})
			return nil
		}); err != nil || number == nil {
			return errors.Join(failed, err)
		}
		var err error
		for _, ref := range d.Attachments {
			err = errors.Join(err, f.erase(ctx, d, ref))
		}
		if err == nil {
			err = f.Store.Update(func(tx *profile.Tx) error {
				history.Unreferenced.Delete(tx, number)
				tx.NoteErased()
				return nil
			})
		}
		failed = errors.Join(failed, err) // one that cannot be removed holds up no other
	}
	return ctx.Err()
}

// erase removes one file of an erased message, unless another message has it.
func (f *Files) erase(ctx context.Context, d history.Dropped, ref protocol.ContentReference) error {
	var s slot
	var used bool
	if err := f.Store.View(func(tx *profile.Tx) error {
		s = f.slotAt(keyOf(tx, ref))
		used = inUse(tx, d.Chat, s.key)
		return nil
	}); err != nil || used {
		return err
	}
	f.locks.interrupt(func(name string, _ *transfer) bool { return name == s.name })
	return f.locks.hold(ctx, s, history.Message{}, func(context.Context, func(int64)) error {
		for _, path := range []string{s.path, s.path + partSuffix} {
			if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		return f.Store.Update(func(tx *profile.Tx) error {
			// An earlier version kept its leases only in these records.
			if r, _ := records.Get(tx, s.key); r.Lease != nil {
				noteUpload(tx, ref, d.Chat, r.Lease)
			}
			for key, r := range resends.Scan(tx, profile.Range{}) {
				if !slices.Equal(r.File, s.key) {
					continue
				}
				resends.Delete(tx, key)
				if r.Lease != nil {
					noteUpload(tx, ref, d.Chat, r.Lease)
				}
			}
			records.Delete(tx, s.key)
			wants.Delete(tx, s.key)
			f.settleUploads(tx, d, ref)
			return nil
		})
	})
}

// inUse reports whether a stored message has a file.
func inUse(tx *profile.Tx, chat string, key profile.Key) bool {
	has := func(id string) bool {
		_, _, ok := attachment(tx, id, key)
		return ok
	}
	r, _ := records.Get(tx, key)
	w, _ := wants.Get(tx, key)
	_, _, used := r.user(tx, key)
	// A retry's copy adopts the file only when its turn comes.
	return used || has(w.Message) || slices.ContainsFunc(outbox.Unsent(tx, chat), func(e outbox.Entry) bool { return has(e.ID) })
}

// RemoveErased removes the files of erased messages now.
func (f *Files) RemoveErased() error { return f.drain(context.Background()) }
