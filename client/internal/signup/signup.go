// Package signup chooses the network and the relay for an account that is about to be made or recovered.
package signup

import (
	"cmp"
	"context"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/connect"
	"github.com/godwit-im/godwit/client/internal/ownrelay"
	"github.com/godwit-im/godwit/client/internal/reach"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
)

// Setup is what the user has asked for.
type Setup struct {
	connect.Config
	// Link is a relay link, a contact or group invite, or empty. Network may be empty too.
	Link, Network string
	// CanEmbed is set if this program can run the embedded relay.
	CanEmbed bool
}

// Found is what has come of looking for a home.
type Found struct {
	// Invited is set if the link is a contact invite.
	Invited bool
	// Admitted, unless it is nil, is the account's session at that relay. The caller closes it.
	Admitted *session.Conn
}

// FindHome settles the network, and finds a relay that admits the account.
func FindHome(ctx context.Context, setup Setup, seed *account.Seed) (found Found, err error) {
	if setup.Network != "" {
		seed.Network, err = protocol.NetworkByName(setup.Network)
		if err != nil {
			return found, fault.New(fault.BadInput, "%s", session.Explain(err))
		}
	}
	var candidates []account.Destination
	var linked protocol.Network
	switch kind, _ := link.KindOf(setup.Link); {
	case kind == link.KindInvite:
		invite, err := link.ParseInvite(setup.Link, seed.Network)
		if err == nil {
			err = link.CheckExpiry(invite.Invite.ExpiresAt, setup.Now())
		}
		if err != nil {
			return found, err
		}
		found.Invited, linked = true, invite.Relay.Network
		if invite.Relay.Endpoint != "" && !notWorthAsking(invite.Relay, setup) {
			candidates = append(candidates, account.DestinationOf(invite.Relay))
		}
	case kind == link.KindGroup && !seed.Recover:
		invite, err := link.ParseGroup(setup.Link, seed.Network)
		if err == nil {
			err = link.CheckExpiry(invite.Invite.ExpiresAt, setup.Now())
		}
		if err == nil && invite.Invite.Invitee != "" && invite.Invite.Invitee != invite.Relay.Network.Account(seed.Key.Public().ScriptHash()) {
			err = fault.New(fault.Refused, "this invite is for another account").Try("ask for a new invite")
		}
		if err != nil {
			return found, err
		}
		linked = invite.Relay.Network
		if home, ok := invite.Home(); ok {
			candidates = append(candidates, account.DestinationOf(home))
		}
	case !protocol.Blank(setup.Link) && setup.Link != ownrelay.Name:
		to, network, err := account.ParseDestination(setup.Link, seed.Network)
		if err != nil {
			return found, err
		}
		candidates, linked = append(candidates, to), network
	}
	seed.Network, err = protocol.ParseNetwork(string(cmp.Or(seed.Network, linked, protocol.OpenNetwork)))
	if err != nil {
		return found, fault.New(fault.BadLink, "this invite is for a network that Godwit does not know").Try("name its network")
	}
	dialer, err := connect.NewDialer(seed.Network, seed.NeoRPC, setup.Config, nil)
	if err != nil {
		return found, err
	}
	defer connect.Close(dialer)
	dialer.Way.SetTorAlone(seed.Reach == reach.Onion)
	if err := connect.NeedsTor(dialer.Way, setup.Link, account.Home{}); err != nil {
		return found, err
	}
	anywhere := found.Invited || len(candidates) == 0
	if anywhere && dialer.Registry != nil {
		listed, err := dialer.Registry.List(ctx)
		if err != nil {
			return found, err
		}
		for _, target := range listed {
			candidates = append(candidates, account.Destination{Home: account.Home{Target: target}})
		}
	}
	err = fault.New(fault.NotAllowed, "there is no relay to put the account on").Try("give a relay link")
	for _, to := range candidates {
		seed.To = to
		found.Admitted, err = tryHome(ctx, dialer, seed, found.Invited)
		// The dialer's tor stops with it, and over HTTPS a later call might start that again.
		if err == nil && (dialer.Way.Tor.State().Started || !found.Admitted.Pushes()) {
			found.Admitted.Close()
			found.Admitted = nil
		}
		if err == nil || ctx.Err() != nil {
			return found, err
		}
	}
	if anywhere && dialer.Registry == nil && setup.CanEmbed && fault.CodeOf(err) != fault.WrongClock {
		seed.To = account.Destination{Home: account.Home{Embedded: true}}
		return found, nil
	}
	return found, err
}

// notWorthAsking reports whether an invite's relay is all but sure to turn a newcomer away, after the
// long wait for Tor: it is at somebody's home, and the invite has no token.
func notWorthAsking(relay link.Relay, setup Setup) bool {
	return len(relay.Token) == 0 && addrguard.Onion.Any(relay.Endpoints()) && setup.CanEmbed
}

// tryHome has the seed's relay agree to take the account, and fills in what that says of itself.
func tryHome(ctx context.Context, dialer *session.Dialer, seed *account.Seed, invited bool) (*session.Conn, error) {
	to := &seed.To
	conn, err := dialer.ConnectAs(ctx, seed.Network.Account(seed.Key.Public().ScriptHash()), to.Target)
	if err != nil {
		return nil, err
	}
	if invited && conn.Info.Embedded && len(to.Token) == 0 {
		err = fault.New(fault.Refused, "the inviter's relay runs only while their Godwit does")
	} else {
		to.Target, to.Name = conn.Target(), conn.Info.Name
		err = account.Admit(ctx, conn, seed.Key, to.Token)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}
