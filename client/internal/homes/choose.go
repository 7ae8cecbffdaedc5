package homes

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/ownrelay"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Candidates lists the relays that the account could move to without a new link.
func (f *Follower) Candidates(ctx context.Context) ([]account.Home, error) {
	s := f.State()
	var homes []account.Home
	for _, former := range slices.Backward(s.Former) {
		homes = append(homes, former.Home)
	}
	err := f.Store.View(func(tx *profile.Tx) error {
		var theirs []account.Home
		for id, home := range contacts.Relays(tx) {
			known, _ := account.KnownRelay(tx, id)
			theirs = append(theirs, account.Home{Target: session.TargetOf(home.RelayHint), Name: known.Name})
		}
		slices.SortFunc(theirs, func(a, b account.Home) int { return cmp.Compare(a.Endpoint, b.Endpoint) })
		homes = append(homes, theirs...)
		return nil
	})
	if f.own.CanEmbed() {
		homes = append(homes, account.Home{Target: session.Target{ID: s.EmbeddedID}, Embedded: true})
	}
	if f.Dialer.Registry != nil {
		listed, _ := f.Dialer.Registry.List(ctx) // without the registry, the others are still worth showing
		for _, target := range listed {
			homes = append(homes, account.Home{Target: target})
		}
	}
	seen := map[protocol.RelayID]bool{s.Home.ID: true}
	return slices.DeleteFunc(homes, func(home account.Home) bool {
		repeated := seen[home.ID]
		seen[home.ID] = true
		return repeated
	}), err
}

// Destination reads whatever names a relay to live on or to host a chat, and locates that relay.
func (f *Follower) Destination(text string) (to account.Destination, err error) {
	to.Embedded = strings.EqualFold(strings.TrimSpace(text), ownrelay.Name)
	if !to.Embedded {
		to, _, err = account.ParseDestination(text, f.Network)
		if err != nil {
			return to, err
		}
	}
	return f.own.Locate(to)
}

// Host returns the host for a new group or channel: the relay that text names, or the home relay
// if text is blank.
func (f *Follower) Host(text string) (session.Target, error) {
	if !protocol.Blank(text) {
		to, err := f.Destination(text)
		return to.Target, err
	}
	if home := f.State().Home; home.ID != "" {
		return home.Target, nil
	}
	return session.Target{}, account.ErrNotEstablished
}
