package contacts

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/synced"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// receiver applies what contacts, and the account's other devices, say about a relationship.
type receiver struct {
	self     *account.Self
	outbox   *outbox.Outbox
	inbox    *inbox.Inbox
	values   *synced.Map
	book     *Book
	resolver *Resolver
}

func (rc *receiver) register() {
	rc.inbox.Handle(protocol.TypeConsent, rc.onConsent)
	rc.inbox.Handle(protocol.TypeGrant, rc.fromContact(rc.onGrant))
	rc.inbox.Handle(protocol.TypeDeviceStateChanged, rc.fromContact(rc.onDevicesChanged))
	rc.inbox.Handle(protocol.TypeContactCard, rc.fromContact(rc.onCard))
	rc.inbox.Handle(typeReminder, rc.fromContact(rc.onReminder))
	rc.inbox.Handle(protocol.TypeContactEnded, rc.onEnded)
	rc.inbox.Handle(protocol.TypeContactSync, inbox.OwnOnly(rc.onSync))
	rc.inbox.Handle(protocol.TypeRequestDismissed, inbox.OwnOnly(rc.onDismissed))
	turnedAway.Handle(rc.values, rc.onTurnedAway)
}

func (rc *receiver) onConsent(tx *profile.Tx, in inbox.Incoming) error {
	var consent protocol.Consent
	if err := protocol.Decode(in.Content, &consent); err != nil {
		return err
	}
	if in.Own {
		return rc.onOwnConsent(tx, in, consent)
	}
	network, now := rc.self.Network, rc.self.Now()
	p, c := Get(tx, in.Envelope.From), credentialsOf(tx, in.Envelope.From)
	if err := protocol.First(
		protocol.Require(!p.Blocked, "its sender is blocked"),
		protocol.Require(p.Relation != Stranger || history.GetTotals(tx).Requests < history.MaxRequests, "too many requests are waiting"),
		protocol.Require(p.Relation != Stranger || consent.Via == nil || claims.Len(tx) < history.MaxRequests, "too many requests are unchecked"),
		protocol.Require(p.Relation.granted() || consent.Via != nil || !in.Envelope.Member, "it uses a member's invite, and names no group"),
		consent.Verify(network, in.Envelope, now),
		consent.DeviceState.Follows(c.Devices),
	); err != nil {
		return err
	}
	before := c.GrantFrom
	grant, err := before.Select(network, consent.Grant, consent.DeviceState.Current(network, now), now)
	if err != nil {
		return err
	}
	c.GrantFrom, c.Invite = grant, protocol.Invite{}
	rc.book.takeDevices(tx, p, &c, consent.DeviceState)
	rc.book.takeCardJSON(&c, p.Account, consent.Card)
	c.save(tx, p.Account)

	was := p
	p.takeClaim(consent.Via, now)
	p.sawName(consent.Name)
	p = rc.book.step(tx, p, consentEvent(tx, p, in, consent))
	switch p.Relation {
	case Asking:
		if request, listed := history.GetRequest(tx, string(p.Account)); listed && consent.Note != nil {
			request.Note = *consent.Note
			history.PutRequest(tx, request)
		}
		if (was.Relation != Asking || was.Hidden()) && !p.Hidden() {
			rc.inbox.Arrived(tx)
		}
	case Active:
		rc.agreed(tx, was, p, time.Unix(in.Envelope.CreatedAt, 0), !grant.JSON().Equal(before.JSON()))
	}
	return nil
}

func consentEvent(tx *profile.Tx, p Person, in inbox.Incoming, consent protocol.Consent) event {
	ev := event{kind: theyAsk, stamp: consent.Stamp, expectant: consent.Contact || consent.Via != nil && consent.Via.Team}
	// Other clients do not mark an acceptance, and the specification has none answered.
	ours, _ := outbox.Get(tx, p.Sent)
	awaited := (p.Relation == Asked || p.AskedAgain) && ours.State != outbox.Failed
	if consent.Answer || awaited && in.Content.Get("godwit_name") == nil {
		ev.kind = theyAccept
	}
	return ev
}

// agreed does what follows a contact's consent, which they gave at a time and perhaps with a new grant.
func (rc *receiver) agreed(tx *profile.Tx, was, p Person, at time.Time, newGrant bool) {
	if ours, ok := outbox.Get(tx, p.Sent); ok {
		outbox.Forget(tx, ours)
	}
	if was.waiting() {
		history.AddNotice(tx, string(p.Account), history.NoticeEvent, p.Name()+" is now a contact.", rc.self.Now())
	}
	if endorsed := rc.book.endorse(tx, p.Account); was.Relation != Active {
		rc.book.shareAsOf(tx, p, at)
	} else if endorsed || newGrant { // which must not undo a removal that another device has made
		rc.book.shareAsOf(tx, p, time.Time{})
	}
}

// onOwnConsent learns that another of our devices has asked or accepted someone.
func (rc *receiver) onOwnConsent(tx *profile.Tx, in inbox.Incoming, consent protocol.Consent) error {
	p, c := Get(tx, in.Envelope.To), credentialsOf(tx, in.Envelope.To)
	if err := consent.Verify(rc.self.Network, in.Envelope, rc.self.Now()); err != nil || in.Self {
		return err
	}
	// A later removal stands, also if they have asked again since.
	if !p.Relation.granted() && p.UpdatedAt >= cmp.Or(consent.Stamp, in.Envelope.CreatedAt+1) {
		return nil
	}
	ev := event{kind: ownRequest}
	if consent.Answer {
		ev.kind = ownAcceptance
	}
	if !p.Relation.granted() {
		c.GrantTo = consent.Grant
		c.save(tx, p.Account)
	}
	if via := consent.Via; via != nil {
		p.Via, p.FirstName = Via{Group: via.Group, Team: via.Team}, cmp.Or(p.FirstName, via.Name)
	} else if !consent.Answer {
		p.Via = Via{}
	}
	p.Reconnect = false
	p = rc.book.step(tx, p, ev)
	if p.Relation == Asked {
		keepRequest(tx, p.Account, consent, in.Content.Get(fieldLead))
	}
	return nil
}

