// Package routes keeps what a relay knows of where accounts live. Every route,
// from whatever source, passes [Table.Verify] and then [Table.Apply], which
// keeps each account's revision floor for good.
package routes

import (
	"context"
	"crypto/sha256"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/singleflight"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/limiter"
	"github.com/godwit-im/godwit/relay/internal/mesh"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	floors   = relaystore.Table[Known]("routes") // by DHT key
	counters = relaystore.Table[int]("route counters")

	strangerCount = "strangers"
)

// SharedScope guards what route changes touch beyond one account: counters and pins.
const SharedScope = "federation"

// Scopes are those to lock in order to apply a route of account.
func Scopes(account protocol.AccountID) []string { return []string{string(account), SharedScope} }

// Known is the highest route seen for an account. Its zero value is none.
type Known struct {
	Revision  int64            `json:"revision"`
	Content   protocol.Digest  `json:"content"`
	Conflict  bool             `json:"conflict,omitzero"`
	Relay     protocol.RelayID `json:"relay"`
	ExpiresAt int64            `json:"expires_at"`
	JSON      jsontext.Value   `json:"route"`
	// Godwit says that the route has godwit_relay, and Endpoint is the one in it.
	Godwit   bool   `json:"godwit,omitzero"`
	Endpoint string `json:"endpoint,omitzero"`
	// Former is the relay that the account was last known to live on before.
	Former protocol.RelayID `json:"former,omitzero"`
}

// Home returns the account's home. It refuses with invalid_state while two
// routes share the highest revision, and with route_not_found if there is none.
func (k Known) Home(now time.Time) (protocol.RelayID, error) {
	switch {
	case k.Conflict:
		return "", protocol.Errorf(protocol.InvalidState, "the account has two different routes with the same revision")
	case now.Unix() >= k.ExpiresAt:
		return "", protocol.Errorf(protocol.RouteNotFound, "no route to the account is known")
	}
	return k.Relay, nil
}

// Route returns the document.
func (k Known) Route() (route protocol.Route, err error) {
	err = route.UnmarshalJSON(k.JSON)
	return route, err
}

// Change is a step of an account's floor, or the discovery of a conflict.
type Change struct {
	Account  protocol.AccountID
	Old, New Known
}

// Source says how far the giver of a route is trusted to use up space.
type Source bool

// A stranger's routes count against a cap.
const (
	Stranger Source = false
	Trusted  Source = true
)

// Config holds the limits on strangers.
type Config struct {
	MaxStrangerRoutes int
	// StrangerRate limits the routes offered from one subnet.
	StrangerRate limiter.Rate
}

// Table is safe for concurrent use once its listeners are set.
type Table struct {
	env          core.Env
	mesh         *mesh.Mesh
	cfg          Config
	floors       core.Memo[Known]
	offers       *limiter.Limiter
	lookups      singleflight.Group
	listeners    []func(relaystore.Tx, Change) error
	unreplicated unreplicated
	// These run in the elected process.
	search, replicate func(context.Context, leaderParams) (bool, error)
}

// New returns the table, which is also this relay's share of the DHT.
func New(env core.Env, m *mesh.Mesh, cfg Config) *Table {
	t := &Table{env: env, mesh: m, cfg: cfg, floors: core.NewMemo(floors), offers: limiter.New(cfg.StrangerRate), unreplicated: newUnreplicated()}
	t.search, t.replicate = mesh.OnLeader(m, "route.search", t.searchOnce), mesh.OnLeader(m, "route.replicate", t.put)
	m.OnConnected(func(protocol.RelayID) { t.unreplicated.retry.Send() })
	t.OnChange(t.scheduleRepublication)
	return t
}

// OnChange adds a listener that runs inside the transaction of each change.
func (t *Table) OnChange(fn func(relaystore.Tx, Change) error) { t.listeners = append(t.listeners, fn) }

// Known returns the highest route seen for account, which may have expired.
func (t *Table) Known(r relaystore.Reader, account protocol.AccountID) (Known, error) {
	key := t.env.Network.RouteKey(account)
	return t.floors.Get(r, string(key[:]))
}

// Stored is [Table.Known] outside a transaction.
func (t *Table) Stored(ctx context.Context, account protocol.AccountID) (Known, error) {
	return core.View(ctx, t.env.Store, func(r relaystore.Reader) (Known, error) { return t.Known(r, account) })
}

