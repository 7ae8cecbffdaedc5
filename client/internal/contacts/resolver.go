package contacts

import (
	"cmp"
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// devicesFresh is how long a contact's devices are sealed to without asking again.
	devicesFresh = 10 * time.Minute
	// quickLookup bounds a lookup that can be done without.
	quickLookup = 3 * time.Second
	// refusalPause keeps a relay that refuses the very devices it lists from causing a tight loop.
	refusalPause = 5 * time.Second
)

// Resolver finds where people live and which devices they have, and has their relays introduced.
type Resolver struct {
	self   *account.Self
	book   *Book
	blocks *BlockList
}

// Recipient is what it takes to seal a message to a person.
type Recipient struct {
	Devices       protocol.Devices
	Authorization protocol.Authorization
}

// Recipient gets ready to write to a person. A consent may use their invite; anything else waits
// until they are a contact, except in a team. An error for which [session.Lasting] holds will not go away.
func (rs *Resolver) Recipient(ctx context.Context, account protocol.AccountID, e outbox.Entry) (Recipient, error) {
	p, c, err := rs.load(account)
	if err := cmp.Or(err, p.Admits(e)); err != nil {
		return Recipient{}, err
	}
	consent := e.Content.Is(protocol.TypeConsent)
	home, err := rs.self.HomeConn(ctx)
	if err != nil {
		return Recipient{}, err
	}
	if err := rs.blocks.liftFirst(ctx, home, account); err != nil {
		return Recipient{}, fault.New(fault.Unfinished, "your relay has yet to hear that you unblocked %s: %s", p.Name(), session.Explain(err))
	}
	now := rs.self.Now()
	auth := protocol.Authorization{Grant: c.GrantFrom}
	if (consent || p.early()) && !c.Invite.IsZero() && (c.GrantFrom.IsZero() || c.Invite.ExpiresAt > now.Unix() && c.grantDiedWith(c.Invite)) {
		auth = protocol.Authorization{Invite: c.Invite}
	}
	if c.IntroducedAt != home.Descriptor.RelayID {
		// A relay that is always on keeps trying by itself, so known devices are enough to go on.
		if err := rs.introduce(ctx, account, c); err != nil && c.Devices.IsZero() {
			return Recipient{}, rs.explain(p, err)
		}
	}
	if err := rs.freshen(ctx, p, c, auth); err != nil {
		return Recipient{}, rs.explain(p, err)
	}
	// The embedded relay stops with this process, so it is given only what it can pass on now.
	if home.Info.Embedded && home.Descriptor.Has(protocol.CapIntroduce) {
		if _, err := session.Call[protocol.None](ctx, home, protocol.AccountReach, protocol.AccountParams{Account: account}); err != nil {
			return Recipient{}, rs.explain(p, err)
		}
	}
	_, c, err = rs.load(account)
	if err != nil {
		return Recipient{}, err
	}
	devices := c.Devices.Current(rs.self.Network, now)
	if len(devices) == 0 {
		return Recipient{}, fault.New(fault.Unfinished, "%s has no device at present", p.Name())
	}
	return Recipient{devices, auth}, nil
}

func lasting(message string) error {
	return fault.New(fault.Refused, "%s", message).From(protocol.Errorf(protocol.Forbidden, "%s", message))
}

// Admits returns why an entry cannot go to a person as things stand, if it cannot.
func (p Person) Admits(e outbox.Entry) error {
	switch {
	case outlastsContact(e) && p.Relation != Asked && !p.Blocked:
	case !p.Relation.granted():
		return lasting(p.Name() + " is not a contact")
	case e.Content.Is(protocol.TypeConsent), e.Quiet && p.Relation == Active:
	case p.waiting():
		return fault.New(fault.Unfinished, "waiting for %s to accept", p.Name())
	case p.Ended:
		return lasting(notTheirContact(p))
	}
	return nil
}

