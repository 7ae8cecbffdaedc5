// Package pins keeps a relay connected to the relays that its accounts deal
// with, and keeps those relays told of where its accounts live. On the open
// network, which has no registry, this is how relays find each other.
package pins

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/accounts"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/mesh"
	"github.com/godwit-im/godwit/relay/internal/routes"
	"github.com/godwit-im/godwit/relay/internal/worker"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// All of these are guarded by [routes.SharedScope].
const (
	contacts  = relaystore.Table[mesh.Contact]("pins") // by relay
	byRelay   = relaystore.Table[pin]("pins by relay")
	byOwner   = relaystore.Table[pin]("pins by owner")
	bySubject = relaystore.Table[pin]("pins by subject")
	counts    = relaystore.Table[int]("pin counts") // by owner

	wakePin = "pin " // and the relay whose pins changed
)

// pin is one account's reason to stay connected to a relay.
type pin struct {
	Owner protocol.AccountID `json:"owner"`
	Relay protocol.RelayID   `json:"relay"`
	// Subject, if any, is the account that lives there. The pin follows it.
	Subject protocol.AccountID `json:"subject,omitzero"`
}

func join[A, B ~string](a A, b B) string { return string(a) + "/" + string(b) }

func (p pin) relayKey() string   { return join(join(p.Relay, p.Owner), p.Subject) }
func (p pin) ownerKey() string   { return join(join(p.Owner, p.Relay), p.Subject) }
func (p pin) subjectKey() string { return join(join(p.Subject, p.Owner), p.Relay) }

func scan[K ~string](r relaystore.Reader, table relaystore.Table[pin], prefix K, limit int) (pins []pin, err error) {
	found, err := table.Scan(r, relaystore.Keys{Prefix: string(prefix) + "/", Limit: limit})
	for _, f := range found {
		pins = append(pins, f.Value)
	}
	return pins, err
}

// Config holds the operator's policy.
type Config struct {
	// Peers are pinned for good.
	Peers []protocol.RelayHint
	// MaxPins bounds one account's pins.
	MaxPins int
}

// Service is safe for concurrent use.
type Service struct {
	core.Env
	cfg      Config
	mesh     *mesh.Mesh
	routes   *routes.Table
	accounts *accounts.Directory

	syncing sync.Mutex
	nudge   worker.Nudge

	mu sync.Mutex
	// changed and arrived are the relays whose pins changed, and that connected.
	changed, arrived map[protocol.RelayID]bool
	// waiting holds the accounts that could not reach a relay.
	waiting *lru.Cache[protocol.RelayID, []protocol.AccountID]
}

// New registers the methods that introduce and reach relays.
func New(env core.Env, m *mesh.Mesh, table *routes.Table, directory *accounts.Directory, cfg Config) *Service {
	s := &Service{
		Env: env, cfg: cfg, mesh: m, routes: table, accounts: directory, nudge: worker.NewNudge(),
		changed: map[protocol.RelayID]bool{}, arrived: map[protocol.RelayID]bool{},
	}
	s.waiting, _ = lru.New[protocol.RelayID, []protocol.AccountID](4096) // fails only without a size
	handle(s, protocol.RelayIntroduce, s.introduce)
	handle(s, protocol.AccountReach, s.reach)
	handle(s, protocol.RelayHome, s.home)
	s.serveCallbacks()
	m.OnConnected(func(id protocol.RelayID) { s.note(s.arrived, id) })
	table.OnChange(s.routeChanged)
	return s
}

// add stores a pin and what is known of its relay. A relay that is new to the
// owner is sent the owner's route.
func (s *Service) add(tx relaystore.Tx, p pin, contact mesh.Contact) error {
	if p.Relay == s.ID && p.Subject == "" {
		return nil
	}
	if p.Relay != s.ID {
		if err := saveContact(tx, p.Relay, contact); err != nil {
			return err
		}
	}
	_, exists, err1 := byRelay.Get(tx, p.relayKey())
	others, err2 := scan(tx, byOwner, join(p.Owner, p.Relay), 1)
	if err := errors.Join(err1, err2); err != nil || exists {
		return err
	}
	if len(others) == 0 {
		if err := s.schedulePush(tx, p); err != nil {
			return err
		}
	}
	err := errors.Join(byRelay.Put(tx, p.relayKey(), p), byOwner.Put(tx, p.ownerKey(), p), count(tx, p.Owner, 1))
	if p.Subject != "" {
		err = errors.Join(err, bySubject.Put(tx, p.subjectKey(), p))
	}
	return err
}

