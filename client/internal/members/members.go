// Package members lets the members of a group write to each other.
//
// Each member posts a card in the group, with an invite that only members can use, and whoever
// approves a newcomer passes on the cards from before. A chat then starts as any other does, between
// the two accounts, so the group learns nothing of it. Its recipient checks against the chain that
// the sender is a member. A room has no cards, as its members are all in its team.
package members

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// hostPatience bounds the wait for a group's host, where the stored chain can stand in.
	hostPatience = 10 * time.Second
	// finishPatience bounds the wait, on closing, for what is on its way to a group.
	finishPatience = 2 * time.Second
)

// Members is this feature, for one profile.
type Members struct {
	*core.Core
	net    core.Connectivity
	people *contacts.Contacts
	groups *groups.Groups
	// catchingUp reports whether the inbox may have more to say about a request.
	catchingUp func(*profile.Tx) bool
	// silent is the tests' stand-in for a client without cards.
	silent bool
	// said holds the IDs of the entries that this process has queued, until they end.
	said sync.Map
	// entered is set once this process has read of the user's admission to a group.
	entered atomic.Bool
}

// New registers with the groups and the outbox. It starts nothing.
func New(c *core.Core, net core.Connectivity, people *contacts.Contacts, g *groups.Groups, catchingUp func(*profile.Tx) bool, silent bool) *Members {
	m := &Members{Core: c, net: net, people: people, groups: g, catchingUp: catchingUp, silent: silent}
	if !silent {
		g.Observers.HandleUnlocked(typeCard, m.onCard)
		g.Observers.HandleUnlocked(typeBundle, m.onBundle)
		g.Observers.HandleUnlocked(typeWanted, m.onWanted)
		g.Observers.OnOperation(m.onOperation)
		g.Observers.OnCaughtUp(func(_ context.Context, g groups.Group) error { return m.postDue(g) })
		c.Outbox.Observe(m.onOutbox)
	}
	return m
}

// Run checks the claims of requests, and keeps the user's cards true, until ctx ends.
func (m *Members) Run(ctx context.Context) {
	var workers sync.WaitGroup
	defer workers.Wait()
	workers.Go(func() {
		for wake.Sleep(ctx, time.Minute, nil) { // nothing announces a change of the settings file
			if err := m.keepCards(); err != nil {
				m.Log.Warn("renewing member cards failed", "error", err)
			}
		}
	})
	for tries := 0; ; tries++ {
		more, wait := m.people.Introductions.Claimed().C(), wake.Backoff(tries+1)
		if early, err := profile.Read(m.Store, m.catchingUp); err == nil && !early {
			if left, err := m.checkClaims(ctx); err == nil && left == 0 {
				tries, wait = 0, wake.Forever
			}
		}
		if !wake.Sleep(ctx, wait, more) {
			return
		}
	}
}

// Sync checks once the claims of the requests that have been fetched.
func (m *Members) Sync(ctx context.Context) error {
	_, err := m.checkClaims(ctx)
	return errors.Join(err, m.Store.Update(forgetEnded))
}

// Finish gives a card or a bundle the moment that it needs to leave, as the command that joins a
// group or approves a newcomer ends as soon as that is done.
func (m *Members) Finish(ctx context.Context) {
	if !m.net.Online() {
		return
	}
	if m.entered.Load() {
		_ = m.keepCards() // or the next run does
	}
	ctx, cancel := context.WithTimeout(ctx, finishPatience)
	defer cancel()
	_ = m.Committed.Until(ctx, func() (bool, error) { // or the next run sends it
		return profile.Read(m.Store, func(tx *profile.Tx) bool {
			for id := range m.said.Range {
				if e, ok := outbox.Get(tx, id.(string)); ok && (e.Reason == "" || m.entered.Load()) {
					return false
				}
			}
			return true
		})
	})
}
