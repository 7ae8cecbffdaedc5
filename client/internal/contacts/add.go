package contacts

import (
	"cmp"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

// Lead is whom to add, and what lets us ask them.
type Lead struct {
	Account protocol.AccountID
	link.Invite
	// Via is set if the invite is from their card in a group.
	Via Via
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
	return Lead{Account: invite.Invite.Inviter, Invite: invite}, link.CheckExpiry(invite.Invite.ExpiresAt, b.self.Now())
}

// Add asks a person to be a contact, or accepts them if they have asked. id names the consent in
// the outbox. It asks even a contact, who may think otherwise.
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
	if p.Sent == id { // the same call again
		return p, id, nil
	}
	c := credentialsOf(tx, p.Account)
	if !lead.Invite.Invite.IsZero() {
		c.Invite, c.RefusedAt, p.Via = lead.Invite.Invite, time.Time{}, lead.Via
	}
	if lead.Relay.Endpoint != "" { // of a known contact, this refreshes where they live
		c.Relay, c.IntroducedAt = &lead.Relay.RelayHint, ""
	}
	if p.FirstName == "" {
		p.FirstName = lead.Name
	}
	c.save(tx, p.Account)
	if last, ok := outbox.Get(tx, p.Sent); ok {
		outbox.Forget(tx, last)
	}
	p, _ = b.advance(p, event{kind: weAdd})
	p.Reconnect = false
	content := consentDoc(request, note)
	if e, ok := queuedConsent(tx, p.Account, request); ok && !e.Quiet && (note == "" || e.Content.Equal(content)) {
		p.Sent = e.ID // it has yet to go, and will use this invite
	} else {
		p.Sent = b.consent(tx, p.Account, outbox.Entry{ID: id, Purpose: purposeRequest, Content: content})
	}
	if p.Relation == Active { // which also brings round any of our devices that thinks otherwise
		p = b.share(tx, p)
	} else {
		b.save(tx, p)
	}
	if r, ok := history.GetRequest(tx, string(p.Account)); ok {
		r.Sent, r.Note = p.Sent, cmp.Or(note, r.Note)
		history.PutRequest(tx, r)
	}
	return p, p.Sent, nil
}

// purposeRequest is how the outbox lists a request that the user made.
const purposeRequest = "contact request"

// grantDiedWith reports whether an invite is from a device that has not signed their grant to us.
func (c credentials) grantDiedWith(invite protocol.Invite) bool {
	_, signed := c.GrantFrom.Signatures[invite.Signer]
	return !invite.IsZero() && !signed
}

// Accept answers a person's request. sent is empty if they are a contact already.
func (b *Book) Accept(tx *profile.Tx, account protocol.AccountID) (p Person, sent string, err error) {
	return b.accept(tx, Get(tx, account))
}

func (b *Book) accept(tx *profile.Tx, p Person) (_ Person, sent string, err error) {
	account := p.Account
	if p.Agreed() {
		return p, "", nil
	}
	next, say := b.advance(p, event{kind: weAccept})
	if say == nothing {
		return p, "", fault.New(fault.NotFound, "%s has not asked to be your contact", p.Name())
	}
	c, now := credentialsOf(tx, account), b.self.Now()
	if c.GrantFrom.Verify(b.self.Network, c.Devices.Current(b.self.Network, now), now) != nil {
		return p, "", fault.New(fault.NotAllowed, "the request from %s is too old to be answered", p.Name()).
			Try("dismiss it, and send them an invite")
	}
	next.Sent = b.consent(tx, account, outbox.Entry{Purpose: "acceptance", Content: consentDoc(say, "")})
	return b.share(tx, next), next.Sent, nil
}

// stamp places a consent among the user's other decisions about a person: after every removal
// before it, and no later than any after it.
func (p Person) stamp(now time.Time) int64 {
	if p.Relation == Active {
		return max(p.UpdatedAt, 1)
	}
	return max(now.Unix(), p.UpdatedAt+1)
}

// Complete fills in the parts of a queued object that must be as of sealing.
func (b *Book) Complete(tx *profile.Tx, to protocol.AccountID, content protocol.Doc) protocol.Doc {
	state := b.self.State()
	name, card := "name", "card"
	switch typ, _ := content.Type(); typ {
	case protocol.TypeConsent:
		name, card = "godwit_name", "godwit_card"
		content = content.With("device_state", state.Devices.JSON()).With("grant", credentialsOf(tx, to).GrantTo.JSON())
		p := Get(tx, to)
		content = content.With("godwit_stamp", protocol.MustEncode(p.stamp(b.self.Now())))
		if p.Relation == Active {
			content = content.With("godwit_contact", protocol.Doc("true"))
		}
		if p.Via.Group != "" && content.Get("godwit_answer") == nil {
			content = content.With("godwit_group", protocol.MustEncode(protocol.Via{Group: p.Via.Group, Team: p.Via.Team, Name: p.FirstName}))
		}
		if p.Relation == Asked && b.self.HasOtherDevices() {
			content = content.With(fieldLead, protocol.MustEncode(credentialsOf(tx, to).lead()))
		}
	case protocol.TypeContactCard:
	default:
		return content
	}
	if doc := b.self.Card(tx); doc != nil {
		content = content.With(card, doc)
	}
	return content.With(name, protocol.MustEncode(state.Name))
}
