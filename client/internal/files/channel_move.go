package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/channels"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/upload"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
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
			lease, err := f.uploadHeld(ctx, s, m.Chat, ref)
			if err == nil {
				refs[i].URI = lease.URI()
			}
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !endsUpload(err) {
			return nil, err
		}
	}
	return refs, nil
}

func (f ChannelFiles) uploadHeld(ctx context.Context, s slot, chat string, ref protocol.ContentReference) (*upload.Lease, error) {
	r, here, err := f.record(s)
	if err != nil || !here {
		return nil, protocol.First(err, fs.ErrNotExist)
	}
	file, err := os.Open(s.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if !r.UploadedAt.IsZero() { // only an upload that was cut short is taken up again
		r.Lease = nil
	}
	keep := func(lease *upload.Lease, done bool) error {
		return f.Store.Update(func(tx *profile.Tx) error {
			if r, here := records.Get(tx, s.key); here {
				r.Lease, r.UploadedAt = lease, time.Time{}
				if done {
					r.UploadedAt = f.Now()
				}
				records.Put(tx, s.key, r)
			}
			noteUpload(tx, ref, chat, lease)
			return nil
		})
	}
	lease, err := f.upload(ctx, chat, file, ref.StoredSize(), r.Lease, nil, func(lease *upload.Lease) error { return keep(lease, false) })
	if err != nil {
		return nil, err
	}
	return lease, keep(lease, true)
}

// leftByChannel reports whether a file was uploaded to a host that its channel has left since.
func (f *Files) leftByChannel(chat string, r record) bool {
	left, _ := profile.Read(f.Store, func(tx *profile.Tx) bool {
		c, err := channels.Get(tx, channel.ID(chat))
		return err == nil && r.Lease != nil && r.Lease.Relay.ID != c.Host.ID
	})
	return left
}
