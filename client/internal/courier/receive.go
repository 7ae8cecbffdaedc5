package courier

import (
	"context"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// lookupPatience bounds the look at a sender's devices, for which all later messages wait.
const lookupPatience = 3 * time.Second

// onPointers offers the groups the pointers that the sending device has signed. Whether the sender
// is a contact, or blocked, does not matter: its role in the group does.
func (c *Courier) onPointers(tx *profile.Tx, in inbox.Incoming) error {
	var docs []protocol.Doc
	if err := protocol.Decode(in.Content.Get(pointersField), &docs); err != nil {
		return err
	}
	var pointers []group.Pointer
	for _, doc := range docs[:min(len(docs), maxPointers)] {
		var p group.Pointer
		if p.UnmarshalJSON(doc) == nil && p.Signer.Account == in.Envelope.From && p.Signer.ID(c.Network) == in.Envelope.FromDevice && isNews(tx, p) {
			pointers = append(pointers, p)
		}
	}
	if len(pointers) == 0 {
		return nil
	}
	if !in.LookedUp {
		sender := &errand{to: in.Envelope.From}
		c.address(tx, groups.Memberships(tx), sender)
		return inbox.Lookup(func(ctx context.Context) error { return c.checkDevice(ctx, sender, in.Envelope.FromDevice) })
	}
	if _, removed := c.removed.LoadAndDelete(in.Envelope.FromDevice); removed {
		return protocol.Errorf(protocol.Forbidden, "its sender's device has been removed")
	}
	for _, p := range pointers {
		if err := c.mover.Offer(tx, p); err != nil {
			c.Log.Warn("a group's pointer was rejected", "error", err)
		}
	}
	return nil
}

// isNews reports whether a pointer is about a group that the user shares with its signer, and that
// has not arrived there yet. No other is worth a lookup.
func isNews(tx *profile.Tx, p group.Pointer) bool {
	return slices.ContainsFunc(append(slices.Clip(p.Former), p.Group), func(wire group.ID) bool {
		g, err := groups.Get(tx, groups.ChatOf(tx, wire))
		_, known := g.Known[p.Signer.Account]
		return err == nil && known && (g.WireID() != p.Group || g.Following != nil)
	})
}

// checkDevice notes a device that its account has removed. Without an answer the word of the relay
// that sent the message must do, as for any other: the owner's may be an embedded one, and off.
func (c *Courier) checkDevice(ctx context.Context, sender *errand, device protocol.DeviceID) error {
	timed, cancel := context.WithTimeout(ctx, lookupPatience)
	defer cancel()
	removed := false
	for _, way := range sender.ways {
		devices, err := c.resolver.Devices(timed, sender.to, way)
		if err == nil {
			_, present := devices[device]
			removed = !present
			break
		}
		// An invite ends with the device that made it.
		removed = removed || way.Invite.Signer == device && protocol.CodeOf(err) == protocol.Forbidden
	}
	if removed {
		c.removed.Store(device, true)
	}
	return ctx.Err()
}