// Verified is a final route whose signatures and times have been checked.
type Verified struct{ route protocol.Route }

// Verify checks a final route. On the open network a route that carries its
// relay's key needs no call; any other needs that relay's descriptor.
func (t *Table) Verify(ctx context.Context, route protocol.Route) (Verified, error) {
	var key protocol.PublicKey
	if route.Relay != nil && t.mesh.Open() {
		key = route.Relay.Key
	} else {
		// Only a route that its account really signed may cause a call.
		if err := route.VerifyDraft(t.env.Network, t.env.Now()); err != nil {
			return Verified{}, err
		}
		descriptor, err := t.mesh.Descriptor(ctx, route.RelayID)
		if protocol.CodeOf(err) == protocol.Forbidden {
			return Verified{}, err
		} else if err != nil {
			return Verified{}, protocol.Errorf(protocol.TemporarilyUnavailable, "the descriptor of the route's relay cannot be had")
		}
		key = descriptor.Key
	}
	if err := route.Verify(t.env.Network, key, t.env.Now()); err != nil {
		return Verified{}, err
	}
	return Verified{route}, nil
}

// Refusal says why a route with this revision and content would not become
// current: stale_state or state_conflict. It is nil for the current route itself.
func (k Known) Refusal(route protocol.Route) error {
	switch {
	case k.JSON == nil || route.Revision > k.Revision:
	case route.Revision < k.Revision:
		return protocol.Errorf(protocol.StaleState, "a route with a higher revision is known")
	case k.Conflict || k.Content != sha256.Sum256(route.Content()):
		return protocol.Errorf(protocol.StateConflict, "another route has this revision")
	}
	return nil
}

// Apply raises the account's floor to a route, or records that it conflicts with
// the one there. It reports whether the route is now the current one. The
// transaction must hold [Scopes].
func (t *Table) Apply(tx relaystore.Tx, v Verified, from Source) (current bool, err error) {
	route := v.route
	if route.IsZero() {
		return false, protocol.Errorf(protocol.InternalError, "the route was not verified")
	}
	old, err := t.Known(tx, route.Account)
	if err != nil {
		return false, err
	}
	next := old
	switch refusal := old.Refusal(route); {
	case protocol.CodeOf(refusal) == protocol.StateConflict && !old.Conflict:
		next.Conflict = true
	case refusal != nil || old.JSON != nil && route.Revision == old.Revision:
		return refusal == nil, nil
	default:
		next = Known{
			Revision: route.Revision, Content: sha256.Sum256(route.Content()), Relay: route.RelayID,
			ExpiresAt: route.ExpiresAt, JSON: jsontext.Value(route.JSON()), Former: old.Former,
		}
		next.Godwit = route.Relay != nil
		if next.Godwit {
			next.Endpoint = route.Relay.Endpoint
		}
		if old.Relay != next.Relay {
			next.Former = old.Relay
		}
	}
	if old.JSON == nil && from == Stranger {
		count, _, err := counters.Get(tx, strangerCount)
		if err != nil || count >= t.cfg.MaxStrangerRoutes {
			return false, err
		}
		if err := counters.Put(tx, strangerCount, count+1); err != nil {
			return false, err
		}
	}
	key := t.env.Network.RouteKey(route.Account)
	if err := floors.Put(tx, string(key[:]), next); err != nil {
		return false, err
	}
	for _, fn := range t.listeners {
		if err := fn(tx, Change{route.Account, old, next}); err != nil {
			return false, err
		}
	}
	return !next.Conflict, nil
}

// Offer verifies and applies a route.
func (t *Table) Offer(ctx context.Context, route protocol.Route, from Source) (current bool, err error) {
	verified, err := t.Verify(ctx, route)
	if err != nil {
		return false, err
	}
	return core.Update(ctx, t.env.Store, Scopes(route.Account), func(tx relaystore.Tx) (bool, error) {
		return t.Apply(tx, verified, from)
	})
}

// Suggest tells the mesh where a route says that its relay is, before a call there.
func (t *Table) Suggest(k Known) {
	if k.Endpoint != "" {
		t.mesh.Remember(k.Relay, mesh.Contact{FromRoute: k.Endpoint})
	}
}
