package contacts

import (
	"cmp"
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/godwit-im/godwit/client/internal/fault"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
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

// Recipient is what it takes to seal a message to a person.
type Recipient struct {
	Devices       protocol.Devices
	Authorization protocol.Authorization
}

// Recipient gets ready to write to a person. A consent may use their invite; anything else waits
// until they are a contact. An error for which [session.Lasting] holds will not go away.
func (b *Book) Recipient(ctx context.Context, account protocol.AccountID, e outbox.Entry) (Recipient, error) {
	p, c, err := b.load(account)
	if err := cmp.Or(err, p.Admits(e)); err != nil {
		return Recipient{}, err
	}
	consent := hasType(e.Content, protocol.TypeConsent)
	home, err := b.self.HomeConn(ctx)
	if err != nil {
		return Recipient{}, err
	}
	if err := b.liftFirst(ctx, home, account); err != nil {
		return Recipient{}, fault.New(fault.Unfinished, "your relay has yet to hear that you unblocked %s: %s", p.Name(), session.Explain(err))
	}
	now := b.self.Now()
	auth := protocol.Authorization{Grant: c.GrantFrom}
	if consent && !c.Invite.IsZero() && (c.GrantFrom.IsZero() || c.Invite.ExpiresAt > now.Unix() && c.grantDiedWith(c.Invite)) {
		auth = protocol.Authorization{Invite: c.Invite}
	}
	if c.IntroducedAt != home.Descriptor.RelayID {
		// A relay that is always on keeps trying by itself, so known devices are enough to go on.
		if err := b.introduce(ctx, account, c); err != nil && c.Devices.IsZero() {
			return Recipient{}, b.explain(p, err)
		}
	}
	if err := b.freshen(ctx, p, c, auth); err != nil {
		return Recipient{}, b.explain(p, err)
	}
	// The embedded relay stops with this process, so it is given only what it can pass on now.
	if home.Info.Embedded && home.Descriptor.Has(protocol.CapIntroduce) {
		if _, err := session.Call[protocol.None](ctx, home, protocol.AccountReach, protocol.AccountParams{Account: account}); err != nil {
			return Recipient{}, b.explain(p, err)
		}
	}
	if _, c, err = b.load(account); err != nil {
		return Recipient{}, err
	}
	devices := c.Devices.Current(b.self.Network, now)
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
	case hasType(e.Content, protocol.TypeConsent), e.Quiet && p.Relation == Active:
	case p.waiting():
		return fault.New(fault.Unfinished, "waiting for %s to accept", p.Name())
	case p.Ended:
		return lasting(notTheirContact(p))
	}
	return nil
}

// explain puts a failure to reach a person into words.
func (b *Book) explain(p Person, err error) error {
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
	why, err := profile.Read(b.self.Store, func(tx *profile.Tx) Why { return b.Why(tx, p.Account) })
	return cmp.Or[error](err, fault.New(fault.Unreachable, "%s; %s", why.Of(p.Name()), why.Hint))
}

func (b *Book) load(account protocol.AccountID) (p Person, c credentials, err error) {
	err = b.self.Store.View(func(tx *profile.Tx) error {
		p = Get(tx, account)
		c, _ = p.reach(tx)
		return nil
	})
	return p, c, err
}