// explain puts a failure to reach a person into words.
func (rs *Resolver) explain(p Person, err error) error {
	switch code := protocol.CodeOf(err); {
	case protocol.ReasonOf(err) == protocol.ReasonDeadGrant:
		return fault.New(fault.Unfinished, "%s has changed devices; waiting to hear from them, or for a new invite", p.Name())
	case protocol.ReasonOf(err) == protocol.ReasonNotHome:
		return fault.New(fault.Unfinished, "your account has just left this relay")
	case code == protocol.Forbidden && p.Relation == Asked:
		return lasting("their relay refused the request: " + session.Explain(err))
	case code == "" || session.Lasting(err) && code != protocol.NotFound:
		return err
	}
	why, err := profile.Read(rs.self.Store, func(tx *profile.Tx) Why { return rs.Why(tx, p.Account) })
	return cmp.Or[error](err, fault.New(fault.Unreachable, "%s; %s", why.Of(p.Name()), why.Hint))
}

func (rs *Resolver) load(account protocol.AccountID) (p Person, c credentials, err error) {
	err = rs.self.Store.View(func(tx *profile.Tx) error {
		p = Get(tx, account)
		c, _ = p.reach(tx)
		return nil
	})
	return p, c, err
}

// edit changes a person's credentials, unless they have been forgotten meanwhile.
func (rs *Resolver) edit(account protocol.AccountID, edit func(*profile.Tx, Person, *credentials) error) error {
	return rs.self.Store.Update(func(tx *profile.Tx) error {
		p := Get(tx, account)
		c, known := p.reach(tx)
		if p.Relation == Stranger && !known {
			return nil
		}
		if err := edit(tx, p, &c); err != nil {
			return err
		}
		p.saveReach(tx, c)
		return nil
	})
}

// freshen reads a person's devices again if they are unknown, stale or old.
func (rs *Resolver) freshen(ctx context.Context, p Person, c credentials, auth protocol.Authorization) error {
	now := rs.self.Now()
	stale := !c.RefusedAt.Before(c.CheckedAt)
	switch {
	case stale || len(c.Devices.Current(rs.self.Network, now)) == 0 || !auth.Invite.IsZero():
		if err := rs.refreshDevices(ctx, p.Account, auth); err != nil {
			return err
		}
		_, c, _ = rs.load(p.Account)
		if now.Sub(c.RefusedAt) < refusalPause {
			return fault.New(fault.Unfinished, "%s's relay does not know their devices", p.Name())
		}
	case c.Hinted > c.Devices.Revision || now.Sub(c.CheckedAt) > devicesFresh:
		timed, cancel := context.WithTimeout(ctx, quickLookup)
		defer cancel()
		if rs.refreshDevices(timed, p.Account, auth) != nil { // the known devices will do, and will not be asked for again at once
			return rs.edit(p.Account, func(_ *profile.Tx, _ Person, c *credentials) error {
				c.CheckedAt = now.Add(time.Minute - devicesFresh)
				return nil
			})
		}
	}
	return nil
}

// MarkDevicesStale records that a person's relay refused what was sealed to them, so that their devices are read again.
func (rs *Resolver) MarkDevicesStale(tx *profile.Tx, account protocol.AccountID) {
	p := Get(tx, account)
	if c, ok := p.reach(tx); ok {
		c.RefusedAt = rs.self.Now()
		p.saveReach(tx, c)
	}
}

func (rs *Resolver) refreshDevices(ctx context.Context, account protocol.AccountID, auth protocol.Authorization) error {
	home, err := rs.self.HomeConn(ctx)
	if err != nil {
		return err
	}
	network, now := rs.self.Network, rs.self.Now()
	var state protocol.DeviceState
	if auth.IsZero() {
		state, err = session.Call[protocol.DeviceState](ctx, home, protocol.DeviceStateResolve, protocol.AccountParams{Account: account})
	} else {
		var query protocol.DeviceQuery
		query, err = protocol.NewDeviceQuery(network, rs.self.Device, rs.self.State().Certificate, account, auth, now)
		if err == nil {
			state, err = session.Call[protocol.DeviceState](ctx, home, protocol.DeviceStateQuery, query)
		}
	}
	if err != nil {
		return err
	}
	err = protocol.First(protocol.Require(state.Account == account, "it is another account's"), state.Verify(network))
	if err == nil && !auth.Invite.IsZero() {
		err = auth.Invite.Verify(network, state.Current(network, now), now)
	}
	if err != nil {
		return session.InvalidAnswer(protocol.DeviceStateQuery, err)
	}
	return rs.edit(account, func(tx *profile.Tx, p Person, c *credentials) error {
		if err := state.Follows(c.Devices); err != nil {
			return session.InvalidAnswer(protocol.DeviceStateQuery, err)
		}
		rs.book.takeDevices(tx, p, c, state)
		return nil
	})
}

