package client

import (
	"context"
	"errors"
	"strings"

	"github.com/godwit-im/godwit/client/internal/reach"
	"github.com/godwit-im/godwit/client/internal/way"
)

// Reach says who can connect to a relay.
type Reach string

// The reaches, from narrowest to widest.
const (
	ThisComputer Reach = "loopback"
	LocalNetwork Reach = "lan"
	// OverTor is anyone who has Tor. As a choice it means Tor alone: nothing goes past it, and no
	// address of the computer is shown to anyone.
	OverTor Reach = "onion"
	// Internet is anyone. As a choice it means every way that there is: the local network, a global
	// address, a port that the router maps, and Tor if it is installed. Links then show the IP address.
	Internet Reach = "public"
)

// ParseReach reads the name of a reach, in any letter case.
func ParseReach(text string) (Reach, error) {
	switch r := Reach(strings.ToLower(strings.TrimSpace(cleanText(text)))); r {
	case ThisComputer, LocalNetwork, OverTor, Internet:
		return r, nil
	}
	return "", &Error{CodeBadInput, "that is not a reach", "choose loopback, lan, public or onion"}
}

// Far reports whether people in other homes are within the reach.
func (r Reach) Far() bool { return r == OverTor || r == Internet }

// Problem is something that does not work, and what would mend it. Hint may be empty.
type Problem struct{ Message, Hint string }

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
	return !r.Embedded || reach.Choice(r.Chosen).Met(reach.Choice(r.Reach))
}

// SetReach chooses how far the embedded relay can be reached. It returns once the choice is stored
// and has taken effect; [Status.Reach] shows how setting it up goes. [OverTor] is refused if tor is
// not installed.
func (c *Client) SetReach(ctx context.Context, reach Reach) error {
	return do(ctx, c, setReachOp, reach)
}

// ShareOnLAN is [Client.SetReach] with [LocalNetwork] or [ThisComputer]. Sharing leaves [Internet] as it is.
func (c *Client) ShareOnLAN(ctx context.Context, share bool) error { return do(ctx, c, shareOp, share) }

// Reachability starts the embedded relay, waits for the router's answer, and says how things stand.
func (c *Client) Reachability(ctx context.Context) (Reachability, error) {
	return call(ctx, c, reachOp, none{})
}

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
	why := r.trouble()
	return r, &Error{CodeUnfinished, "that reach does not work yet: " + why.Message, why.Hint}
}

// LinkReach returns the widest reach of the addresses in a link of any kind, or "" if the text has
// no link with an address. Taking a link of [OverTor] starts Tor, unless its relay is on this network.
func LinkReach(text string) Reach { return linkReach(text) }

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
