package relay

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/relay/internal/accounts"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/modules/channelhost"
	"github.com/godwit-im/godwit/relay/internal/modules/grouphost"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const commandGroups, commandChannels = "groups", "channels"

// HostedKind is what sort of thing lives on a relay.
type HostedKind string

// The kinds. Only [ReadDepartures] lists accounts.
const (
	HostedAccount HostedKind = "account"
	HostedGroup   HostedKind = "group"
	HostedChannel HostedKind = "channel"
)

// HostedState says whether something still needs the relay.
type HostedState string

// The states. What has moved is closed too, and points to its successor.
const (
	StateOpen   HostedState = "open"
	StateClosed HostedState = "closed"
	StateMoved  HostedState = "moved"
)

// Hosted is a group or a channel on a relay.
type Hosted struct {
	Kind HostedKind
	ID   string
	// Name is other people's text, and so is OwnerName, which is known only for an owner who lives on the relay.
	Name, OwnerName string
	Owner           protocol.AccountID
	// Members is 0 for a channel, whose followers are not known.
	Members int
	// Bytes is the size of what is retained of its timeline.
	Bytes int64
	State HostedState
	// ClosedAt is zero while it is open.
	ClosedAt time.Time
}

// ListHosted returns all groups, and then all channels, of the relay in dir.
func ListHosted(ctx context.Context, dir string) ([]Hosted, error) {
	groups, err := allPages(ctx, dir, commandGroups, folder.groups)
	if err != nil {
		return nil, err
	}
	channels, err := allPages(ctx, dir, commandChannels, folder.channels)
	return append(groups, channels...), err
}

func allPages(ctx context.Context, dir, name string, do func(folder, context.Context, string) ([]Hosted, error)) (all []Hosted, _ error) {
	for after := ""; ; after = all[len(all)-1].ID {
		page, err := command(ctx, dir, name, after, do)
		all = append(all, page...)
		if err != nil || len(page) < AdminPage {
			return all, err
		}
	}
}

func (f folder) groups(ctx context.Context, after string) ([]Hosted, error) {
	return core.View(ctx, f.store, func(r relaystore.Reader) (list []Hosted, _ error) {
		page, err := grouphost.Summaries(r, f.identity.Network, relaystore.Keys{After: after, Limit: AdminPage})
		for _, g := range page {
			list = append(list, Hosted{
				Kind: HostedGroup, ID: string(g.ID), Name: g.Name, Owner: g.Owner, Members: g.Members, Bytes: g.Bytes,
				State: stateOf(!g.ClosedAt.IsZero(), g.Moved), ClosedAt: g.ClosedAt,
			})
		}
		return list, protocol.First(err, nameOwners(r, list))
	})
}

func (f folder) channels(ctx context.Context, after string) ([]Hosted, error) {
	return core.View(ctx, f.store, func(r relaystore.Reader) (list []Hosted, _ error) {
		page, err := channelhost.Summaries(r, relaystore.Keys{After: after, Limit: AdminPage})
		for _, c := range page {
			d := c.Descriptor
			h := Hosted{Kind: HostedChannel, ID: string(d.ChannelID), Name: d.Name, Owner: d.Creator, Bytes: c.Bytes, State: StateOpen}
			if d.Status == channel.Closed {
				_, moved := d.Pointer()
				h.State, h.ClosedAt = stateOf(true, moved), time.Unix(d.UpdatedAt, 0)
			}
			list = append(list, h)
		}
		return list, protocol.First(err, nameOwners(r, list))
	})
}

func stateOf(closed, moved bool) HostedState {
	switch {
	case moved:
		return StateMoved
	case closed:
		return StateClosed
	}
	return StateOpen
}

func nameOwners(r relaystore.Reader, list []Hosted) (err error) {
	for i := 0; i < len(list) && err == nil; i++ {
		list[i].OwnerName, err = accounts.Nickname(r, list[i].Owner)
	}
	return err
}

// Departures is how far a retirement has come.
type Departures struct {
	Status
	// List has the accounts, groups and channels that must move, and then those that have gone. An
	// account is its own Owner. What was closed before the retirement began is left out.
	List []Hosted
}

// ReadDepartures says what must still leave the relay in dir, and what has.
func ReadDepartures(ctx context.Context, dir string) (d Departures, err error) {
	d.Status, err = ReadStatus(ctx, dir) // first, so that the list is no older
	for q, more := (AccountQuery{}), true; more && err == nil; {
		var page []Account
		page, err = ListAccounts(ctx, dir, q)
		for _, a := range page {
			q.After = a.ID
			d.List = append(d.List, Hosted{Kind: HostedAccount, ID: string(a.ID), Name: a.Name, Owner: a.ID, Bytes: a.Bytes, State: stateOf(false, a.MovedAway)})
		}
		more = len(page) == AdminPage
	}
	if err != nil {
		return d, err
	}
	chats, err := ListHosted(ctx, dir)
	d.List = append(d.List, slices.DeleteFunc(chats, func(h Hosted) bool { return h.State != StateOpen && h.ClosedAt.Before(d.RetiringSince) })...)
	rank := map[HostedState]int{StateOpen: -1}
	slices.SortStableFunc(d.List, func(a, b Hosted) int { return cmp.Compare(rank[a.State], rank[b.State]) })
	return d, err
}