// introduce has the home relay pin a person's, and keeps the card that it answers with.
func (rs *Resolver) introduce(ctx context.Context, account protocol.AccountID, c credentials) error {
	home := rs.self.State().Home.ID
	params, relay := c.introduction(account, rs.self.Now())
	if relay == "" {
		return nil
	}
	result, err := rs.self.Introduce(ctx, params)
	// The embedded relay can dial whatever this client can.
	if protocol.ReasonOf(err) == protocol.ReasonDenied && protocol.CodeOf(err).Temporary() && params.Relay != nil && !rs.self.State().Home.Embedded &&
		rs.callBack(ctx, *params.Relay) == nil {
		result, err = rs.self.Introduce(ctx, params)
	}
	pinned := protocol.CodeOf(err) == protocol.TemporarilyUnavailable && !params.Card.IsZero()
	if err != nil && !pinned {
		return err
	}
	return errors.Join(err, rs.edit(account, func(_ *profile.Tx, _ Person, c *credentials) error {
		card := protocol.Card{Route: result.Route, Descriptor: result.Descriptor}
		if !card.IsZero() && card.Verify(rs.self.Network, account, rs.self.Now()) == nil {
			c.takeCard(card)
			c.Relay = nil
		}
		if _, latest := c.introduction(account, rs.self.Now()); latest == relay {
			c.IntroducedAt = home
		}
		return nil
	}))
}

// callBack has the relay in an invite, which the home relay may not dial, dial that instead.
func (rs *Resolver) callBack(ctx context.Context, relay protocol.RelayHint) error {
	conn, err := rs.self.Dialer.Connect(ctx, session.TargetOf(relay))
	if err != nil {
		return err
	}
	defer conn.Close()
	return rs.self.CallBack(ctx, conn)
}

// Introduce has the home relay pin the one where a contact was last known to live, unless it has.
func (rs *Resolver) Introduce(ctx context.Context, account protocol.AccountID) error {
	p, c, err := rs.load(account)
	if err != nil || !p.Relation.granted() || c.IntroducedAt == rs.self.State().Home.ID {
		return err
	}
	return rs.introduce(ctx, account, c)
}

// IntroduceNext has the home relay pin the one that a contact said they were going to, once.
func (rs *Resolver) IntroduceNext(ctx context.Context, account protocol.AccountID) error {
	_, c, err := rs.load(account)
	if err != nil || c.Next == nil {
		return err
	}
	if _, err := rs.self.Introduce(ctx, protocol.IntroduceParams{Relay: c.Next, Account: account}); err != nil {
		return err
	}
	return rs.edit(account, func(_ *profile.Tx, _ Person, c *credentials) error {
		c.Next = nil
		return nil
	})
}

// IntroduceAll introduces the relays of all contacts that the home relay has not pinned yet. One that
// cannot be reached is no failure: the home relay keeps trying.
func (rs *Resolver) IntroduceAll(ctx context.Context) error {
	list, err := profile.Read(rs.self.Store, All)
	if err != nil {
		return err
	}
	var workers errgroup.Group
	workers.SetLimit(8)
	for _, p := range list {
		workers.Go(func() error {
			if err := rs.Introduce(ctx, p.Account); protocol.CodeOf(err) == "" || protocol.CodeOf(err) == protocol.RateLimited {
				return err
			}
			return nil
		})
	}
	return workers.Wait()
}

// Home is a relay that contacts live on, and one of those contacts.
type Home struct {
	protocol.RelayHint
	Contact protocol.AccountID
}

// Relays returns the relays that contacts live on.
func Relays(tx *profile.Tx) map[protocol.RelayID]Home {
	relays := map[protocol.RelayID]Home{}
	for _, p := range All(tx) {
		switch c := credentialsOf(tx, p.Account); {
		case !p.MayWrite():
		case !c.Card.IsZero():
			relays[c.Card.Descriptor.RelayID] = Home{c.Card.Descriptor.Hint(), p.Account}
		case c.Relay != nil:
			relays[c.Relay.Key.RelayID()] = Home{*c.Relay, p.Account}
		}
	}
	return relays
}
