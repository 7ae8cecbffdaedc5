package pins

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/mesh"
	"github.com/godwit-im/godwit/relay/internal/routes"
	"github.com/godwit-im/godwit/relay/internal/worker"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	// pushes has a lane for each pinned relay that lacks an account's latest
	// route. A task's value is when it was made, in Unix seconds.
	pushes = worker.Queue("route pushes")

	pushers = 32
)

// Pending counts the routes that a pinned relay has yet to acknowledge.
func Pending(r relaystore.Reader) (int, error) { return r.Queued(string(pushes)) }

// Load tells the transport of every pinned relay. It comes before any delivery,
// which may need their addresses.
func (s *Service) Load(ctx context.Context) error {
	s.syncing.Lock()
	defer s.syncing.Unlock()
	stored, err := core.View(ctx, s.Store, func(r relaystore.Reader) ([]relaystore.Keyed[mesh.Contact], error) {
		return contacts.Scan(r, relaystore.Keys{})
	})
	for _, c := range stored {
		s.mesh.Pin(protocol.RelayID(c.Key), c.Value)
	}
	for _, hint := range s.cfg.Peers {
		s.mesh.Pin(hint.Key.RelayID(), mesh.Linked(hint))
	}
	return err
}

// Woken acts on a wake-up from the store. It never blocks.
func (s *Service) Woken(w relaystore.Wakeup) {
	if id, ok := pinnedRelay(w); ok {
		s.note(s.changed, id)
	}
}

// Run follows pins and connections, and pushes routes, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() { pushes.Run(ctx, s.Env, pushers, s.push) })
	wg.Go(func() { departures.Run(ctx, s.Env, 1, s.forget) })
	for s.nudge.Wait(ctx, time.Hour) {
		var err error
		for _, id := range s.take(s.changed) {
			err = errors.Join(err, s.sync(ctx, id))
		}
		for _, id := range s.take(s.arrived) {
			err = errors.Join(err, s.relayConnected(ctx, id))
		}
		if err != nil && ctx.Err() == nil {
			s.Log.Error("pins cannot be updated", "error", err)
		}
	}
}

func (s *Service) note(set map[protocol.RelayID]bool, id protocol.RelayID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	set[id] = true
	s.nudge.Send()
}

func (s *Service) take(set map[protocol.RelayID]bool) []protocol.RelayID {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer clear(set)
	return slices.Collect(maps.Keys(set))
}

// sync brings the transport in line with the store for one relay.
func (s *Service) sync(ctx context.Context, id protocol.RelayID) error {
	s.syncing.Lock()
	defer s.syncing.Unlock()
	var contact mesh.Contact
	var pinned bool
	err := s.Store.View(ctx, func(r relaystore.Reader) (err error) {
		contact, pinned, err = contacts.Get(r, string(id))
		return err
	})
	switch {
	case pinned:
		s.mesh.Pin(id, contact)
	case err == nil && !slices.ContainsFunc(s.cfg.Peers, func(h protocol.RelayHint) bool { return h.Key.RelayID() == id }):
		s.mesh.Unpin(id)
	}
	return err
}

// relayConnected stores the descriptor of a relay that has connected, fires the routes
// that wait for it, and tells the accounts concerned.
func (s *Service) relayConnected(ctx context.Context, id protocol.RelayID) error {
	s.mu.Lock()
	waiting, _ := s.waiting.Get(id)
	s.waiting.Remove(id)
	s.mu.Unlock()
	return s.Store.Update(ctx, []string{routes.SharedScope}, func(tx relaystore.Tx) error {
		for _, account := range waiting {
			notifyPeer(tx, account, id)
		}
		pins, err := scan(tx, byRelay, id, 0)
		if len(pins) == 0 {
			return err
		}
		for _, p := range slices.CompactFunc(pins, func(a, b pin) bool { return a.Owner == b.Owner }) {
			notifyPeer(tx, p.Owner, id)
			err = errors.Join(err, pushes.Schedule(tx, pushLane(p), time.Time{}))
		}
		return errors.Join(err, saveContact(tx, id, s.mesh.Contact(id)))
	})
}

func pushLane(p pin) string { return join(p.Relay, p.Owner) }

func (s *Service) schedulePush(tx relaystore.Tx, p pin) error {
	if p.Relay == s.ID {
		return nil
	}
	return pushes.Ensure(tx, relaystore.Task{Lane: pushLane(p), Value: strconv.AppendInt(nil, s.Now().Unix(), 10)})
}

// push never dials: the transport does that for pinned relays, and greet then
// makes the lane due. It gives up after the retention, as deliveries do.
func (s *Service) push(ctx context.Context, task relaystore.Task) error {
	relay, account, _ := strings.Cut(task.Lane, "/")
	id := protocol.RelayID(relay)
	made, _ := strconv.ParseInt(string(task.Value), 10, 64)
	age := s.Now().Sub(time.Unix(made, 0))
	connected := s.mesh.IsConnected(id)
	done := age > s.Retention || s.mesh.Allowed(id) != nil || connected && s.sendRoute(ctx, id, protocol.AccountID(account)) == nil
	return s.Store.Update(ctx, []string{routes.SharedScope}, func(tx relaystore.Tx) error {
		switch {
		case done:
			return pushes.Finish(tx, task)
		case connected:
			return pushes.Postpone(tx, task, s.Now().Add(worker.Jitter(min(max(age/4, time.Second), time.Minute))))
		case s.mesh.IsConnected(id):
			return nil // it has just arrived, and the lane stays due
		}
		return pushes.Postpone(tx, task, s.Now().Add(time.Hour))
	})
}

// sendRoute succeeds once the relay has answered, even that it has a newer route.
func (s *Service) sendRoute(ctx context.Context, relay protocol.RelayID, account protocol.AccountID) error {
	known, err := s.routes.Stored(ctx, account)
	if _, unusable := known.Home(s.Now()); err != nil || unusable != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, mesh.ReachTimeout+s.mesh.Lag(relay))
	defer cancel()
	_, err = s.mesh.Transport().PutTo(ctx, string(relay), s.Network.RouteKey(account), known.JSON)
	return err
}
