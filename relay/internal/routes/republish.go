package routes

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/worker"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	// republication has a lane for each account whose route names this relay, or has just changed relays.
	republication = worker.Queue("republication")

	republishEvery  = 6 * time.Hour
	republishUnheld = 10 * time.Minute
	firstRetell     = 5 * time.Second
	publishTimeout  = 15 * time.Second
	publishers      = 8
)

func (t *Table) scheduleRepublication(tx relaystore.Tx, c Change) error {
	moved := c.Old.Relay != "" && c.Old.Relay != c.New.Relay && c.Old.Relay != t.env.ID
	if c.New.Relay != t.env.ID && !moved || c.New.Conflict {
		return republication.Drop(tx, string(c.Account))
	}
	return republication.Ensure(tx, relaystore.Task{Lane: string(c.Account)})
}

// Replicate stores a route on the relays closest to its key, and reports whether any took it.
func (t *Table) Replicate(ctx context.Context, account protocol.AccountID, route []byte) bool {
	held, _ := t.replicate(ctx, leaderParams{Account: account, Route: route})
	return held
}

func (t *Table) put(ctx context.Context, e leaderParams) (held bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	return t.mesh.Transport().Put(ctx, t.env.Network.RouteKey(e.Account), e.Route) > 0, nil
}

// Run keeps the routes of this relay's accounts in the DHT until ctx ends.
func (t *Table) Run(ctx context.Context) {
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() { republication.Run(ctx, t.env, publishers, t.republish) })
	for t.unreplicated.retry.Wait(ctx, republishUnheld) {
		for _, lane := range t.unreplicated.take() {
			// On failure the lane is still due in its own time.
			_ = t.env.Store.Update(ctx, []string{lane}, func(tx relaystore.Tx) error {
				return republication.Schedule(tx, lane, time.Time{})
			})
		}
	}
}

func (t *Table) republish(ctx context.Context, task relaystore.Task) error {
	account := protocol.AccountID(task.Lane)
	peers := len(t.mesh.Peers())
	known, err := t.Stored(ctx, account)
	if err != nil {
		return err
	}
	home, _ := known.Home(t.env.Now())
	held := home == t.env.ID && t.Replicate(ctx, account, known.JSON)
	wait := republishUnheld
	if held {
		wait = republishEvery
	}
	if home == t.env.ID && !t.tellFormerHome(ctx, account, known) {
		route, _ := known.Route() // it was verified
		wait = min(wait, max(t.env.Now().Sub(time.Unix(route.UpdatedAt, 0)), firstRetell))
	}
	if home != t.env.ID && t.mesh.Transport().IsConnected(string(known.Former)) { // the new home may have no way to it
		t.tellFormerHome(ctx, account, known)
	}
	if home == t.env.ID && peers > 0 && (!held || !task.Due.IsZero()) {
		// The account may have left while this relay was off.
		_, _ = t.Refresh(ctx, account, Trusted)
	}
	err = t.env.Store.Update(ctx, []string{task.Lane}, func(tx relaystore.Tx) error {
		if home != t.env.ID {
			return republication.Finish(tx, task)
		}
		return republication.Postpone(tx, task, t.env.Now().Add(worker.Jitter(wait)))
	})
	if home == t.env.ID && !held {
		t.unreplicated.add(task.Lane)
		if len(t.mesh.Peers()) > peers {
			t.unreplicated.retry.Send()
		}
	}
	return errors.Join(err, ctx.Err())
}

// tellFormerHome stops that relay serving an account that has left, and the devices that a recovery
// has replaced: it need not be among those closest to the route's key. It reports whether that is done.
func (t *Table) tellFormerHome(ctx context.Context, account protocol.AccountID, known Known) bool {
	if known.Former == "" {
		return true
	}
	if t.mesh.Reach(ctx, known.Former) != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	_, err := t.mesh.Transport().PutTo(ctx, string(known.Former), t.env.Network.RouteKey(account), known.JSON)
	return err == nil
}

// unreplicated are the accounts whose routes no other relay took. They are offered
// again as soon as a relay connects.
type unreplicated struct {
	retry worker.Nudge
	lanes *sync.Map
}

func newUnreplicated() unreplicated { return unreplicated{worker.NewNudge(), &sync.Map{}} }

func (u unreplicated) add(lane string) { u.lanes.Store(lane, nil) }

func (u unreplicated) take() (lanes []string) {
	for lane := range u.lanes.Range {
		u.lanes.Delete(lane)
		lanes = append(lanes, lane.(string))
	}
	return lanes
}
