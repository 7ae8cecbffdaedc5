package uploads

import (
	"context"

	"github.com/godwit-im/godwit/internal/uploadwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/storage/relaystore"
)

func (h *Service) delete(ctx context.Context, call *api.Call, p uploadwire.Params) (protocol.None, error) {
	return protocol.None{}, h.end(ctx, p.ID, func(r relaystore.Reader) (upload, error) { return h.find(r, p.ID, ownedBy(call)) })
}

// moderate is delete for whoever may delete the posts of the channel that an upload was made for.
func (h *Service) moderate(ctx context.Context, call *api.Call, p uploadwire.ModerateParams) (protocol.None, error) {
	return protocol.None{}, h.end(ctx, p.ID, func(r relaystore.Reader) (upload, error) {
		if err := h.rooms.Channel(r, p.Channel, call.Account); err != nil {
			return upload{}, err
		}
		return h.find(r, p.ID, func(u upload) bool { return u.Channel == p.Channel })
	})
}

// end ends the upload that find returns. It sweeps at once, as an embedded relay may be about to stop.
func (h *Service) end(ctx context.Context, id uploadwire.ID, find func(relaystore.Reader) (upload, error)) error {
	if err := h.Store.Update(ctx, []string{scopeOf(id)}, func(tx relaystore.Tx) error {
		u, err := find(tx)
		if err != nil {
			return err
		}
		return u.endAt(tx, h.Now().Unix())
	}); err != nil {
		return err
	}
	for {
		if more, err := h.Sweep(ctx); !more || err != nil {
			return nil //nolint:nilerr // it is no longer served, and the next sweep frees what is left
		}
	}
}
