package client

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

var (
	relaysOp      = define("relays", (*owner).relays)
	inspectOp     = define("relay.inspect", (*owner).inspect)
	moveOp        = defineDo("move", (*owner).move)
	waitMoveOp    = defineDo("move.wait", func(o *owner, ctx context.Context, _ none) error { return o.AwaitArrival(ctx) })
	resumeMoveOp  = defineDo("move.resume", func(o *owner, _ context.Context, _ none) error { return o.Machine.Resume() })
	abandonMoveOp = defineDo("move.abandon", func(o *owner, _ context.Context, _ none) error { return o.Machine.Abandon() })
)

func (o *owner) relayOf(home account.Home) Relay {
	relay := Relay{ID: string(home.ID), Name: home.Name, Endpoint: home.Endpoint, Reach: reachOf(home.Hint()), Embedded: home.Embedded}
	switch {
	case home.Embedded:
		relay.Link, relay.Name = Embedded, "Your own relay"
	case home.Key == protocol.PublicKey{}:
		relay.Link = relay.ID
	default:
		relay.Link = link.Relay{Network: o.Network, RelayHint: home.Hint()}.String()
	}
	if relay.Name == "" {
		relay.Name, _, _ = strings.Cut(strings.TrimPrefix(home.Endpoint, "https://"), "/")
	}
	return relay
}

func (o *owner) moveOf(plan account.Plan) *Move {
	move := &Move{To: o.relayOf(plan.To), Problem: plan.Problem, Stopped: plan.Stopped, StartedAt: plan.StartedAt}
	steps := plan.Goal.Steps()
	for _, step := range steps {
		move.Steps = append(move.Steps, step.Describe())
	}
	move.Current = slices.Index(append(steps, account.Done), plan.Step)
	return move
}

func destinationOf(l link.Relay) account.Destination {
	return account.Destination{Home: account.Home{Target: session.TargetOf(l.RelayHint)}, Token: l.Token}
}

// parseDestination reads a relay link, or a relay ID, which a registry or an earlier visit resolves.
// network may be empty, and the link's is returned.
func parseDestination(text string, network protocol.Network) (account.Destination, protocol.Network, error) {
	var to account.Destination
	if to.ID.UnmarshalText([]byte(strings.ToLower(strings.TrimSpace(text)))) == nil {
		return to, network, nil
	}
	l, err := link.ParseRelay(text, network)
	return destinationOf(l), l.Network, err
}

// destination reads whatever names a relay to live on or to host a chat, and locates that relay.
func (o *owner) destination(text string) (to account.Destination, err error) {
	if to.Embedded = strings.EqualFold(strings.TrimSpace(text), Embedded); !to.Embedded {
		if to, _, err = parseDestination(text, o.Network); err != nil {
			return to, err
		}
	}
	return o.Locate(to)
}

func (o *owner) relays(ctx context.Context, _ none) ([]Relay, error) {
	s := o.Standing()
	var homes []account.Home
	for _, former := range slices.Backward(s.Former) {
		homes = append(homes, former.Home)
	}
	err := o.Store.View(func(tx *profile.Tx) error {
		var theirs []account.Home
		for id, home := range contacts.Relays(tx) {
			known, _ := account.KnownRelay(tx, id)
			theirs = append(theirs, account.Home{Target: session.TargetOf(home.RelayHint), Name: known.Name})
		}
		slices.SortFunc(theirs, func(a, b account.Home) int { return cmp.Compare(a.Endpoint, b.Endpoint) })
		homes = append(homes, theirs...)
		return nil
	})
	if o.CanEmbed() {
		homes = append(homes, account.Home{Target: session.Target{ID: s.EmbeddedID}, Embedded: true})
	}
	if o.Dialer.Registry != nil {
		listed, _ := o.Dialer.Registry.List(ctx) // without the registry, the others are still worth showing
		for _, target := range listed {
			homes = append(homes, account.Home{Target: target})
		}
	}
	var list []Relay
	seen := map[protocol.RelayID]bool{s.Home.ID: true}
	for _, home := range homes {
		if !seen[home.ID] {
			seen[home.ID], list = true, append(list, o.relayOf(home))
		}
	}
	return list, err
}

func (o *owner) inspect(ctx context.Context, text string) (Relay, error) {
	to, err := o.destination(text)
	if err != nil {
		return Relay{}, err
	}
	conn, err := o.Machine.Inspect(ctx, to)
	if err != nil {
		return Relay{}, err
	}
	defer conn.Close()
	relay := o.relayOf(account.Home{Target: conn.Target(), Name: conn.Info.Name, Embedded: to.Embedded})
	if !to.Embedded {
		relay.Link = link.Relay{Network: o.Network, RelayHint: conn.Target().Hint(), Token: to.Token}.String()
	}
	relay.RoundTripMillis = int(conn.RoundTrip.Milliseconds())
	relay.RetentionDays = int(conn.Info.Limits.MessageRetention / (24 * 60 * 60))
	relay.Groups, relay.Channels = conn.Descriptor.Has(protocol.CapGroupHost), conn.Descriptor.Has(protocol.CapChannelHost)
	return relay, nil
}

func (o *owner) move(ctx context.Context, text string) error {
	to, err := o.destination(text)
	if err != nil {
		return err
	}
	o.GoOnline()
	return o.Machine.StartMove(ctx, to)
}
