package groups

import (
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/snapshot"
	"github.com/godwit-im/godwit/crypto/vault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// Snapshots is the groups' part in a backup or a transfer.
type Snapshots struct{ groups *Groups }

// NewSnapshots returns the [snapshot.Module] for a profile's groups.
func NewSnapshots(m *Groups) *Snapshots { return &Snapshots{m} }

// Kind implements [snapshot.Module].
func (sn *Snapshots) Kind() history.Kind { return history.Group }

// Sections implements [snapshot.Module]. Member keys and epoch secrets belong to the account and
// not to a device, so whoever merges them needs nobody's approval. The key chains are left out.
func (sn *Snapshots) Sections() []snapshot.Section {
	return append(sn.groups.Keeper.Sections(),
		snapshot.TableSection(records, exportGroup, sn.mergeGroup),
		snapshot.TableSection(epochs, exportEpoch, sn.mergeEpoch),
		snapshot.TableSection(operations, exportOperation, mergeOperation),
		snapshot.TableSection(points, exportPoint, mergePoint),
		snapshot.TableSection(authors, exportSigner, mergeSigner),
		snapshot.TableSection(changes, exportChange, mergeChange),
		snapshot.TableSection(placements, exportPlaces, mergePlaces),
		snapshot.TableSection(waiting, exportWaiting, sn.mergeWaiting),
		snapshot.TableSection(locked, exportLocked, sn.mergeWaiting),
		snapshot.TableSection(invitations, exportInvitation, mergeInvitation),
	)
}

// Adopt implements [snapshot.Module].
func (sn *Snapshots) Adopt(tx *profile.Tx, message history.Message) {
	if message.LocalID != "" {
		seen.Put(tx, within(tx, group.ID(message.Chat), string(message.From), message.LocalID), true)
	}
}

// Merged implements [snapshot.Module].
func (sn *Snapshots) Merged(tx *profile.Tx) { sn.groups.watcher.Reload(tx) }

type exportedGroup struct {
	Record Record
	Roster *Roster `json:",omitzero"`
}

// exportGroup leaves out what this device has under way, and what the host tells anew.
func exportGroup(tx *profile.Tx, key profile.Key, r Record) (exportedGroup, bool) {
	r.Opening, r.Promised, r.Problem, r.Requests, r.Rotating, r.Rekeying = nil, nil, "", nil, false, false
	r.Replacing, r.Moving, r.Farewell = nil, nil, nil
	exported := exportedGroup{Record: r}
	if roster, ok := rosters.Get(tx, key); ok {
		exported.Roster = &roster
	}
	return exported, true
}

// mergeGroup takes only the keys of a group whose chain is being read here already.
func (sn *Snapshots) mergeGroup(tx *profile.Tx, theirs exportedGroup) {
	id := theirs.Record.ID
	if key := keyOf(tx, id); !records.Has(tx, key) {
		records.Put(tx, key, theirs.Record)
		for _, wire := range theirs.Record.Successors {
			chatIDs.Put(tx, keyOf(tx, wire), id)
		}
		if theirs.Roster != nil {
			rosters.Put(tx, key, *theirs.Roster)
		}
		g, _ := Get(tx, id) // a failure sticks to tx
		sn.groups.begin(tx, g).putChat()
		return
	}
	_, _ = sn.groups.change(tx, id, func(u *update) { // it is stored
		var learnt bool
		if r := theirs.Record; r.Base > u.Base && r.Membership == Joined && r.Following == nil {
			switchTo(u, r.Successor, r.Base, r.Host)
		}
		for _, private := range theirs.Record.Keys {
			learnt = u.addKey(private) || learnt
		}
		if learnt {
			u.unlockAll()
			u.checkKey()
		}
	})
}

type exportedEpoch struct {
	// Group is the ID on the wire.
	Group  group.ID
	Number int64
	Epoch  epoch
	Client *protocol.Key32 `json:",omitzero"`
}

func groupAt(tx *profile.Tx, key profile.Key) (Record, bool) {
	return records.Get(tx, key[:vault.BlindSize])
}

func exportEpoch(tx *profile.Tx, key profile.Key, e epoch) (exportedEpoch, bool) {
	r, ok := groupAt(tx, key)
	exported := exportedEpoch{Group: r.WireID(), Number: int64(key.Last()), Epoch: e}
	if e.Context != nil {
		if client, known := clientSecret(tx, r.ID, e.Context.Commitment); known {
			exported.Client = &client
		}
	}
	return exported, ok
}

func (sn *Snapshots) mergeEpoch(tx *profile.Tx, theirs exportedEpoch) {
	id, present := presentAs(tx, theirs.Group)
	if !present {
		return
	}
	_, _ = sn.groups.change(tx, id, func(u *update) { // the group may have been erased meanwhile
		if theirs.Client != nil {
			clientSecrets.Put(tx, within(tx, u.ID, theirs.Epoch.Context.Commitment.String()), *theirs.Client)
		}
		ours := epochAt(tx, u.ID, theirs.Number)
		switch {
		case ours.Secret != nil:
			return
		case ours.Context == nil:
			ours = theirs.Epoch
		case theirs.Epoch.Secret != nil:
			ours.Secret, ours.Box, ours.Relay = theirs.Epoch.Secret, nil, nil
		}
		u.putEpoch(theirs.Number, ours)
		u.fillIn(theirs.Number)
		if u.KeyMissing {
			u.checkKey()
		}
	})
}

type exportedOperation struct {
	Sequence  int64
	Operation group.SignedOperation
}

func exportOperation(_ *profile.Tx, key profile.Key, op group.SignedOperation) (exportedOperation, bool) {
	return exportedOperation{int64(key.Last()), op}, true
}

// mergeOperation takes what is part of the chain as far as it has been read here.
func mergeOperation(tx *profile.Tx, theirs exportedOperation) {
	id, present := presentAs(tx, theirs.Operation.Operation.Group)
	if present && theirs.Sequence < Peek(tx, id).Next {
		operations.Put(tx, keyOf(tx, id).Then(uint64(theirs.Sequence)), theirs.Operation)
	}
}

type exportedWaiting struct {
	Group   group.ID
	Message sealed
}

func exportWaiting(tx *profile.Tx, key profile.Key, s sealed) (exportedWaiting, bool) {
	r, ok := groupAt(tx, key)
	return exportedWaiting{r.ID, s}, ok
}

func (sn *Snapshots) mergeWaiting(tx *profile.Tx, theirs exportedWaiting) {
	_, _ = sn.groups.change(tx, theirs.Group, func(u *update) { // likewise
		s := theirs.Message
		if _, taken := history.AtSequence(tx, u.chat, s.Sequence); !taken && s.Envelope.Group == u.WireID() {
			entry := u.entry(s)
			entry.Waiting = true
			history.Backfill(tx, entry, s.Sequence)
			waiting.Put(tx, u.key.Then(uint64(s.Envelope.Epoch), uint64(s.Sequence)), s)
			u.fillIn(s.Envelope.Epoch)
		}
	})
}

type exportedInvitation struct {
	Invitation group.Invitation
	Request    history.Request
}

func exportInvitation(tx *profile.Tx, _ profile.Key, invitation group.Invitation) (exportedInvitation, bool) {
	request, ok := history.GetRequest(tx, invitationID(invitation.Invite.Group))
	return exportedInvitation{invitation, request}, ok
}

func mergeInvitation(tx *profile.Tx, theirs exportedInvitation) {
	key := tx.Blind(theirs.Request.ID)
	if g, _ := records.Get(tx, keyOf(tx, theirs.Invitation.Invite.Group)); !g.Membership.active() && !invitations.Has(tx, key) && !isAnswered(tx, theirs.Invitation.Invite) {
		invitations.Put(tx, key, theirs.Invitation)
		history.MergeRequest(tx, theirs.Request)
	}
}
