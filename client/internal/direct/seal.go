// Package direct sends and receives what goes from account to account: chat messages, notes to
// self, and the encrypted objects of other packages.
package direct

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Carrier is the outbox's carrier for direct chats.
type Carrier struct {
	self   *account.Self
	book   *contacts.Book
	outbox *outbox.Outbox
	inbox  *inbox.Inbox

	// unproven holds, by attempt ID, since when a former home has been asked in vain.
	unproven sync.Map
}

// New returns the carrier, and registers it with the outbox and the inbox.
func New(self *account.Self, book *contacts.Book, out *outbox.Outbox, in *inbox.Inbox) *Carrier {
	c := &Carrier{self: self, book: book, outbox: out, inbox: in}
	out.Carry(history.Direct, c)
	out.Observe(c.onOutbox)
	in.Handle(protocol.TypeDirectMessage, c.onMessage)
	return c
}

// Seal implements [outbox.Carrier].
func (c *Carrier) Seal(ctx context.Context, e outbox.Entry) outbox.Event {
	attempt, err := c.seal(ctx, e)
	switch {
	case session.Lasting(err):
		return outbox.Event{Kind: outbox.Refused, Reason: session.Explain(err)}
	case err != nil:
		return outbox.Hold(err)
	}
	return outbox.Event{Kind: outbox.Sealed, Attempt: attempt}
}

func (c *Carrier) seal(ctx context.Context, e outbox.Entry) (*outbox.Attempt, error) {
	self, to := c.self, protocol.AccountID(e.Chat)
	recipient := contacts.Recipient{Devices: self.Devices()}
	var err error
	if typ, _ := e.Content.Type(); to != self.Account {
		if recipient, err = c.book.Recipient(ctx, to, typ == protocol.TypeConsent); err != nil {
			return nil, err
		}
	}
	home, err := self.HomeConn(ctx)
	if err != nil {
		return nil, err
	}
	var content protocol.Doc
	if err := self.Store.View(func(tx *profile.Tx) (err error) {
		content, err = c.content(tx, e)
		return err
	}); err != nil {
		return nil, err
	}

	now := self.Now()
	header := protocol.Header{MessageID: protocol.NewMessageID(), CreatedAt: now.Unix(), From: self.Account, FromDevice: self.DeviceID, To: to}
	envelope, key, err := protocol.SealEnvelope(self.Network, rand.Reader, self.Device, header, content)
	if err != nil {
		return nil, err
	}
	params := protocol.SendParams{Envelope: envelope, Authorization: recipient.Authorization}
	if params.RecipientBoxes, err = header.SealBoxes(self.Network, rand.Reader, key, recipient.Devices); err != nil {
		return nil, err
	}
	if to != self.Account && !e.Quiet && self.HasOtherDevices() {
		if params.SenderBoxes, err = header.SealBoxes(self.Network, rand.Reader, key, self.Devices()); err != nil {
			return nil, err
		}
	}
	request, err := protocol.Encode(params)
	inOrder := home.Descriptor.Has(protocol.CapDelivery)
	retention := min(home.Info.Limits.MessageRetention, int64(outbox.MaxAge/time.Second))
	return &outbox.Attempt{
		ID: string(header.MessageID), Relay: home.Target(), Request: request,
		SealedAt: now, Deadline: now.Add(time.Duration(retention) * time.Second),
		InOrder: inOrder, Pushed: inOrder && home.Pushes(),
	}, err
}

// content returns the object that an entry carries.
func (c *Carrier) content(tx *profile.Tx, e outbox.Entry) (protocol.Doc, error) {
	if e.Content != nil {
		return c.book.Complete(tx, protocol.AccountID(e.Chat), e.Content), nil
	}
	m, ok := history.Get(tx, e.ID)
	if !ok {
		return nil, protocol.Errorf(protocol.BadRequest, "the message has been deleted")
	}
	message := protocol.DirectMessage{Body: m.Body(), Identity: m.Identity}
	if parent, ok := history.Get(tx, m.ReplyTo); ok && parent.WireID != "" {
		message.ReplyTo = &protocol.MessageReference{From: parent.From, MessageID: protocol.MessageID(parent.WireID), LocalID: parent.LocalID}
	}
	return protocol.Typed(protocol.TypeDirectMessage, message)
}
