package homes

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// lostAfter is how long the home relay may be out of reach before others are asked where it is.
const lostAfter = 5 * time.Second

// followLostHome finds a home relay that has come back at another address.
func (f *Follower) followLostHome(ctx context.Context) {
	lost := func() (bool, error) {
		home := f.State().Home
		code := fault.CodeOf(f.Pool.State(home.ID).Err)
		return !home.Embedded && (code == fault.Unreachable || code == fault.BadRelay), nil
	}
	for f.Dialer.Registry == nil && f.Pool.Changed.Until(ctx, lost) == nil {
		for wait := lostAfter; wake.Sleep(ctx, wait, nil); wait = min(2*wait, routePoll) {
			if still, _ := lost(); !still || f.askForHome(ctx) {
				break
			}
		}
		if ctx.Err() != nil {
			return
		}
	}
}

// askForHome asks the hosts of the account's chats, and its contacts' relays, where the home relay
// is: it connects to them from wherever that is. It reports whether one knew of another address.
func (f *Follower) askForHome(ctx context.Context) bool {
	home := f.State().Home
	others, _ := profile.Read(f.Store, func(tx *profile.Tx) map[protocol.RelayID]session.Target {
		others := map[protocol.RelayID]session.Target{}
		for id, theirs := range contacts.Relays(tx) {
			others[id] = session.TargetOf(theirs.RelayHint)
		}
		for _, host := range f.hosts(tx) {
			others[host.ID] = host
		}
		delete(others, home.ID)
		return others
	})
	asked := slices.Collect(maps.Values(others)) // in another order each time
	for _, other := range asked[:min(len(asked), maxAsked)] {
		d, err := f.homeKnownAt(ctx, other)
		if err == nil && d.RelayID == home.ID && d.Verify(f.Network, f.Now()) == nil && f.Learn(d) == nil && !f.State().Home.Equal(home.Target) {
			f.Pool.Reset(home.ID)
			return true
		}
	}
	return false
}

func (f *Follower) homeKnownAt(ctx context.Context, other session.Target) (d protocol.Descriptor, _ error) {
	conn, err := f.Dialer.Connect(ctx, other)
	if err != nil {
		return d, err
	}
	defer conn.Close()
	if err := conn.SignInDevice(ctx, f.Device, f.State().Certificate); err != nil {
		return d, err
	}
	return session.Call[protocol.Descriptor](ctx, conn, protocol.RelayHome, protocol.None{})
}
