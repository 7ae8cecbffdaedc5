package grouphost

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// AdvanceEpochs gives every open group a new secret at a much later epoch. A relay restored from a
// backup has forgotten the secrets that it gave out since, and must not give out others under the
// same epochs. Nothing else may be using the store.
func AdvanceEpochs(ctx context.Context, store relaystore.Store, epoch int64, now time.Time) error {
	for after, more := "", true; more; {
		from := after
		err := store.Update(ctx, nil, func(tx relaystore.Tx) error {
			page, err := headers.Scan(tx, relaystore.Keys{After: from, Limit: core.SweepSize})
			more = len(page) == core.SweepSize
			for _, g := range page {
				after = g.Key
				if err == nil && !g.Value.Closed && g.Value.Epoch < epoch {
					g.Value.Restored = true
					err = (&change{view{header: g.Value, r: tx, id: group.ID(g.Key), now: now}, tx}).leapTo(epoch)
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *change) leapTo(epoch int64) error {
	if err := protocol.First(c.tx.Advance(c.timeline(), epoch), retire(c, secrets, epochKey(string(c.id), c.Epoch))); err != nil {
		return err
	}
	c.Epoch, c.Leap = epoch, epoch
	if err := c.newSecret(); err != nil {
		return err
	}
	if err := c.record(nil, protocol.Doc(`{"$type":"`+group.TypeKeyRotated+`"}`)); err != nil {
		return err
	}
	return headers.Put(c.tx, string(c.id), c.header)
}
