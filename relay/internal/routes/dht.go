package routes

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/peer"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const lookupTimeout = 8 * time.Second

// GetValue implements [mesh.Values].
func (t *Table) GetValue(ctx context.Context, _ peer.Caller, key peer.DHTKey) ([]byte, error) {
	known, err := core.View(ctx, t.env.Store, func(r relaystore.Reader) (Known, error) {
		known, _, err := floors.Get(r, string(key[:]))
		return known, err
	})
	if _, unusable := known.Home(t.env.Now()); err != nil || unusable != nil || t.mesh.Member(ctx, known.Relay) != nil {
		return nil, err
	}
	return known.JSON, nil
}

// PutValue implements [mesh.Values].
func (t *Table) PutValue(ctx context.Context, from peer.Caller, key peer.DHTKey, value []byte) (bool, error) {
	if !from.Pinned {
		if err := t.offers.Take(from.Subnet); err != nil {
			return false, err
		}
	}
	return t.offerValue(ctx, key, value, Source(from.Pinned))
}

func (t *Table) offerValue(ctx context.Context, key peer.DHTKey, value []byte, from Source) (bool, error) {
	var route protocol.Route
	if err := protocol.Decode(value, &route); err != nil {
		return false, err
	}
	if t.env.Network.RouteKey(route.Account) != key {
		return false, protocol.Errorf(protocol.BadRequest, "the route does not belong under this key")
	}
	return t.Offer(ctx, route, from)
}

// Fetch asks one relay for an account's route, and applies it if it is valid.
func (t *Table) Fetch(ctx context.Context, relay protocol.RelayID, account protocol.AccountID) error {
	key := t.env.Network.RouteKey(account)
	value, err := t.mesh.Transport().GetFrom(ctx, string(relay), key)
	if err != nil || value == nil {
		return err
	}
	if _, err := t.offerValue(ctx, key, value, Trusted); protocol.CodeOf(err) == "" {
		return err
	}
	return nil // an invalid route is as good as none
}

// Resolve returns an account's usable route: the stored one, or else what
// [Table.Refresh] finds.
func (t *Table) Resolve(ctx context.Context, account protocol.AccountID, from Source) (Known, error) {
	known, err := t.Stored(ctx, account)
	if _, unusable := known.Home(t.env.Now()); err == nil && unusable != nil {
		return t.Refresh(ctx, account, from)
	}
	t.Suggest(known)
	return known, err
}

// Refresh asks the DHT, the pinned relays and the last known home, and returns
// the best route known after that. Without a usable one it refuses as
// [Known.Home] does, or with temporarily_unavailable if it could not tell.
func (t *Table) Refresh(ctx context.Context, account protocol.AccountID, from Source) (Known, error) {
	if err := t.env.Network.CheckAccount(account); err != nil {
		return Known{}, err
	}
	conclusive, err := t.search(ctx, leaderParams{Account: account, From: from})
	if err != nil && protocol.CodeOf(err) == "" {
		return Known{}, err
	}
	known, err := t.Stored(ctx, account)
	if err != nil {
		return known, err
	}
	t.Suggest(known)
	_, err = known.Home(t.env.Now())
	if !conclusive && protocol.CodeOf(err) == protocol.RouteNotFound {
		err = protocol.Errorf(protocol.TemporarilyUnavailable, "too few relays answered to tell where the account lives")
	}
	return known, err
}

// leaderParams holds the parameters of what only the elected process can do.
type leaderParams struct {
	Account protocol.AccountID
	From    Source
	Route   []byte
}

// searchOnce shares one lookup among all who ask meanwhile, so it does not end with its caller.
func (t *Table) searchOnce(ctx context.Context, e leaderParams) (conclusive bool, _ error) {
	select {
	case result := <-t.lookups.DoChan(fmt.Sprint(e.Account, e.From), func() (any, error) {
		return t.lookup(context.WithoutCancel(ctx), e.Account, e.From), nil
	}):
		return result.Val.(bool), nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

// lookup applies every route found, and reports whether finding none would be proof.
func (t *Table) lookup(ctx context.Context, account protocol.AccountID, from Source) (conclusive bool) {
	known, err := t.Stored(ctx, account)
	if err != nil {
		return false
	}
	var lastHome []string
	if known.Relay != "" && known.Relay != t.env.ID && t.mesh.Allowed(known.Relay) == nil {
		t.Suggest(known)
		lastHome = append(lastHome, string(known.Relay))
	}
	key := t.env.Network.RouteKey(account)
	asking, cancel := context.WithTimeout(ctx, lookupTimeout+t.mesh.Lag(known.Relay))
	defer cancel()
	values, err := t.mesh.Transport().Get(asking, key, lastHome...)
	conclusive = err == nil || errors.Is(err, peer.ErrNoPeers) && !t.mesh.NeedsReplica(asking)

	ctx, cancel = context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	for _, value := range values {
		if bytes.Equal(value, known.JSON) {
			continue
		}
		current, err := t.offerValue(ctx, key, value, from)
		noRoom := err == nil && !current && known.JSON == nil
		if code := protocol.CodeOf(err); noRoom || err != nil && (code == "" || code.Temporary()) {
			conclusive = false
		}
	}
	return conclusive
}
