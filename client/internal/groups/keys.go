package groups

import (
	"context"
	"slices"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// epoch is what is known of one key epoch. Its parts arrive separately, in any order.
type epoch struct {
	// Context, from the verified chain, is what the user's box for this epoch is bound to.
	Context *group.ClientBox `json:",omitzero"`
	// Box and Relay come from the host, and are kept only until they have given Secret.
	Box   *group.Box      `json:",omitzero"`
	Relay *protocol.Key32 `json:",omitzero"`
	// Secret is the application secret. It may also come from another of the account's devices.
	Secret *protocol.Key32 `json:",omitzero"`
}

func epochAt(tx *profile.Tx, id group.ID, number int64) epoch {
	e, _ := epochs.Get(tx, keyOf(tx, id).Then(uint64(number)))
	return e
}

func (u *update) putEpoch(number int64, e epoch) {
	epochs.Put(u.tx, u.key.Then(uint64(number)), e)
	delete(u.secrets, number)
}

func (u *update) enterEpoch(number int64, commitment protocol.Digest, key protocol.Key32) {
	e := epochAt(u.tx, u.ID, number)
	e.Context = &group.ClientBox{Group: u.WireID(), Account: u.me, Key: key, Commitment: commitment}
	u.putEpoch(number, e)
}

// secret returns an epoch's application secret, or nil.
func (u *update) secret(number int64) *protocol.Key32 {
	if _, ok := u.secrets[number]; !ok {
		u.secrets[number] = epochAt(u.tx, u.ID, number).Secret
	}
	return u.secrets[number]
}

func clientSecret(tx *profile.Tx, id group.ID, commitment protocol.Digest) (protocol.Key32, bool) {
	return clientSecrets.Get(tx, within(tx, id, commitment.String()))
}

// fetchKeys asks for the keys up to the chain's epoch that have not been fetched. On a new
// connection it also asks again for those that messages still wait for.
func (v *visit) fetchKeys(ctx context.Context, g Group, chain group.State) (pages []group.KeyPage, err error) {
	from := g.NextKey
	if !v.isRead(v.id, v.conn) {
		err = v.Store.View(func(tx *profile.Tx) error {
			if key, held := waiting.First(tx, profile.Range{Prefix: keyOf(tx, v.id)}); key != nil {
				from = min(from, held.Envelope.Epoch)
			}
			return nil
		})
	}
	_, isMember := chain.Members[v.Account]
	_, wasMember := g.Known[v.Account]
	for err == nil && (isMember || wasMember) && from <= chain.Epoch {
		var page group.KeyPage
		page, err = session.Call[group.KeyPage](ctx, v.conn, group.MethodKeySync, group.SyncParams{Group: v.wire, After: new(from - 1)})
		if err != nil {
			break
		}
		// The epochs of a chain may be far apart, so a host could make up pages for ever.
		pages = append(pages, page)
		if !page.HasMore || page.Keys[0].Epoch < from || len(pages) == 100 {
			break
		}
		from = page.Keys[len(page.Keys)-1].Epoch + 1
	}
	return pages, err
}

// takeKeys stores a page of keys, up to the latest epoch that has been verified.
func (u *update) takeKeys(page group.KeyPage, latest int64) {
	self := u.m.Self
	var previous epoch
	for _, entry := range page.Keys {
		e := epochAt(u.tx, u.ID, entry.Epoch)
		if entry.Epoch > latest {
			return
		}
		if e.Context == nil {
			continue // by the chain, the user was not a member then
		}
		e.Box = entry.Client
		if e.Box == nil && previous.Context != nil && *previous.Context == *e.Context {
			e.Box = previous.Box
		}
		previous = e
		relay, err := group.RelayBox{Group: u.WireID(), Account: u.me, Device: self.DeviceID, Epoch: entry.Epoch}.
			Open(self.Network, entry.Relay, self.Device.EncryptionKey())
		if err != nil || e.Box == nil {
			u.m.Log.Warn("a group's host handed over a key that is not valid", "epoch", entry.Epoch)
			continue
		}
		u.NextKey, e.Relay = max(u.NextKey, entry.Epoch+1), &relay
		if learnt := u.unlock(entry.Epoch, e); learnt {
			u.unlockAll()
		}
	}
}

// unlock stores an epoch, with its secret if the parts for that are here, and then fills in its
// messages. It reports whether it has learnt a client secret.
func (u *update) unlock(number int64, e epoch) (learnt bool) {
	client, known := clientSecret(u.tx, u.ID, e.Context.Commitment)
	if private, have := u.privateKey(e.Context.Key); !known && have {
		var err error
		client, err = e.Context.Open(u.m.Network, *e.Box, private)
		if err == nil {
			clientSecrets.Put(u.tx, within(u.tx, u.ID, e.Context.Commitment.String()), client)
			learnt = true
		}
	}
	if known || learnt {
		// The first secret stays: a host cannot swap the key of messages that were read with it.
		if e.Secret == nil {
			e.Secret = new(group.EpochSecret(u.m.Network, u.WireID(), number, client, *e.Relay))
		}
		e.Box, e.Relay = nil, nil
	}
	u.putEpoch(number, e)
	u.fillIn(number)
	return learnt
}

// unlockAll tries every epoch that lacks only the client secret.
func (u *update) unlockAll() {
	for again := true; again; {
		again = false
		for key, e := range epochs.Scan(u.tx, profile.Range{Prefix: u.key}) {
			if e.Relay != nil && u.unlock(int64(key.Last()), e) {
				again = true
			}
		}
	}
}

// addKey keeps a member private key, and reports whether it is new. Which key counts is for the
// chain to say, so none replaces another.
func (u *update) addKey(private protocol.Key32) bool {
	if slices.Contains(u.Keys, private) {
		return false
	}
	u.Keys = append(u.Keys, private)
	return true
}

// newKey makes and keeps a member key, and returns its public half.
func (u *update) newKey() protocol.Key32 {
	private := group.NewSecret()
	u.addKey(private)
	return group.PublicKey(private)
}

// checkKey notes whether the present epoch can be read, and keeps the account's other devices in step.
func (u *update) checkKey() {
	if u.Membership != Joined || u.Following != nil {
		return
	}
	u.KeyMissing = u.secret(u.Chain.Epoch) == nil && u.NextKey > u.Chain.Epoch
	u.KeyAsked = u.KeyAsked && u.KeyMissing
	switch key := u.Chain.Members[u.me].Key; {
	case !u.m.HasOtherDevices(): // so nobody has the key, and an owner needs nobody's approval for a new one
		u.Rekeying = u.Rekeying || u.KeyMissing && u.Chain.Owner == u.me
	case u.KeyMissing && !u.was.KeyMissing:
		tell(u.tx, u.m, group.TypeStateRequest, group.StateRequest{Group: u.WireID()})
	case !u.KeyMissing && u.Shared != key:
		if state, ok := u.privateState(u.tx, u.me); ok {
			u.Shared = key
			tell(u.tx, u.m, group.TypeStateSync, group.StateSync{States: []group.PrivateState{state}})
		}
	}
}
