package files

import (
	"context"
	"slices"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// ChannelFiles takes the files of a channel's posts along when it moves.
type ChannelFiles struct{ *Files }

// Rehost implements [channels.Files]. A file that the host refuses keeps its address.
func (f ChannelFiles) Rehost(ctx context.Context, m history.Message) ([]protocol.ContentReference, error) {
	refs := slices.Clone(m.Attachments)
	for i, ref := range refs {
		s, err := f.slotOf(ref)
		if err != nil {
			return nil, err
		}
		err = f.locks.hold(ctx, s, history.Message{}, func(ctx context.Context, _ func(int64)) error {
			r, here, err := f.record(s)
			if err != nil || !here {
				return err
			}
			return f.store(ctx, wanted{s, m, ref}, r, nil, func(_ *profile.Tx, r record) { refs[i].URI = r.Lease.URI() })
		})
		if err != nil && !endsUpload(err) {
			return nil, err
		}
	}
	return refs, nil
}