// edit changes a person's credentials, unless they have been forgotten meanwhile.
func (b *Book) edit(account protocol.AccountID, edit func(*profile.Tx, Person, *credentials) error) error {
	return b.self.Store.Update(func(tx *profile.Tx) error {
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

// freshen reads a person's devices again if they are unknown, doubted or old.
func (b *Book) freshen(ctx context.Context, p Person, c credentials, auth protocol.Authorization) error {
	now := b.self.Now()
	doubted := !c.RefusedAt.Before(c.CheckedAt)
	switch {
	case doubted || len(c.Devices.Current(b.self.Network, now)) == 0 || !auth.Invite.IsZero():
		if err := b.refreshDevices(ctx, p.Account, auth); err != nil {
			return err
		}
		if _, c, _ = b.load(p.Account); now.Sub(c.RefusedAt) < refusalPause {
			return fault.New(fault.Unfinished, "%s's relay does not know their devices", p.Name())
		}
	case c.Hinted > c.Devices.Revision || now.Sub(c.CheckedAt) > devicesFresh:
		timed, cancel := context.WithTimeout(ctx, quickLookup)
		defer cancel()
		if b.refreshDevices(timed, p.Account, auth) != nil { // the known devices will do, and will not be asked for again at once
			return b.edit(p.Account, func(_ *profile.Tx, _ Person, c *credentials) error {
				c.CheckedAt = now.Add(time.Minute - devicesFresh)
				return nil
			})
		}
	}
	return nil
}

// Doubt records that a person's relay refused what was sealed to them, so that their devices are read again.
func (b *Book) Doubt(tx *profile.Tx, account protocol.AccountID) {
	p := Get(tx, account)
	if c, ok := p.reach(tx); ok {
		c.RefusedAt = b.self.Now()
		p.saveReach(tx, c)
	}
}

func (b *Book) refreshDevices(ctx context.Context, account protocol.AccountID, auth protocol.Authorization) error {
	home, err := b.self.HomeConn(ctx)
	if err != nil {
		return err
	}
	network, now := b.self.Network, b.self.Now()
	var state protocol.DeviceState
	if auth.IsZero() {
		state, err = session.Call[protocol.DeviceState](ctx, home, protocol.DeviceStateResolve, protocol.AccountParams{Account: account})
	} else {
		var query protocol.DeviceQuery
		if query, err = protocol.NewDeviceQuery(network, b.self.Device, b.self.Standing().Certificate, account, auth, now); err == nil {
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
		return session.Lied(protocol.DeviceStateQuery, err)
	}
	return b.edit(account, func(tx *profile.Tx, p Person, c *credentials) error {
		if err := state.Follows(c.Devices); err != nil {
			return session.Lied(protocol.DeviceStateQuery, err)
		}
		b.takeDevices(tx, p, c, state)
		return nil
	})
}

// introduce has the home relay pin a person's, and keeps the card that it answers with.
func (b *Book) introduce(ctx context.Context, account protocol.AccountID, c credentials) error {
	home := b.self.Standing().Home.ID
	params, relay := c.introduction(account, b.self.Now())
	if relay == "" {
		return nil
	}
	result, err := b.self.Introduce(ctx, params)
	// The embedded relay can dial whatever this client can.
	if protocol.ReasonOf(err) == protocol.ReasonDenied && protocol.CodeOf(err).Temporary() && params.Relay != nil && !b.self.Standing().Home.Embedded &&
		b.callBack(ctx, *params.Relay) == nil {
		result, err = b.self.Introduce(ctx, params)
	}
	pinned := protocol.CodeOf(err) == protocol.TemporarilyUnavailable && !params.Card.IsZero()
	if err != nil && !pinned {
		return err
	}
	return errors.Join(err, b.edit(account, func(_ *profile.Tx, _ Person, c *credentials) error {
		card := protocol.Card{Route: result.Route, Descriptor: result.Descriptor}
		if !card.IsZero() && card.Verify(b.self.Network, account, b.self.Now()) == nil {
			c.takeCard(card)
			c.Relay = nil
		}
		if _, latest := c.introduction(account, b.self.Now()); latest == relay {
			c.IntroducedAt = home
		}
		return nil
	}))
}

// callBack has the relay in an invite, which the home relay may not dial, dial that instead.
func (b *Book) callBack(ctx context.Context, relay protocol.RelayHint) error {
	conn, err := b.self.Dialer.Connect(ctx, session.TargetOf(relay))
	if err != nil {
		return err
	}
	defer conn.Close()
	return b.self.CallBack(ctx, conn)
}

// Introduce has the home relay pin the one where a contact was last known to live, unless it has.
func (b *Book) Introduce(ctx context.Context, account protocol.AccountID) error {
	p, c, err := b.load(account)
	if err != nil || !p.Relation.granted() || c.IntroducedAt == b.self.Standing().Home.ID {
		return err
	}
	return b.introduce(ctx, account, c)
}

// IntroduceNext has the home relay pin the one that a contact said they were going to, once.
func (b *Book) IntroduceNext(ctx context.Context, account protocol.AccountID) error {
	_, c, err := b.load(account)
	if err != nil || c.Next == nil {
		return err
	}
	if _, err := b.self.Introduce(ctx, protocol.IntroduceParams{Relay: c.Next, Account: account}); err != nil {
		return err
	}
	return b.edit(account, func(_ *profile.Tx, _ Person, c *credentials) error {
		c.Next = nil
		return nil
	})
}

// IntroduceAll introduces the relays of all contacts that the home relay has not pinned yet. One that
// cannot be reached is no failure: the home relay keeps trying.
func (b *Book) IntroduceAll(ctx context.Context) error {
	_ = b.settleList(ctx) // so that a recovery ends with its contacts; the upkeep tries again
	list, err := profile.Read(b.self.Store, All)
	if err != nil {
		return err
	}
	var workers errgroup.Group
	workers.SetLimit(8)
	for _, p := range list {
		workers.Go(func() error {
			if err := b.Introduce(ctx, p.Account); protocol.CodeOf(err) == "" || protocol.CodeOf(err) == protocol.RateLimited {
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
