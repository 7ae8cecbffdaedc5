package homes

import (
	"context"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/synced"
	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// destination is the relay that the account last set out for. A route gives no private address.
const destination = synced.Kind[protocol.RelayHint]("destination")

// formerHomes tells a device that was away of a relay which the account came to and left meanwhile.
const formerHomes = synced.Kind[formerHome]("former_home") // relay

type formerHome struct {
	Relay protocol.RelayHint `json:"relay"`
	Until int64              `json:"until"`
}

func (d environment) Leaving(ctx context.Context, to account.Home) {
	if own := d.own.Descriptor(); own.RelayID == to.ID {
		to.Target = session.TargetOf(own.Hint())
	}
	if to.Endpoint == "" {
		return
	}
	if to.Embedded || addrguard.Widest(to.Endpoints()) < addrguard.Onion {
		_ = d.Store.Update(func(tx *profile.Tx) error { // it is only for a contact who moves too
			d.people.Book.AnnounceNext(tx, to.Hint())
			return nil
		})
		defer func() { _ = d.Outbox.Flush(ctx) }()
	}
	if !d.HasOtherDevices() {
		return
	}
	_ = d.exchangeKeyPackages(ctx) // or those kept earlier go along
	// Without the note they still find a public relay, and can be given the link of any other.
	_ = d.Store.Update(func(tx *profile.Tx) error {
		destination.Put(tx, d.values, "", to.Hint())
		return nil
	})
	_ = d.Committed.Until(ctx, func() (bool, error) {
		return profile.Read(d.Store, func(tx *profile.Tx) bool { return len(outbox.Unsent(tx, string(d.Account))) == 0 })
	})
}

func (d environment) Left(tx *profile.Tx, former account.Former) {
	if d.HasOtherDevices() && former.Endpoint != "" {
		formerHomes.Put(tx, d.values, string(former.ID), formerHome{former.Hint(), former.Until.Unix()})
	}
}

func (f *Follower) onFormerHome(tx *profile.Tx, _ string, left formerHome) bool {
	former := account.Former{Home: account.Home{Target: session.TargetOf(left.Relay)}, Until: time.Unix(left.Until, 0)}
	if f.First() || former.Until.Before(f.Now()) {
		return true
	}
	f.Edit(tx, func(s *account.State) {
		if i := slices.IndexFunc(s.Former, func(other account.Former) bool { return other.ID == former.ID }); i >= 0 {
			former.Home = s.Former[i].Home
		}
		if s.Home.ID != former.ID { // which becomes a former one when this device follows
			s.Leave(former)
		}
	})
	return true
}
