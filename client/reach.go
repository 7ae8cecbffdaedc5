package client

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/client/internal/reach"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/way"
	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

// Reach says who can connect to a relay.
// Its method Far reports whether people in other homes are within it.
type Reach = reach.Choice

// The reaches, from narrowest to widest.
const (
	ThisComputer = reach.Loopback // "loopback"
	LocalNetwork = reach.LAN      // "lan"
	// OverTor is anyone who has Tor. As a choice it means Tor alone: nothing goes past it, and no
	// address of the computer is shown to anyone.
	OverTor = reach.Onion // "onion"
	// Internet is anyone. As a choice it means every way that there is: the local network, a global
	// address, a port that the router maps, and Tor if it is installed. Links then show the IP address.
	Internet = reach.Public // "public"
)

// ParseReach reads the name of a reach, in any letter case.
func ParseReach(text string) (Reach, error) {
	switch r := Reach(strings.ToLower(strings.TrimSpace(cleanText(text)))); r {
	case ThisComputer, LocalNetwork, OverTor, Internet:
		return r, nil
	}
	return "", &Error{Code: CodeBadInput, Message: "that is not a reach", Hint: "choose loopback, lan, public or onion"}
}

// Problem is something that does not work, as the string Message, and what would mend it, as Hint,
// which may be empty.
type Problem = reach.Problem

// Reachability says how far the account's home relay can be reached.
type Reachability struct {
	// Embedded is set if that is the profile's own relay. Of any other, Chosen is the same as
	// Reach, unless it is [OverTor].
	Embedded bool
	// Chosen is what the user asked for, and Reach the widest that works now.
	Chosen, Reach Reach
	// Addresses are the HOST:PORTs that a link made now would carry.
	Addresses []string
	// Progress says what is still being set up, such as "Starting Tor: 45%". It is empty once all has been tried.
	Progress string
	// Problems are the ways of the choice that do not work. Others may make up for them.
	Problems []Problem
}

// Works reports whether the people whom the choice is for can connect.
func (r Reachability) Works() bool {
	return !r.Embedded || r.Chosen.Met(r.Reach)
}

// SetReach chooses how far the embedded relay can be reached. It returns once the choice is stored
// and has taken effect; [Status.Reach] shows how setting it up goes. [OverTor] is refused if tor is
// not installed.
func (c *Client) SetReach(ctx context.Context, reach Reach) error {
	return do(ctx, c, setReachOp, reach)
}

var setReachOp = defineDo("reach.set", (*owner).setReach)

// ShareOnLAN is [Client.SetReach] with [LocalNetwork] or [ThisComputer]. Sharing leaves [Internet] as it is.
func (c *Client) ShareOnLAN(ctx context.Context, share bool) error { return do(ctx, c, shareOp, share) }

var shareOp = defineDo("share", func(o *owner, ctx context.Context, share bool) error {
	switch chosen := o.State().Chosen(); {
	case !share:
		return o.setReach(ctx, ThisComputer)
	case chosen == reach.Public:
		return nil
	}
	return o.setReach(ctx, LocalNetwork)
})

// Reachability starts the embedded relay, waits for the router's answer, and says how things stand.
func (c *Client) Reachability(ctx context.Context) (Reachability, error) {
	return call(ctx, c, reachOp, none{})
}

var reachOp = define("reach", func(o *owner, ctx context.Context, _ none) (Reachability, error) {
	err := o.Own.AwaitAddresses(ctx)
	return o.show.reachability(), err
})

// WaitReach starts the embedded relay, and waits until the chosen reach works. It fails with
// [CodeUnfinished] if ctx ends first or all has been tried, and even then returns how things stand.
func (c *Client) WaitReach(ctx context.Context) (Reachability, error) {
	r, err := call(ctx, c, waitReachOp, none{})
	if err != nil && errors.Is(err, ctx.Err()) {
		late, cancel := afterwards(ctx)
		defer cancel()
		var status Status
		status, err = c.Status(late)
		r = status.Reach
	}
	if err != nil || r.Works() {
		return r, err
	}
	why := reach.State{Progress: r.Progress, Problems: r.Problems}.Trouble()
	return r, &Error{Code: CodeUnfinished, Message: "that reach does not work yet: " + why.Message, Hint: why.Hint}
}