func saveContact(tx relaystore.Tx, relay protocol.RelayID, contact mesh.Contact) error {
	old, found, err := contacts.Get(tx, string(relay))
	contact = old.Merge(contact)
	if err != nil || found && protocol.MustEncode(old).Equal(protocol.MustEncode(contact)) {
		return err
	}
	tx.Wake(relaystore.Wakeup{Topic: wakePin + string(relay)})
	return contacts.Put(tx, string(relay), contact)
}

func count(tx relaystore.Tx, owner protocol.AccountID, delta int) error {
	n, _, err := counts.Get(tx, string(owner))
	return errors.Join(err, counts.Put(tx, string(owner), n+delta))
}

// remove drops a pin, and with the last one all that was kept for its relay.
func remove(tx relaystore.Tx, p pin) error {
	if _, exists, err := byRelay.Get(tx, p.relayKey()); !exists {
		return err
	}
	err := errors.Join(byRelay.Delete(tx, p.relayKey()), byOwner.Delete(tx, p.ownerKey()),
		bySubject.Delete(tx, p.subjectKey()), count(tx, p.Owner, -1))
	own, err1 := scan(tx, byOwner, join(p.Owner, p.Relay), 1)
	all, err2 := scan(tx, byRelay, p.Relay, 1)
	if len(own) == 0 {
		err = errors.Join(err, pushes.Drop(tx, pushLane(p)))
	}
	if len(all) == 0 {
		tx.Wake(relaystore.Wakeup{Topic: wakePin + string(p.Relay)})
		err = errors.Join(err, contacts.Delete(tx, string(p.Relay)))
	}
	return errors.Join(err, err1, err2)
}

// follow points a pin at its subject's present home.
func (s *Service) follow(tx relaystore.Tx, p pin, route routes.Known) error {
	if route.Relay == p.Relay || route.Relay == "" || route.Conflict {
		return nil
	}
	_, moves, err := byRelay.Get(tx, p.relayKey())
	if moves && s.mesh.IsConnected(route.Relay) {
		notifyPeer(tx, p.Owner, route.Relay)
	}
	return errors.Join(err, s.addHome(tx, p, route), remove(tx, p))
}

// addHome adds a pin like p for the relay that its subject's route names.
func (s *Service) addHome(tx relaystore.Tx, p pin, route routes.Known) error {
	return s.add(tx, pin{p.Owner, route.Relay, p.Subject}, s.mesh.Contact(route.Relay).Merge(mesh.Contact{FromRoute: route.Endpoint}))
}

// routeChanged moves the pins that follow the account, and sends its new route
// to every relay that it pinned. If it has left, its new home is pinned too:
// that is who vouches for its devices from now on.
func (s *Service) routeChanged(tx relaystore.Tx, c routes.Change) error {
	if c.New.Conflict {
		return nil
	}
	followers, err := scan(tx, bySubject, c.Account, 0)
	for _, p := range followers {
		err = errors.Join(err, s.follow(tx, p, c.New))
	}
	own, scanErr := scan(tx, byOwner, c.Account, 0)
	for _, p := range own {
		err = errors.Join(err, s.schedulePush(tx, p))
	}
	switch {
	case c.New.Relay == s.ID:
		err = errors.Join(err, departures.Drop(tx, string(c.Account)))
	case c.Old.Relay == s.ID:
		err = errors.Join(err,
			s.follow(tx, pin{c.Account, s.ID, c.Account}, c.New),
			departures.Ensure(tx, relaystore.Task{Lane: string(c.Account), Due: s.Now().Add(s.Retention + 24*time.Hour)}))
	}
	return errors.Join(err, scanErr)
}

func notifyPeer(tx relaystore.Tx, account protocol.AccountID, relay protocol.RelayID) {
	api.Notify(tx, api.Notice{
		Topic: api.AccountTopic(account), Method: protocol.NotifyPeer, Key: string(relay),
		Params: protocol.MustEncode(protocol.PeerParams{RelayID: relay}),
	})
}

// departures has a lane for each account that left, due when nothing of it remains here.
const departures = worker.Queue("departures")

func (s *Service) forget(ctx context.Context, task relaystore.Task) error {
	return s.Store.Update(ctx, routes.Scopes(protocol.AccountID(task.Lane)), func(tx relaystore.Tx) error {
		if current, found, err := departures.Oldest(tx, task.Lane); !found || current.ID != task.ID {
			return err // it has come back
		}
		own, err := scan(tx, byOwner, task.Lane, 0)
		for _, p := range own {
			err = errors.Join(err, remove(tx, p))
		}
		return errors.Join(err, departures.Finish(tx, task))
	})
}

func pinnedRelay(w relaystore.Wakeup) (protocol.RelayID, bool) {
	id, ok := strings.CutPrefix(w.Topic, wakePin)
	return protocol.RelayID(id), ok
}
