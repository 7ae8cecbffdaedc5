package ownrelay

import (
	"context"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/reach"
	"github.com/godwit-im/godwit/client/internal/way"
	"github.com/godwit-im/godwit/internal/embedding"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/internal/tor"
	"github.com/godwit-im/godwit/storage/profile"
)

// settleTimeout is how long a link waits for the router.
const settleTimeout = 15 * time.Second

// SetReach stores how far the embedded relay is to be reached, and puts that into effect.
func (o *Relay) SetReach(choice reach.Choice) error {
	s := o.State()
	if s.Home.ID != "" && s.EmbeddedID == "" && s.Chosen() != reach.Onion {
		return fault.New(fault.NotAllowed, "the account does not live on the embedded relay").Try("how far its relay reaches is up to that relay's operator")
	}
	if choice == reach.Onion {
		if err := way.TorMissing(); err != nil {
			return err
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.State().Chosen() != choice {
		if err := o.Update(func(s *account.State) { s.Choose(choice) }); err != nil {
			return err
		}
	}
	defer o.Pool.Retry()
	o.Dialer.Way.SetTorAlone(choice == reach.Onion)
	k := o.running.Load()
	if k == nil {
		return nil
	}
	if err := k.Set(choice, tor.Key(o.State().OnionKey)); err != nil {
		return err
	}
	return o.noteAddresses()
}

// Reach returns how far the embedded relay can be reached. ok is false if it is not running.
func (o *Relay) Reach() (state reach.State, ok bool) {
	if k := o.running.Load(); k != nil {
		return k.State(), true
	}
	return state, false
}

// AwaitAddresses starts the embedded relay if the account lives there, and waits until its addresses are
// known. It comes before a link is made.
func (o *Relay) AwaitAddresses(ctx context.Context) error {
	if _, running := o.Reach(); !running && !o.State().Home.Embedded {
		return nil
	}
	k, err := o.ensureRunning(o.State().Home.Embedded)
	if err != nil {
		return err
	}
	timed, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	if o.ReachChanged.Until(timed, func() (bool, error) { return k.State().Settled, nil }) != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return o.noteAddresses()
}

// noteAddresses stores the embedded relay's descriptor if its addresses have changed, as cards and
// links are made from that.
func (o *Relay) noteAddresses() error {
	stale := func(tx *profile.Tx) bool {
		d := o.Descriptor()
		known, ok := account.KnownRelay(tx, d.RelayID)
		home := o.State().Home
		return ok && (!slices.Equal(known.Descriptor.Endpoints, d.Endpoints) || home.ID == d.RelayID && !home.Hint().Equal(d.Hint()))
	}
	if changed, err := profile.Read(o.Store, stale); !changed {
		return err
	}
	return o.Store.Update(func(tx *profile.Tx) error {
		d := o.Descriptor()
		if known, ok := account.KnownRelay(tx, d.RelayID); ok {
			o.UpdateRelay(tx, d, known.Name)
		}
		return nil
	})
}

// Run keeps the stored addresses up to date until ctx ends.
func (o *Relay) Run(ctx context.Context) {
	_ = o.ReachChanged.Until(ctx, func() (bool, error) {
		if err := o.noteAddresses(); err != nil {
			o.Log.Error("the embedded relay's addresses could not be stored", "error", err)
		}
		return false, nil
	})
}

// Alone reports whether the account lives on the embedded relay, and that has failed to reach every
// relay that it deals with.
func (o *Relay) Alone() (alone bool) {
	o.use(func(r embedding.Relay) {
		peers := r.Peers()
		alone = o.State().Home.Embedded && len(peers) > 0 && !slices.ContainsFunc(peers, func(p embedding.Peer) bool { return p.Err == nil })
	})
	return alone
}

// NetworkChanged has the relay's addresses found again. moved is set if the computer is on another network.
func (o *Relay) NetworkChanged(moved bool) {
	if k := o.running.Load(); k != nil {
		k.NetworkChanged(moved)
	}
}

// Redial ends the back-off of the relay's connections, if it is running.
func (o *Relay) Redial() { o.use(embedding.Relay.Redial) }
