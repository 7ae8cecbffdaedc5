package homes

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// formerTimeout bounds the wait for a former home, which may be gone for good.
const formerTimeout = 5 * time.Second

// environment is what the machine needs of relays during a move.
type environment struct{ *Follower }

func (d environment) Locate(to account.Destination) (account.Destination, error) {
	return d.own.Locate(to)
}

func (d environment) Drain(ctx context.Context) error {
	conn, err := d.HomeConn(ctx)
	if err != nil {
		return err
	}
	return d.fetchHome(ctx, conn)
}

func (d environment) Moved(tx *profile.Tx) {
	d.people.Book.Announce(tx)
	tx.OnCommit(d.Outbox.Wake)
}

func (d environment) Tell(ctx context.Context) error {
	relays, err := profile.Read(d.Store, d.hosts)
	if err != nil {
		return err
	}
	s := d.State()
	for _, former := range s.Former {
		relays = append(relays, former.Target)
	}
	var calls errgroup.Group
	calls.SetLimit(8)
	calls.Go(func() error {
		_ = d.people.Backup.Settle(ctx) // so that a recovery ends with its contacts; it is tried again
		return d.people.Resolver.IntroduceAll(ctx)
	})
	told := map[protocol.RelayID]bool{s.Home.ID: true}
	for _, relay := range relays {
		if told[relay.ID] || relay.Endpoint == "" {
			continue
		}
		told[relay.ID] = true
		calls.Go(func() error {
			// A refusal is no failure: if the relay is only down, the home relay goes on trying.
			if _, err := d.Introduce(ctx, protocol.IntroduceParams{Relay: new(relay.Hint())}); protocol.CodeOf(err) == "" {
				return err
			}
			return nil
		})
	}
	return calls.Wait()
}

func (d environment) CatchUp(ctx context.Context) error {
	d.Pool.Retry()
	d.ratchet.Sync(ctx)
	if err := d.exchangeKeyPackages(ctx); err != nil && !session.Lasting(err) {
		return err
	}
	d.fetchFormer(ctx)
	return d.Drain(ctx)
}

// fetchFormer fetches from those former homes that answer.
func (f *Follower) fetchFormer(ctx context.Context) {
	var fetches sync.WaitGroup
	defer fetches.Wait()
	for _, former := range f.State().Former {
		fetches.Go(func() {
			timed, cancel := context.WithTimeout(ctx, formerTimeout)
			defer cancel()
			conn, err := f.Pool.Conn(timed, former.Target)
			if err == nil && !f.State().AwaitsContacts {
				err = f.Inbox.Fetch(ctx, conn)
			}
			if err != nil {
				f.Log.Info("a former home was not read", "relay", former.ID, "error", session.Explain(err))
			}
		})
	}
}
