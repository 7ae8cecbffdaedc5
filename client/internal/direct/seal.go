package direct

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/ratchet"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/crypto/keybox"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// maxWindow is below the 40 keys that an Olm session keeps for messages that were overtaken, as a whole
// window may be by one acknowledgement.
const maxWindow = 32

// Seal implements [outbox.Carrier]. The messages of a window are all for the same devices.
func (c *Carrier) Seal(ctx context.Context, window []outbox.Entry) (events []outbox.Event) {
	shared, home, err := c.prepare(ctx, window[0])
	if err != nil {
		return []outbox.Event{outbox.Unsealed(err)}
	}
	for i, e := range fit(window, home) {
		parcel := shared
		parcel.Entry, parcel.Follows = e, i > 0
		// Key boxes are the slowest part, so other cores make them while the window is being sealed.
		address := sync.OnceValue(func() error { return parcel.address(c.self) })
		go address() //nolint:errcheck // the second call has it
		events = append(events, outbox.Event{Kind: outbox.Sealed, Seal: func(tx *profile.Tx) (*outbox.Attempt, error) {
			if err := address(); err != nil {
				return nil, err
			}
			return c.seal(tx, parcel, home)
		}})
	}
	return events
}

// fit returns as much of a window as may go to a relay in one call.
func fit(window []outbox.Entry, relay *session.Conn) []outbox.Entry {
	if !relay.Descriptor.Has(protocol.CapBatch) || !relay.Descriptor.Has(protocol.CapDelivery) {
		return window[:1]
	}
	return window[:min(len(window), maxWindow)]
}

// Post implements [ratchet.Courier].
func (c *Carrier) Post(ctx context.Context, to protocol.AccountID, content protocol.Doc) error {
	parcel, home, err := c.prepare(ctx, outbox.Entry{Chat: string(to), Content: content, Quiet: true})
	if err == nil {
		err = parcel.address(c.self)
	}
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

// prepared is a parcel, with the revision of the account's own devices that it was made for, and all
// of its envelope that does not depend on the content.
type prepared struct {
	ratchet.Parcel
	own int64

	header protocol.Header
	key    []byte
	params protocol.SendParams
}

// prepare does the part of sealing that needs the network.
func (c *Carrier) prepare(ctx context.Context, e outbox.Entry) (prepared, *session.Conn, error) {
	self, to, own := c.self, protocol.AccountID(e.Chat), c.self.State().Devices
	parcel := prepared{Parcel: ratchet.Parcel{Entry: e, To: own.Current(self.Network, self.Now())}, own: own.Revision}
	if to != self.Account {
		recipient, err := c.people.Resolver.Recipient(ctx, to, e)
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
	_ = c.Ratchet.PublishKeyPackages(ctx)
	err = c.Ratchet.Prepare(ctx, &parcel.Parcel)
	return parcel, home, err
}

// address makes the header, the content key and its boxes.
func (p *prepared) address(self *account.Self) (err error) {
	p.key, p.header = protocol.Random(keybox.KeySize), protocol.Header{
		MessageID: protocol.NewMessageID(), CreatedAt: self.Now().Unix(),
		From: self.Account, FromDevice: self.DeviceID, To: protocol.AccountID(p.Entry.Chat),
		Notify: p.Entry.Chat != string(self.Account) && isToBeRead(p.Entry),
		Member: p.Authorization.Invite.Member,
	}
	p.params.Authorization = p.Authorization
	p.params.RecipientBoxes, err = p.header.SealBoxes(self.Network, rand.Reader, p.key, p.To)
	if err == nil {
		p.params.SenderBoxes, err = p.header.SealBoxes(self.Network, rand.Reader, p.key, p.Copy)
	}
	return err
}

// isToBeRead reports whether an entry is worth waking its recipient for: a chat message, a request that
// the user made, an invitation to a group, or one of those again.
func isToBeRead(e outbox.Entry) bool {
	if e.Purpose == contacts.PurposeResend {
		return e.Content.Get("header").Get("notify").Equal(protocol.Doc("true"))
	}
	switch typ, _ := e.Content.Type(); typ {
	case "", group.TypeInvitation:
		return true
	case protocol.TypeConsent:
		return !e.Quiet && e.Content.Get("godwit_answer") == nil
	}
	return false
}

func (c *Carrier) seal(tx *profile.Tx, parcel prepared, home *session.Conn) (*outbox.Attempt, error) {
	// A new device's history leaves out what is queued, so that must have a box for it.
	if account.DevicesRevision(tx) != parcel.own {
		return nil, fault.New(fault.Unfinished, "your devices have just changed")
	}
	self, now, e, header, params := c.self, c.self.Now(), parcel.Entry, parcel.header, parcel.params
	if header.To != self.Account { // word from them may have come meanwhile
		if err := contacts.Get(tx, header.To).Admits(e); err != nil {
			return nil, err
		}
	}
	var content protocol.Doc
	if e.Content != nil {
		content = c.people.Book.Complete(tx, header.To, e.Content)
	} else {
		content = c.Recall(tx, e.ID)
		if content == nil {
			return nil, protocol.Errorf(protocol.NotFound, "the message has been deleted")
		}
	}
	content, err := c.Ratchet.Wrap(tx, parcel.Parcel, header, content)
	if err != nil {
		return nil, err
	}
	keyThenNonce := io.MultiReader(bytes.NewReader(parcel.key), rand.Reader)
	params.Envelope, _, err = protocol.SealEnvelope(self.Network, keyThenNonce, self.Device, header, content)
	if err != nil {
		return nil, err
	}
	request, err := protocol.Encode(params)
	inOrder := home.Descriptor.Has(protocol.CapDelivery)
	retention := min(home.Info.Limits.MessageRetention, int64(outbox.MaxAge/time.Second))
	return &outbox.Attempt{
		ID: string(header.MessageID), Relay: home.Target(), Request: request,
		SealedAt: now, Deadline: now.Add(time.Duration(retention) * time.Second),
		InOrder: inOrder, Pushed: inOrder && home.Pushes(), ForwardSecret: parcel.Secret, PostQuantum: parcel.PostQuantum,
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