var waitReachOp = define("reach.wait", func(o *owner, ctx context.Context, _ none) (r Reachability, err error) {
	err = o.Own.AwaitAddresses(ctx)
	if err == nil {
		err = o.Own.ReachChanged.Until(ctx, func() (bool, error) {
			r = o.show.reachability()
			return r.Works() || r.Progress == "", nil
		})
	}
	return r, err
})

// LinkReach returns the widest reach of the addresses in a link of any kind, or "" if the text has
// no link with an address. Taking a link of [OverTor] starts Tor, unless its relay is on this network.
func LinkReach(text string) Reach {
	if relay := link.RelayOf(text); relay.Endpoint != "" {
		return reachOf(relay)
	}
	return ""
}

// TorInstalled returns nil if tor is on the PATH, and else an error whose hint is the command that installs it.
func TorInstalled() error { return public(way.TorMissing()) }

// Unreached is a chat in which something waits, because the other side cannot be reached.
type Unreached struct {
	Chat, Name string
	Problem
}

// OutOfReach says why a contact may be unable to reach a group's host, or is empty. Ask before inviting them.
func (c *Client) OutOfReach(ctx context.Context, group, contact string) (string, error) {
	return call(ctx, c, outOfReachOp, outOfReachParams{group, contact})
}

var outOfReachOp = define("reach.contact", func(o *owner, ctx context.Context, p outOfReachParams) (string, error) {
	if err := o.Own.AwaitAddresses(ctx); err != nil {
		return "", err
	}
	return viewGroup(o, p.Group, func(tx *profile.Tx, g groups.Group) string {
		host, who := hosted.Latest(tx, g.Host), protocol.AccountID(p.Contact)
		theirs, _ := contacts.Mailbox(tx, who)
		if theirs == nil || reachOf(host).Far() || addrguard.Widest(theirs.Endpoints()) <= addrguard.Widest(host.Endpoints()) {
			return ""
		}
		return contacts.NameOf(tx, who, "") + " seems to be further away, and " + strings.Replace(hosted.Warning(host, false), "its host", "the group's host", 1)
	})
})

func (o *owner) setReach(_ context.Context, chosen Reach) error {
	chosen, err := ParseReach(string(chosen))
	if err != nil {
		return err
	}
	return o.Own.SetReach(chosen)
}

func (pr presenter) reachability() Reachability {
	s := pr.State()
	r := Reachability{Embedded: s.Home.Embedded, Chosen: s.Chosen(), Reach: reachOf(s.Home.Hint())}
	for _, endpoint := range s.Home.Endpoints() {
		r.Addresses = append(r.Addresses, session.Address(endpoint))
	}
	state, running := pr.Own.Reach()
	switch {
	case !r.Embedded && r.Chosen != OverTor:
		r.Chosen = r.Reach
	case r.Embedded && running:
		r.Reach, r.Progress = state.Reach, state.Progress
		if len(state.Addresses) > 0 {
			r.Addresses = state.Addresses
		}
		r.Problems = slices.Clone(state.Problems)
	}
	return r
}

type outOfReachParams struct{ Group, Contact string }

// describeNetwork fills in what the status says of the way to other people.
func (pr presenter) describeNetwork(tx *profile.Tx, status *Status) {
	status.Reach = pr.reachability()
	if tor := pr.Dialer.Way.Tor.State(); tor.Started && (tor.Percent < 100 || tor.Err != nil) {
		status.Tor = tor.String()
	}
	for id, why := range pr.Unreached.People() {
		name := contacts.NameOf(tx, id, "")
		status.Unreached = append(status.Unreached, Unreached{string(id), name, Problem{Message: why.Of(name), Hint: why.Hint}})
	}
	slices.SortFunc(status.Unreached, func(a, b Unreached) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Chat, b.Chat)) })
	if pr.Own.Alone() {
		status.Alone = "connected to nobody"
	}
}

func reachOf(relay protocol.RelayHint) Reach { return reach.Of(relay.Endpoints()) }
