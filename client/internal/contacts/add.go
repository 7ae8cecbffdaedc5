package contacts

import (
	"strings"
	"time"

	"github.com/godwit-im/godwit/client/internal/fault"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

// Lead is whom to add, and what lets us ask them.
type Lead struct {
	Account protocol.AccountID
	link.Invite
}

// ParseLead reads an invite link, an invite file or an account ID.
func (b *Book) ParseLead(text string) (Lead, error) {
	bare := strings.Trim(text, "\ufeff \t\r\n\"'<>")
	if account, err := protocol.ParseAccountID(bare); err == nil {
		if b.self.Network.CheckAccount(account) != nil {
			return Lead{}, fault.New(fault.BadLink, "this account is not on %s", b.self.Network.Name())
		}
		return Lead{Account: account}, nil
	} else if strings.HasPrefix(bare, "neo:") && len(bare) < 100 {
		return Lead{}, fault.New(fault.BadLink, "this account ID is cut off or mistyped").Try("copy it again, whole")
	}
	invite, err := link.ParseInvite(text, b.self.Network)
	if err != nil {
		return Lead{}, err
	}
	return Lead{invite.Invite.Inviter, invite}, link.CheckExpiry(invite.Invite.ExpiresAt, b.self.Now())
}

// Add asks a person to be a contact, or accepts them if they have asked. id names the consent in
// the outbox. sent is empty if there was no need for one.
func (b *Book) Add(tx *profile.Tx, lead Lead, note, id string) (p Person, sent string, err error) {
	p = Get(tx, lead.Account)
	switch {
	case p.Account == b.self.Account:
		return p, "", fault.New(fault.BadInput, "this is your own invite").Try("send it to the person you want to talk to")
	case p.Blocked:
		return p, "", fault.New(fault.NotAllowed, "you have blocked %s", p.Name()).Try("unblock them first")
	case len(note) > protocol.MaxNoteSize:
		return p, "", fault.New(fault.TooLong, "the note has %d bytes, and the limit is %d", len(note), protocol.MaxNoteSize)
	}
	c := credentialsOf(tx, p.Account)
	if !lead.Invite.Invite.IsZero() {
		c.Invite, c.RefusedAt = lead.Invite.Invite, time.Time{}
	}
	if lead.Relay.Endpoint != "" { // of a known contact, this refreshes where they live
		c.Relay, c.IntroducedAt = &lead.Relay.RelayHint, ""
	}
	if p.FirstName == "" {
		p.FirstName = lead.Name
	}
	if p.Sent == id { // the same call again
		return p, id, nil
	}
	next, send := p.Relation.weConsent()
	if last, ok := outbox.Get(tx, p.Sent); ok && last.State == outbox.Failed {
		outbox.Forget(tx, last)
		send = true
	}
	// The device that asked may have been removed since, and then nobody can answer it.
	send = send || p.Relation == Asked && p.Sent == ""
	// A contact whose grant has died, because they were recovered, is reached with their new invite.
	if send || p.Reconnect || p.Relation == Active && c.grantDiedWith(lead.Invite.Invite) {
		answer := p.Relation == Asking || p.Reconnect
		p = b.consent(tx, p, c, next, note, answer, id)
		return p, id, nil
	}
	c.save(tx, p.Account)
	b.save(tx, p)
	if _, ok := outbox.Get(tx, p.Sent); ok && p.Relation == Asked {
		sent = p.Sent
	}
	return p, sent, nil
}

// grantDiedWith reports whether an invite is from a device that has not signed their grant to us.
func (c credentials) grantDiedWith(invite protocol.Invite) bool {
	_, signed := c.GrantFrom.Signatures[invite.Signer]
	return !invite.IsZero() && !signed
}

// Accept answers a person's request, or their wish to reconnect.
func (b *Book) Accept(tx *profile.Tx, account protocol.AccountID) (p Person, sent string, err error) {
	p = Get(tx, account)
	if p.Relation == Active && !p.Reconnect {
		return p, "", nil
	}
	if p.Relation != Asking && !p.Reconnect {
		return p, "", fault.New(fault.NotFound, "%s has not asked to be your contact", p.Name())
	}
	c, now := credentialsOf(tx, account), b.self.Now()
	if c.GrantFrom.Verify(b.self.Network, c.Devices.Current(b.self.Network, now), now) != nil {
		return p, "", fault.New(fault.NotAllowed, "the request from %s is too old to be answered", p.Name()).
			Try("dismiss it, and send them an invite")
	}
	p = b.consent(tx, p, c, Active, "", true, history.NewID())
	return p, p.Sent, nil
}

// consent grants a person access and queues the message that says so.
func (b *Book) consent(tx *profile.Tx, p Person, c credentials, next Relation, note string, answer bool, id string) Person {
	if c.GrantTo.IsZero() {
		c.GrantTo = protocol.NewGrant(b.self.Network, b.self.Device, b.self.Account, p.Account)
	}
	c.GrantTo = c.GrantTo.Endorse(b.self.Network, b.self.Device)
	c.save(tx, p.Account)

	// Updates that wait for their answer would hold it up, and it says all that they do.
	for _, e := range outbox.Unsent(tx, string(p.Account)) {
		if next == Asked && e.Quiet {
			b.outbox.Apply(tx, e, outbox.Event{Kind: outbox.Withdrawn})
		}
	}
	// The rest of the consent is filled in when it is sealed, so that it is fresh.
	content := protocol.Doc(`{"$type":"` + protocol.TypeConsent + `"}`)
	purpose := "contact request"
	if !protocol.Blank(note) {
		content = content.With("note", protocol.MustEncode(note))
	}
	if answer {
		content, purpose = content.With("godwit_answer", protocol.Doc("true")), "acceptance"
	}
	p.Sent = b.queue(tx, outbox.Entry{ID: id, Chat: string(p.Account), Purpose: purpose, Content: content})
	p.Relation, p.Reconnect = next, false
	if next == Active {
		return b.share(tx, p)
	}
	history.PutRequest(tx, history.Request{
		ID: string(p.Account), Kind: history.ContactRequest, Account: p.Account,
		Name: p.Name(), Note: note, At: b.self.Now(), Sent: id,
	})
	b.save(tx, p)
	return p
}

// Complete fills in the parts of a queued object that must be as of sealing.
func (b *Book) Complete(tx *profile.Tx, to protocol.AccountID, content protocol.Doc) protocol.Doc {
	standing := b.self.Standing()
	name, card := "name", "card"
	switch typ, _ := content.Type(); typ {
	case protocol.TypeConsent:
		name, card = "godwit_name", "godwit_card"
		content = content.With("device_state", standing.Devices.JSON()).With("grant", credentialsOf(tx, to).GrantTo.JSON())
	case protocol.TypeContactCard:
	default:
		return content
	}
	if doc := b.self.Card(tx); doc != nil {
		content = content.With(card, doc)
	}
	return content.With(name, protocol.MustEncode(standing.Name))
}
