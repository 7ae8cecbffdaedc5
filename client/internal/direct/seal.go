package direct

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/fault"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/ratchet"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Seal implements [outbox.Carrier].
func (c *Carrier) Seal(ctx context.Context, e outbox.Entry) outbox.Event {
	parcel, home, err := c.prepare(ctx, e)
	if err != nil {
		return outbox.Unsealed(err)
	}
	return outbox.Event{Kind: outbox.Sealed, Seal: func(tx *profile.Tx) (*outbox.Attempt, error) { return c.seal(tx, parcel, home) }}
}

// Post implements [ratchet.Courier].
func (c *Carrier) Post(ctx context.Context, to protocol.AccountID, content protocol.Doc) error {
	parcel, home, err := c.prepare(ctx, outbox.Entry{Chat: string(to), Content: content, Quiet: true})
	if err != nil {
		return err
	}
	var attempt *outbox.Attempt
	if err := c.self.Store.Update(func(tx *profile.Tx) (err error) {
		attempt, err = c.seal(tx, parcel, home)
		return err
	}); err != nil {
		return err
	}
	_, err = home.Raw(ctx, protocol.MessageSend, attempt.Request)
	return err
}

// prepared is a parcel, with the revision of the account's own devices that it was made for.
type prepared struct {
	ratchet.Parcel
	own int64
}

// prepare does the part of sealing that needs the network.
func (c *Carrier) prepare(ctx context.Context, e outbox.Entry) (prepared, *session.Conn, error) {
	self, to, own := c.self, protocol.AccountID(e.Chat), c.self.Standing().Devices
	parcel := prepared{ratchet.Parcel{Entry: e, To: own.Current(self.Network, self.Now())}, own.Revision}
	if typ, _ := e.Content.Type(); to != self.Account {
		recipient, err := c.book.Recipient(ctx, to, typ == protocol.TypeConsent)
		if err != nil {
			return parcel, nil, err
		}
		if !e.Quiet && self.HasOtherDevices() {
			parcel.Copy = parcel.To
		}
		parcel.To, parcel.Authorization = recipient.Devices, recipient.Authorization
	}
	home, err := self.HomeConn(ctx)
	if err != nil {
		return parcel, nil, err
	}
	// Whoever is written to may answer at once, and this process may be gone by then. If this
	// fails, they ask the device itself for a package.
	_ = c.Ratchet.Stock(ctx)
	err = c.Ratchet.Prepare(ctx, &parcel.Parcel)
	return parcel, home, err
}

func (c *Carrier) seal(tx *profile.Tx, parcel prepared, home *session.Conn) (*outbox.Attempt, error) {
	// A new device's history leaves out what is queued, so that must have a box for it.
	if account.DevicesRevision(tx) != parcel.own {
		return nil, fault.New(fault.Unfinished, "your devices have just changed")
	}
	self, now, e := c.self, c.self.Now(), parcel.Entry
	header := protocol.Header{
		MessageID: protocol.NewMessageID(), CreatedAt: now.Unix(),
		From: self.Account, FromDevice: self.DeviceID, To: protocol.AccountID(e.Chat),
	}
	var content protocol.Doc
	if e.Content != nil {
		content = c.book.Complete(tx, header.To, e.Content)
	} else if content = c.Recall(tx, e.ID); content == nil {
		return nil, protocol.Errorf(protocol.NotFound, "the message has been deleted")
	}
	content, err := c.Ratchet.Wrap(tx, parcel.Parcel, header, content)
	if err != nil {
		return nil, err
	}
	envelope, key, err := protocol.SealEnvelope(self.Network, rand.Reader, self.Device, header, content)
	if err != nil {
		return nil, err
	}
	params := protocol.SendParams{Envelope: envelope, Authorization: parcel.Authorization}
	if params.RecipientBoxes, err = header.SealBoxes(self.Network, rand.Reader, key, parcel.To); err != nil {
		return nil, err
	}
	if params.SenderBoxes, err = header.SealBoxes(self.Network, rand.Reader, key, parcel.Copy); err != nil {
		return nil, err
	}
	request, err := protocol.Encode(params)
	inOrder := home.Descriptor.Has(protocol.CapDelivery)
	retention := min(home.Info.Limits.MessageRetention, int64(outbox.MaxAge/time.Second))
	return &outbox.Attempt{
		ID: string(header.MessageID), Relay: home.Target(), Request: request,
		SealedAt: now, Deadline: now.Add(time.Duration(retention) * time.Second),
		InOrder: inOrder, Pushed: inOrder && home.Pushes(), ForwardSecret: parcel.Secret,
	}, err
}

// Recall implements [ratchet.Courier].
func (c *Carrier) Recall(tx *profile.Tx, id string) protocol.Doc {
	m, ok := history.Get(tx, id)
	if !ok {
		return nil
	}
	message := protocol.DirectMessage{Attachments: m.Attachments, Identity: m.Identity}
	if m.Text != "" {
		message.Body = m.Body()
	}
	if parent, ok := history.Get(tx, m.ReplyTo); ok && parent.WireID != "" {
		message.ReplyTo = &protocol.MessageReference{From: parent.From, MessageID: protocol.MessageID(parent.WireID), LocalID: parent.LocalID}
	}
	content, _ := protocol.Typed(protocol.TypeDirectMessage, message) // what is stored is valid
	return content
}