// takeCardJSON keeps a card that came with something else, and ignores one that is not valid.
func (b *Book) takeCardJSON(c *credentials, account protocol.AccountID, doc protocol.Doc) {
	var card protocol.Card
	if doc != nil && protocol.Decode(doc, &card) == nil && card.Verify(b.self.Network, account, b.self.Now()) == nil {
		c.takeCard(card)
	}
}

// OnDevices has fn called with each newer device state of another account. Call it before anything connects.
func (b *Book) OnDevices(fn func(*profile.Tx, protocol.DeviceState)) {
	b.onDevices = append(b.onDevices, fn)
}

// takeDevices keeps a verified device state that follows the stored one, and tells of new devices.
func (b *Book) takeDevices(tx *profile.Tx, p Person, c *credentials, state protocol.DeviceState) {
	known := map[protocol.DeviceIdentity]bool{}
	for _, cert := range c.Devices.Certificates {
		known[cert.DeviceIdentity] = true
	}
	isNew := func(cert protocol.Certificate) bool { return !known[cert.DeviceIdentity] }
	if p.Relation == Active && !c.Devices.IsZero() && slices.ContainsFunc(state.Certificates, isNew) {
		history.AddNotice(tx, string(p.Account), history.NoticeDevice, p.Name()+" has a new device.", b.self.Now())
		if !p.Blocked { // they may have recovered
			b.resendSettings(tx, p.Account)
		}
	}
	if state.Revision > c.Devices.Revision {
		c.RefusedAt = time.Time{}
		for _, fn := range b.onDevices {
			fn(tx, state)
		}
	}
	c.Devices, c.CheckedAt = state, b.self.Now()
}

func (rc *receiver) onGrant(tx *profile.Tx, in inbox.Incoming, p Person) error {
	var offered protocol.Grant
	if err := protocol.Decode(in.Content, &offered); err != nil {
		return err
	}
	if offered.Grantor != p.Account || offered.Grantee != rc.self.Account {
		return protocol.Errorf(protocol.BadRequest, "the grant is between other accounts")
	}
	network, now := rc.self.Network, rc.self.Now()
	c, _ := p.reach(tx)
	devices := c.Devices.Current(network, now)
	for id := range offered.Signatures {
		if _, known := devices[id]; !known && !in.LookedUp {
			return inbox.Lookup(func(ctx context.Context) error {
				return rc.resolver.refreshDevices(ctx, p.Account, protocol.Authorization{Grant: offered})
			})
		}
	}
	grant, err := c.GrantFrom.Select(network, offered, devices, now)
	if err != nil || grant.JSON().Equal(c.GrantFrom.JSON()) {
		return err
	}
	c.GrantFrom, c.RefusedAt = grant.Prune(network, devices), time.Time{}
	p.saveReach(tx, c)
	rc.book.save(tx, p)
	return nil
}

func (rc *receiver) onDevicesChanged(tx *profile.Tx, in inbox.Incoming, p Person) error {
	var hint protocol.Revision
	if err := protocol.Decode(in.Content, &hint); err != nil {
		return err
	}
	c, _ := p.reach(tx)
	if hint.Revision <= max(c.Hinted, c.Devices.Revision) {
		return nil
	}
	// One quick try, so that the chat tells of a new device at once. The hint is kept if that
	// fails, and the next message to them tries again.
	if !in.LookedUp && rc.self.Now().Sub(c.CheckedAt) > time.Second {
		return inbox.Lookup(func(ctx context.Context) error {
			timed, cancel := context.WithTimeout(ctx, quickLookup)
			defer cancel()
			_ = rc.resolver.refreshDevices(timed, p.Account, protocol.Authorization{Grant: c.GrantFrom})
			return ctx.Err()
		})
	}
	c.Hinted = hint.Revision
	p.saveReach(tx, c)
	return nil
}

func (rc *receiver) onCard(tx *profile.Tx, in inbox.Incoming, p Person) error {
	var update protocol.ContactCard
	if err := protocol.Decode(in.Content, &update); err != nil {
		return err
	}
	c, _ := p.reach(tx)
	rc.book.takeCardJSON(&c, p.Account, in.Content.Get("card"))
	if update.Next != nil {
		c.Next = update.Next
	}
	p.saveReach(tx, c)
	if !p.Relation.granted() {
		return nil
	}
	if update.Confirms {
		p, _ = rc.book.advance(p, event{kind: theyConfirm})
	}
	if p.Nickname != "" && update.Name != "" && update.Name != p.Nickname && !p.Blocked {
		history.AddNotice(tx, string(p.Account), history.NoticeEvent, p.Name()+" now goes by "+update.Name+".", rc.self.Now())
	}
	p.sawName(update.Name)
	rc.book.save(tx, p)
	return nil
}

// fromContact lets through only what was sent to the user by a person whom there is a way to reach.
func (rc *receiver) fromContact(handle func(*profile.Tx, inbox.Incoming, Person) error) inbox.Handler {
	return func(tx *profile.Tx, in inbox.Incoming) error {
		if in.Own {
			return nil
		}
		if p := Get(tx, in.Envelope.From); p.Relation != Stranger || addresses.Has(tx, tx.Blind(string(p.Account))) {
			return handle(tx, in, p)
		}
		return errStranger
	}
}
