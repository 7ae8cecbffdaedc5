package groups

import (
	"cmp"
	"slices"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// syncBatch keeps a message between the account's devices far below the size of an envelope.
const syncBatch = 200

// keySync gives the account's other devices the groups' keys, and takes theirs.
type keySync struct {
	*core.Core
	groups *Groups
}

func (ks *keySync) register() {
	ks.Inbox.Handle(group.TypeStateRequest, fromOwnDevice(ks.onStateRequest))
	ks.Inbox.Handle(group.TypeStateSync, fromOwnDevice(ks.onStateSync))
	ks.Inbox.Handle(group.TypeSecretSync, fromOwnDevice(ks.onSecretSync))
	ks.Inbox.Handle(typeNextKey, fromOwnDevice(ks.onNextKey))
	ks.OnDevices(ks.onDevices)
	ks.OnRepeat(func(tx *profile.Tx) { ks.onStateRequest(tx, group.StateRequest{}) })
}

func fromOwnDevice[T any](handle func(*profile.Tx, T)) inbox.Handler {
	return inbox.FromOwnDevice(func(tx *profile.Tx, _ inbox.Incoming, body T) error {
		handle(tx, body)
		return nil
	})
}

// tell queues an object for the account's other devices.
func tell[T any](tx *profile.Tx, m *Groups, typ string, body T) {
	if _, err := contacts.Send(tx, m.book, m.Account, "", typ, body); err != nil {
		m.Log.Error("a group's keys could not be queued for the other devices", "error", err)
	}
}

// privateState returns what another device needs to follow the group, if this one has the key in use.
func (g Group) privateState(tx *profile.Tx, me protocol.AccountID) (group.PrivateState, bool) {
	private, have := g.privateKey(g.Chain.Members[me].Key)
	state := group.PrivateState{Group: g.WireID(), Host: g.Host.ID, Key: private}
	if g.Successor != "" {
		state.Chat, state.Base = g.ID, g.Base
	}
	if g.Host.Endpoint != "" {
		state.Hint = new(hosted.Latest(tx, g.Host))
	}
	return state, have && g.Membership == Joined && g.Following == nil
}

func (ks *keySync) onStateRequest(tx *profile.Tx, request group.StateRequest) {
	var states []group.PrivateState
	var secrets []group.HistorySecret
	for key, record := range records.Scan(tx, profile.Range{}) {
		if request.Group != "" && ChatOf(tx, request.Group) != record.ID {
			continue
		}
		g, _ := Get(tx, record.ID) // a failure sticks to tx
		state, ok := g.privateState(tx, ks.Account)
		if !ok {
			continue
		}
		states = append(states, state)
		// Boxes of earlier epochs may be for keys that this one has replaced.
		for place, e := range epochs.Scan(tx, profile.Range{Prefix: key}) {
			if number := int64(place.Last()); e.Secret != nil && e.Context != nil && number < g.Chain.Epoch {
				secrets = append(secrets, group.HistorySecret{Group: g.WireID(), Epoch: number, Secret: *e.Secret})
			}
		}
	}
	for batch := range slices.Chunk(states, syncBatch) {
		tell(tx, ks.groups, group.TypeStateSync, group.StateSync{States: batch})
	}
	for batch := range slices.Chunk(secrets, syncBatch) {
		tell(tx, ks.groups, group.TypeSecretSync, group.SecretSync{Secrets: batch})
	}
}

func (ks *keySync) onStateSync(tx *profile.Tx, sync group.StateSync) {
	for _, state := range sync.States {
		host := session.Target{ID: state.Host}
		if state.Hint != nil && state.Hint.Key.RelayID() == state.Host {
			host = session.TargetOf(*state.Hint)
		}
		u := ks.groups.beginOrAdd(tx, cmp.Or(state.Chat, ChatOf(tx, state.Group)), host)
		moved := state.Chat != "" && state.Base > u.Base
		if moved {
			switchTo(u, state.Group, state.Base, host)
		}
		// A room's key comes with the application and again with the approval. In between, this
		// device may have taken the end of an earlier membership for the end of this one.
		mayBeBack := u.Membership == Removed && (u.Chain.Settings.RoomOf != "" || !u.Chain.Exists())
		if u.WireID() != state.Group || !u.addKey(state.Key) && !mayBeBack && !moved {
			continue
		}
		// Whether the account is a member is for the chain to say.
		if !u.Membership.active() && (!u.Chain.Closed || moved) {
			u.Membership, u.Ended, u.AppliedUntil = Pending, "", 0
		}
		u.Shared = group.PublicKey(state.Key)
		u.unlockAll()
		u.checkKey()
		u.save()
	}
}

// onSecretSync keeps secrets of epochs that may not have been reached yet. One is used only for a
// message that has passed the chain, and so only for an epoch that the group has had.
func (ks *keySync) onSecretSync(tx *profile.Tx, sync group.SecretSync) {
	touched := map[group.ID][]int64{}
	for _, s := range sync.Secrets {
		id, present := presentAs(tx, s.Group)
		if e := epochAt(tx, id, s.Epoch); present && e.Secret == nil {
			e.Secret, touched[id] = &s.Secret, append(touched[id], s.Epoch)
			epochs.Put(tx, keyOf(tx, id).Then(uint64(s.Epoch)), e)
		}
	}
	for id, numbers := range touched {
		_, _ = ks.groups.change(tx, id, func(u *update) { // a group that is not stored yet has nothing waiting
			for _, number := range numbers {
				u.fillIn(number)
			}
			u.checkKey()
		})
	}
}

// onDevices acts on the device that has removed another. In each group it has the user's member key and the
// client secret replaced. Every host replaces its own part of the key by itself.
func (ks *keySync) onDevices(tx *profile.Tx, change account.DeviceChange) {
	if !ks.First() || len(change.Removed) == 0 {
		return
	}
	for _, record := range records.Scan(tx, profile.Range{}) {
		_, _ = ks.groups.change(tx, record.ID, func(u *update) { // it was found just now
			if u.Unserved != nil {
				u.giveUpUnserved()
			}
			switch {
			case u.Membership == Joined && u.Chain.Owner == u.me:
				u.Rekeying = true
			case u.Membership.active():
				u.Replacing = &replacement{} // the device may also know a key that is waiting for approval
			}
		})
		tx.OnCommit(func() { ks.groups.watcher.Nudge(string(record.ID)) })
	}
}

func (ks *keySync) onNextKey(tx *profile.Tx, next nextKey) {
	_, _ = ks.groups.change(tx, next.Group, func(u *update) { // a group that is not stored yet asks for its key later
		if u.addKey(next.Private) {
			u.unlockAll()
			u.checkKey()
		}
	})
}
