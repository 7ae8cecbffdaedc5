package engine

import (
	"context"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/fault"
	"github.com/godwit-im/godwit/client/internal/reach"
	"github.com/godwit-im/godwit/client/internal/way"
	"github.com/godwit-im/godwit/internal/tor"
	"github.com/godwit-im/godwit/storage/profile"
)

// settleTimeout is how long a link waits for the router.
const settleTimeout = 15 * time.Second

// SetReach stores how far the embedded relay is to be reached, and puts that into effect.
func (e *Engine) SetReach(choice reach.Choice) error {
	s := e.Standing()
	if s.Home.ID != "" && s.EmbeddedID == "" && s.Chosen() != reach.Onion {
		return fault.New(fault.NotAllowed, "the account does not live on the embedded relay").Try("how far its relay reaches is up to that relay's operator")
	}
	if choice == reach.Onion {
		if err := way.TorMissing(); err != nil {
			return err
		}
	}
	e.embedded.mu.Lock()
	defer e.embedded.mu.Unlock()
	if e.Standing().Chosen() != choice {
		if err := e.Update(func(s *account.Standing) { s.Choose(choice) }); err != nil {
			return err
		}
	}
	defer e.Pool.Retry()
	e.Dialer.Way.SetTorAlone(choice == reach.Onion)
	k := e.embedded.running.Load()
	if k == nil {
		return nil
	}
	if err := k.Set(choice, tor.Key(e.Standing().OnionKey)); err != nil {
		return err
	}
	return e.noteAddresses()
}

// Reach returns how far the embedded relay can be reached. ok is false if it is not running.
func (e *Engine) Reach() (state reach.State, ok bool) {
	if k := e.embedded.running.Load(); k != nil {
		return k.State(), true
	}
	return state, false
}

// Settle starts the embedded relay if the account lives there, and waits until its addresses are
// known. It comes before a link is made.
func (e *Engine) Settle(ctx context.Context) error {
	if _, running := e.Reach(); !running && !e.Standing().Home.Embedded {
		return nil
	}
	k, err := e.startEmbedded()
	if err != nil {
		return err
	}
	timed, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	if e.ReachChanged.Until(timed, func() (bool, error) { return k.State().Settled, nil }) != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return e.noteAddresses()
}

// noteAddresses stores the embedded relay's descriptor if its addresses have changed, as cards and
// links are made from that.
func (e *Engine) noteAddresses() error {
	stale := func(tx *profile.Tx) bool {
		d := e.embedded.descriptor()
		known, ok := account.KnownRelay(tx, d.RelayID)
		home := e.Standing().Home
		return ok && (!slices.Equal(known.Descriptor.Endpoints, d.Endpoints) || home.ID == d.RelayID && !home.Hint().Equal(d.Hint()))
	}
	if changed, err := profile.Read(e.Store, stale); !changed {
		return err
	}
	return e.Store.Update(func(tx *profile.Tx) error {
		d := e.embedded.descriptor()
		if known, ok := account.KnownRelay(tx, d.RelayID); ok {
			e.Saw(tx, d, known.Name)
		}
		return nil
	})
}

func (e *Engine) followReach(ctx context.Context) {
	_ = e.ReachChanged.Until(ctx, func() (bool, error) {
		if err := e.noteAddresses(); err != nil {
			e.Log.Error("the embedded relay's addresses could not be stored", "error", err)
		}
		return false, nil
	})
}

// followNetwork tries everything again as soon as the computer is on another network.
func (e *Engine) followNetwork(ctx context.Context) {
	e.Dialer.Way.Watch(ctx, func(moved bool) {
		if k := e.embedded.running.Load(); k != nil {
			k.NetworkChanged(moved)
		}
		e.Retry()
		e.peersChanged.Fire()
	})
}
