package uploads

import (
	"context"
	"errors"
	"fmt"

	"github.com/godwit-im/godwit/internal/uploadwire"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// sweepChunks is the most chunks that one transaction deletes, so that other writers do not wait long.
const sweepChunks = 16

// Sweep implements [core.Sweep]. It works on the upload that ended first, from its last chunk.
func (h *Service) Sweep(ctx context.Context) (more bool, err error) {
	first, err := core.View(ctx, h.Store, func(r relaystore.Reader) ([]relaystore.Keyed[uploadwire.ID], error) {
		return due.Scan(r, relaystore.Keys{Limit: 1})
	})
	if err != nil || len(first) == 0 || first[0].Key > fmt.Sprintf("%016x", h.Now().Unix()+1) {
		return false, err
	}
	id := first[0].Value
	return true, h.Store.Update(ctx, []string{scopeOf(id), spaceScope}, func(tx relaystore.Tx) error {
		u, found, err := uploads.Get(tx, string(id))
		if !found || u.dueKey() != first[0].Key { // another process was first, or it was finished just in time
			return errors.Join(err, due.Delete(tx, first[0].Key))
		}
		for n := 0; n < sweepChunks && u.Received > 0; n++ {
			u.Received = (u.Received - 1) / uploadwire.ChunkSize * uploadwire.ChunkSize
			if err := tx.Delete(chunks, chunkKey(id, u.Received)); err != nil {
				return err
			}
		}
		if u.Received > 0 {
			return uploads.Put(tx, string(id), u)
		}
		held, _, err := usage.Get(tx, spaceScope)
		return errors.Join(err, usage.Put(tx, spaceScope, held-u.space()), due.Delete(tx, u.dueKey()), uploads.Delete(tx, string(id)))
	})
}
