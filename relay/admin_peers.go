package relay

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/mail"
	"github.com/godwit-im/godwit/relay/internal/mesh"
	"github.com/godwit-im/godwit/relay/internal/pins"
	"github.com/godwit-im/godwit/relay/internal/worker"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	commandPeers = "peers"
	commandRule  = "rule"

	peerRules = relaystore.Table[Rule]("peer rules") // by relay
	wakeRules = "peer rules"
)

// Rule is the operator's word on another relay. It adds to [Options.Allow] and [Options.Deny].
type Rule string

// The rules. Once any relay is allowed, the relay deals with no others.
const (
	NoRule  Rule = ""
	Allowed Rule = "allowed"
	Denied  Rule = "denied"
)

// Peer is another relay that is connected, pinned, waited for or under a rule.
type Peer struct {
	// ID is empty for the one entry that counts what waits for a route.
	ID protocol.RelayID `json:",omitzero"`
	// Endpoint is the other relay's own text, if it is known.
	Endpoint          string
	Connected, Pinned bool
	Rule              Rule
	// Waiting counts the conversations with messages that wait until it can be reached.
	Waiting int
}

// ListPeers returns the peers of the relay in dir, in the order of their IDs.
func ListPeers(ctx context.Context, dir string) ([]Peer, error) {
	return command(ctx, dir, commandPeers, protocol.None{}, folder.peers)
}

func (f folder) peers(ctx context.Context, none protocol.None) ([]Peer, error) {
	// While no process is elected, none is connected.
	connected, _ := f.connected(ctx, none)
	return core.View(ctx, f.store, func(r relaystore.Reader) (list []Peer, _ error) {
		all := map[protocol.RelayID]*Peer{}
		peer := func(id protocol.RelayID) *Peer {
			all[id] = cmp.Or(all[id], &Peer{ID: id})
			return all[id]
		}
		pinned, err1 := pins.List(r)
		rules, err2 := peerRules.Scan(r, relaystore.Keys{})
		waiting, err3 := mail.Waiting(r)
		for _, pin := range pinned {
			p := peer(protocol.RelayID(pin.Key))
			p.Pinned, p.Endpoint = true, endpointOf(pin.Value)
		}
		for id, endpoint := range connected {
			peer(id).Connected, peer(id).Endpoint = true, endpoint
		}
		for _, rule := range rules {
			peer(protocol.RelayID(rule.Key)).Rule = rule.Value
		}
		for id, n := range waiting {
			peer(id).Waiting = n
		}
		for _, id := range slices.Sorted(maps.Keys(all)) {
			list = append(list, *all[id])
		}
		return list, errors.Join(err1, err2, err3)
	})
}

func endpointOf(c mesh.Contact) string {
	if !c.Descriptor.IsZero() {
		return c.Descriptor.Hint().Endpoint
	}
	return cmp.Or(c.FromLink, c.FromRoute)
}

// SetRule allows or denies a relay, given by its ID or link, or lifts its rule. It returns the ID.
func SetRule(ctx context.Context, dir, other string, rule Rule) (protocol.RelayID, error) {
	ids, err := parseRelayIDs([]string{other})
	if err != nil {
		return "", err
	}
	if rule != NoRule && rule != Allowed && rule != Denied {
		return "", badOption("a rule is allowed or denied, not %.40q", rule)
	}
	_, err = command(ctx, dir, commandRule, relaystore.Keyed[Rule]{Key: string(ids[0]), Value: rule}, folder.setRule)
	return ids[0], err
}

func (f folder) setRule(ctx context.Context, rule relaystore.Keyed[Rule]) (none protocol.None, _ error) {
	if protocol.RelayID(rule.Key) == protocol.RelayIDOf(f.key.Public()) {
		return none, badOption("that is this relay itself")
	}
	return none, f.store.Update(ctx, []string{wakeRules}, func(tx relaystore.Tx) error {
		tx.Wake(relaystore.Wakeup{Topic: wakeRules})
		if rule.Value == NoRule {
			return peerRules.Delete(tx, rule.Key)
		}
		return peerRules.Put(tx, rule.Key, rule.Value)
	})
}

// ruleLoader gives the mesh the rules that the operator has stored.
type ruleLoader struct {
	store relaystore.Store
	mesh  *mesh.Mesh
}

func (l ruleLoader) load(ctx context.Context) error {
	rules, err := core.View(ctx, l.store, func(r relaystore.Reader) ([]relaystore.Keyed[Rule], error) {
		return peerRules.Scan(r, relaystore.Keys{})
	})
	if err != nil {
		return err
	}
	lists := map[Rule][]protocol.RelayID{}
	for _, rule := range rules {
		lists[rule.Value] = append(lists[rule.Value], protocol.RelayID(rule.Key))
	}
	l.mesh.SetRules(lists[Allowed], lists[Denied])
	return nil
}

// follow keeps this process's rules as the store has them, whichever process changed them.
func (l ruleLoader) follow(ctx context.Context) {
	changed := worker.NewNudge()
	defer l.store.Watch(func(w relaystore.Wakeup) {
		if w.Topic == wakeRules || w.Topic == relaystore.Missed {
			changed.Send()
		}
	})()
	for wait := time.Duration(0); changed.Wait(ctx, wait); {
		wait = 24 * time.Hour
		if err := l.load(ctx); err != nil {
			wait = time.Second
		} else {
			l.mesh.Enforce()
		}
	}
}
