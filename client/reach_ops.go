package client

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/reach"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/way"
	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

var (
	setReachOp   = defineDo("reach.set", (*owner).setReach)
	shareOp      = defineDo("share", (*owner).share)
	reachOp      = define("reach", (*owner).settledReach)
	outOfReachOp = define("reach.contact", (*owner).outOfReach)
	waitReachOp  = define("reach.wait", (*owner).waitReach)
)

func (o *owner) setReach(_ context.Context, chosen Reach) error {
	chosen, err := ParseReach(string(chosen))
	if err != nil {
		return err
	}
	return o.SetReach(reach.Choice(chosen))
}

func (o *owner) share(ctx context.Context, share bool) error {
	switch chosen := o.Standing().Chosen(); {
	case !share:
		return o.setReach(ctx, ThisComputer)
	case chosen == reach.Public:
		return nil
	}
	return o.setReach(ctx, LocalNetwork)
}

func (o *owner) settledReach(ctx context.Context, _ none) (Reachability, error) {
	err := o.Settle(ctx)
	return o.reachability(), err
}

func (o *owner) waitReach(ctx context.Context, _ none) (r Reachability, err error) {
	if err = o.Settle(ctx); err == nil {
		err = o.ReachChanged.Until(ctx, func() (bool, error) {
			r = o.reachability()
			return r.Works() || r.Progress == "", nil
		})
	}
	return r, err
}

func (o *owner) reachability() Reachability {
	s := o.Standing()
	r := Reachability{Embedded: s.Home.Embedded, Chosen: Reach(s.Chosen()), Reach: reachOf(s.Home.Hint())}
	for _, endpoint := range s.Home.Endpoints() {
		r.Addresses = append(r.Addresses, session.Address(endpoint))
	}
	state, running := o.Reach()
	switch {
	case !r.Embedded && r.Chosen != OverTor:
		r.Chosen = r.Reach
	case r.Embedded && running:
		if r.Reach, r.Progress = Reach(state.Reach), state.Progress; len(state.Addresses) > 0 {
			r.Addresses = state.Addresses
		}
		for _, p := range state.Problems {
			r.Problems = append(r.Problems, Problem(p))
		}
	}
	return r
}

func (r Reachability) trouble() reach.Problem {
	state := reach.State{Progress: r.Progress}
	for _, p := range r.Problems {
		state.Problems = append(state.Problems, reach.Problem(p))
	}
	return state.Trouble()
}

type outOfReachParams struct{ Group, Contact string }

func (o *owner) outOfReach(ctx context.Context, p outOfReachParams) (string, error) {
	if err := o.Settle(ctx); err != nil {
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
}

// describeNetwork fills in what the status says of the way to other people.
func (o *owner) describeNetwork(tx *profile.Tx, status *Status) {
	status.Reach = o.reachability()
	if tor := o.Dialer.Way.Tor.State(); tor.Started && (tor.Percent < 100 || tor.Err != nil) {
		status.Tor = tor.String()
	}
	for id, why := range o.Unreached() {
		name := contacts.NameOf(tx, id, "")
		status.Unreached = append(status.Unreached, Unreached{string(id), name, Problem{why.Of(name), why.Hint}})
	}
	slices.SortFunc(status.Unreached, func(a, b Unreached) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Chat, b.Chat)) })
	if o.Alone() {
		status.Alone = "connected to nobody"
	}
}

// whyWaiting says why a chat's other side cannot be reached, and what would work, or is empty.
func (o *owner) whyWaiting(tx *profile.Tx, chat string) string {
	why, unreached := o.Unreached()[protocol.AccountID(chat)]
	if !unreached {
		return ""
	}
	return why.Of(contacts.NameOf(tx, protocol.AccountID(chat), "")) + "; " + why.Hint
}

// explained gives a message that waits the reason that holds up its whole chat, if one does.
func explained(r Receipt, why string) Receipt {
	if r.State != "" && !outbox.State(r.State).Final() {
		r.Reason = cmp.Or(why, r.Reason)
	}
	return r
}

func reachOf(relay protocol.RelayHint) Reach { return Reach(reach.Of(relay.Endpoints())) }

func linkReach(text string) Reach {
	if relay := link.RelayOf(text); relay.Endpoint != "" {
		return reachOf(relay)
	}
	return ""
}

// onionOnly reports whether nothing but Tor leads to a relay.
func onionOnly(relay protocol.RelayHint) bool {
	return relay.Endpoint != "" && !slices.ContainsFunc(relay.Endpoints(), func(e string) bool { return addrguard.ClassifyEndpoint(e) != addrguard.Onion })
}

// needsTor refuses a link that only Tor leads to, unless that can be used or the account is there already.
func needsTor(out *way.Way, text string, home account.Home) error {
	if relay := link.RelayOf(text); onionOnly(relay) && relay.Key != home.Key {
		return out.NoOnions()
	}
	return nil
}
