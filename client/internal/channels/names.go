package channels

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/storage/profile"
)

// name is what a writer's signed profile calls them, and when to look again.
type name struct {
	Name  string `json:",omitzero"`
	Until time.Time
}

// names is keyed by the blinded channel ID and the blinded account.
const names = profile.Table[name]("channel_names")

const (
	nameLife = 24 * time.Hour
	// Posts wait at most nameTimeout for names, and one that was not found is left for nameRetry.
	nameTimeout = 3 * time.Second
	nameRetry   = time.Minute
	maxLookUps  = 32
)

func nameKey(tx *profile.Tx, key profile.Key, account protocol.AccountID) profile.Key {
	return slices.Concat(key, tx.Blind(string(account)))
}

func nameOf(tx *profile.Tx, key profile.Key, account protocol.AccountID) string {
	known, _ := names.Get(tx, nameKey(tx, key, account))
	return known.Name
}

// NameOf returns what a channel's writer calls themselves, or "".
func NameOf(tx *profile.Tx, id channel.ID, account protocol.AccountID) string {
	return nameOf(tx, keyOf(tx, id), account)
}

// called names an account in a line of the chat.
func (u *update) called(account protocol.AccountID) string {
	if account == u.m.self.Account {
		return "you"
	}
	if known := nameOf(u.tx, u.key, account); known != "" {
		return known
	}
	return account.Short()
}

func (u *update) storeNames(found map[protocol.AccountID]name) {
	for account, n := range found {
		names.Put(u.tx, nameKey(u.tx, u.key, account), n)
	}
}

// lookUpNames asks the host for the profiles of the writers whose names are unknown or old. Posts
// carry no names, and asking the host tells nobody else what the user reads.
func (m *Channels) lookUpNames(ctx context.Context, conn *session.Conn, c Channel, events []channel.Verified) (map[protocol.AccountID]name, error) {
	if len(events) == 0 {
		return nil, nil
	}
	accounts := Writers(c.Descriptor)
	for _, e := range events {
		if e.Descriptor != nil {
			accounts = append(accounts, e.Descriptor.Moderators...)
		} else if e.Post != nil {
			accounts = append(accounts, e.Author)
		}
	}
	slices.Sort(accounts)
	now, due := m.self.Now(), map[protocol.AccountID]name{}
	err := m.self.Store.View(func(tx *profile.Tx) error {
		for _, account := range slices.Compact(accounts) {
			if known, _ := names.Get(tx, nameKey(tx, keyOf(tx, c.ID()), account)); now.After(known.Until) && account != m.self.Account && len(due) < maxLookUps {
				due[account] = known
			}
		}
		return nil
	})
	ctx, cancel := context.WithTimeout(ctx, nameTimeout)
	defer cancel()
	var running sync.WaitGroup
	var mu sync.Mutex
	found := map[protocol.AccountID]name{}
	for account, known := range due {
		running.Go(func() {
			known.Until = now.Add(nameRetry)
			if p, err := m.self.ProfileVia(ctx, conn, account); err == nil {
				known = name{p.Nickname, now.Add(nameLife)}
			}
			mu.Lock()
			defer mu.Unlock()
			found[account] = known
		})
	}
	running.Wait()
	return found, err
}
