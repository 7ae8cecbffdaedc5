package engine

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/fault"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// introduceTimeout bounds the wait for the home relay before signing in elsewhere.
const introduceTimeout = 10 * time.Second

// connector is the engine as the pool's [session.Owner].
type connector struct{ *Engine }

func (c connector) Prepare(ctx context.Context, target session.Target) (session.Target, []string, error) {
	to, err := c.Locate(account.Destination{Home: account.Home{Target: target}})
	if err != nil {
		return target, nil, err
	}
	known, err := profile.Read(c.Store, func(tx *profile.Tx) account.Known {
		known, _ := account.KnownRelay(tx, to.ID)
		return known
	})
	if target = to.Target; target.Endpoint == "" && !known.Descriptor.IsZero() {
		target = session.TargetOf(known.Descriptor.Hint())
	}
	// Any other relay must ask the home relay about this device before it lets it sign in. If the
	// two cannot be introduced now, they may know each other already.
	if target.ID != c.Standing().Home.ID && target.Endpoint != "" {
		timed, cancel := context.WithTimeout(ctx, introduceTimeout)
		defer cancel()
		_, _ = c.Introduce(timed, protocol.IntroduceParams{Relay: new(target.Hint())})
	}
	return target, known.Descriptor.HTTPS(), err
}

func (c connector) SignIn(ctx context.Context, conn *session.Conn) error {
	cert := c.Standing().Certificate
	if cert.IsZero() {
		return account.ErrNotEstablished
	}
	err := conn.SignInDevice(ctx, c.Device, cert)
	unknown, s := protocol.CodeOf(err) == protocol.DeviceUnknown, c.Standing()
	// An expired certificate is refused alike, and a device with the account key renews its own.
	if removed := unknown && cert.ValidAt(c.Now()); conn.Descriptor.RelayID == s.Home.ID && (err == nil || unknown) && removed != s.Removed {
		_ = c.Update(func(s *account.Standing) { s.Removed = removed }) // or the next try stores it
	}
	if unknown && c.Standing().Removed {
		return fault.New(fault.Refused, "this device is no longer one of the account's: it was removed, or the account was recovered on another").
			Try("what it holds can still be read; to go on here, link it again in a new profile")
	}
	return err
}

// pushedResult is a delivery result, and the relay that announced it.
type pushedResult struct {
	relay  protocol.RelayID
	result protocol.DeliveryChanged
}

func (c connector) Connected(conn *session.Conn) {
	conn.On(protocol.NotifyDelivery, func(params protocol.Doc) {
		pushed := pushedResult{relay: conn.Descriptor.RelayID}
		if protocol.Decode(params, &pushed.result) == nil {
			select {
			case c.results <- pushed:
			default: // the outbox asks for what it has missed
			}
		}
	})
	if err := c.Store.Update(func(tx *profile.Tx) error {
		account.Remember(tx, conn)
		c.Outbox.ClockChecked(tx)
		if home := c.Standing().Home; home.ID == conn.Descriptor.RelayID && (home.Target != conn.Target() || home.Name != conn.Info.Name) {
			c.Edit(tx, func(s *account.Standing) {
				if s.Home.ID == home.ID {
					s.Home.Target, s.Home.Name = conn.Target(), conn.Info.Name
				}
			})
		}
		return nil
	}); err != nil {
		c.Log.Error("a relay's descriptor could not be stored", "error", err)
	}
	c.Outbox.Wake()
}

// applyResults stores pushed results, all that are waiting in one commit.
func (e *Engine) applyResults(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case first := <-e.results:
			overflowed := len(e.results) >= cap(e.results)-1
			err := e.Store.Update(func(tx *profile.Tx) error {
				e.direct.Announced(tx, first.relay, first.result)
				for range len(e.results) {
					next := <-e.results
					e.direct.Announced(tx, next.relay, next.result)
				}
				return nil
			})
			if err != nil || overflowed {
				e.Outbox.Wake()
			}
		}
	}
}
