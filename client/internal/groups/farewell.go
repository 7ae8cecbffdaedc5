package groups

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// farewellLife is how long an old host that does not answer is tried again.
const farewellLife = 30 * 24 * time.Hour

// farewell is what the old host is told: a plain message for other clients, and the closing that holds the pointer.
type farewell struct {
	Host  session.Target
	Group group.ID
	// After is the host's last sequence that had been read.
	After  int64
	Epoch  int64
	Secret *protocol.Key32 `json:",omitzero"`
	// Message is the plaintext, as an envelope's time must be the present.
	Message, Close protocol.Doc
	Until          time.Time
	// Earlier is for a host that the group left before this one, and that has not been told either.
	Earlier *farewell `json:",omitzero"`
}

// without returns the farewells but for one group's.
func (f *farewell) without(id group.ID) *farewell {
	switch {
	case f == nil:
		return nil
	case f.Group == id:
		return f.Earlier
	}
	rest := *f
	rest.Earlier = f.Earlier.without(id)
	return &rest
}

func (mv *Mover) farewellFor(g Group, p group.Pointer) (*farewell, error) {
	text, err := mv.PlainPointer(g.Name(), p)
	if err != nil {
		return nil, err
	}
	closing, err := g.Chain.Sign(mv.Network, mv.Device, group.Close{RawPointer: p.JSON()})
	if err != nil {
		return nil, err
	}
	f := &farewell{Host: g.Host, Group: g.Chain.ID, After: g.Next - 1 - g.Chain.Base, Epoch: g.Chain.Epoch, Close: closing.JSON(), Until: mv.Now().Add(farewellLife)}
	f.Message, err = protocol.Typed(group.TypeContent, group.Content{
		Body: &protocol.Body{ContentType: protocol.PlainText, Text: text}, RawMoved: protocol.MustEncode(true), Identity: protocol.Identity{LocalID: string(p.Group)},
	})
	return f, protocol.First(err, mv.Store.View(func(tx *profile.Tx) error {
		f.Secret = epochAt(tx, g.ID, g.Chain.Epoch).Secret
		return nil
	}))
}

// say sends a farewell. A message that is refused for good, as by a full host, does not hold up the closing.
func (mv *Mover) say(ctx context.Context, conn *session.Conn, f *farewell) error {
	if f.Secret != nil {
		header := group.Header{MessageID: protocol.NewMessageID(), Group: f.Group, Epoch: f.Epoch, CreatedAt: mv.Now().Unix(), Notify: true}
		envelope, err := header.Seal(mv.Network, rand.Reader, mv.Device, group.Sender{Account: mv.Account, Device: mv.DeviceID}, *f.Secret, f.Message)
		if err == nil {
			err = mv.request(ctx, conn, opening{group.MethodSend, envelope.JSON()})
		}
		if err != nil && protocol.CodeOf(err) == "" || protocol.ReasonOf(err) == group.ReasonStaleEpoch {
			return err
		}
	}
	return mv.request(ctx, conn, opening{group.Close{}.Method(), f.Close})
}

// closeAtHead signs the closing anew for a group that has changed since it was left, and would otherwise go
// on beside its successor. The head is taken on the host's word, as nothing is learnt from it.
func (mv *Mover) closeAtHead(ctx context.Context, conn *session.Conn, f *farewell) error {
	var closing group.Operation
	if err := closing.UnmarshalJSON(f.Close); err != nil {
		return err
	}
	chain, after := group.State{ID: f.Group, Owner: mv.Account, Head: *closing.Prev}, f.After
	for more, pages := true, 0; more && pages < maxListPages; pages++ {
		doc, err := conn.Raw(ctx, group.MethodSync, protocol.MustEncode(group.SyncParams{Group: f.Group, After: &after, Limit: new(int64(pageSize))}))
		if err != nil {
			return err
		}
		page, err := group.ReadPage(doc)
		if err != nil {
			return err
		}
		for _, e := range page.Events {
			if op := (group.Operation{}); op.UnmarshalJSON(e.Payload) == nil {
				chain.Head = mv.Network.Hash(op.JSON())
			}
			after = e.Sequence
		}
		more = page.HasMore
	}
	closing, err := chain.Sign(mv.Network, mv.Device, closing.Action)
	if err != nil {
		return err
	}
	return mv.request(ctx, conn, opening{closing.Action.Method(), closing.JSON()})
}

// sayLate tells a host that did not answer when the group left it.
func (mv *Mover) sayLate(ctx context.Context, id group.ID, f *farewell) error {
	timed, cancel := context.WithTimeout(ctx, oldHostPatience)
	defer cancel()
	conn, err := mv.groups.connect(timed, f.Host)
	if err == nil {
		err = mv.say(ctx, conn, f)
	}
	if protocol.CodeOf(err) == protocol.StateConflict || protocol.ReasonOf(err) == group.ReasonStaleEpoch {
		err = mv.closeAtHead(ctx, conn, f)
	}
	if err != nil && !session.Lasting(err) && mv.Now().Before(f.Until) {
		return err
	}
	_, err = mv.groups.edit(id, func(u *update) { u.Farewell = u.Farewell.without(f.Group) })
	return err
}
