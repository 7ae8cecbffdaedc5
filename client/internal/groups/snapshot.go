package groups

import (
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/snapshot"
	"github.com/godwit-im/godwit/crypto/vault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

var _ snapshot.Module = (*Groups)(nil)

// Sections implements [snapshot.Module]. Member keys and epoch secrets belong to the account and
// not to a device, so whoever merges them reads and writes at once, with nobody's approval.
func (m *Groups) Sections() []snapshot.Section {
	return []snapshot.Section{
		snapshot.TableSection(records, carryGroup, m.mergeGroup),
		snapshot.TableSection(epochs, carryEpoch, m.mergeEpoch),
		snapshot.TableSection(operations, carryOperation, mergeOperation),
		snapshot.TableSection(waiting, carryWaiting, m.mergeWaiting),
		snapshot.TableSection(invitations, carryInvitation, mergeInvitation),
	}
}

// Adopt implements [snapshot.Module].
func (m *Groups) Adopt(tx *profile.Tx, message history.Message) {
	if message.LocalID != "" {
		seen.Put(tx, within(tx, group.ID(message.Chat), string(message.From), message.LocalID), true)
	}
}

// Merged implements [snapshot.Module].
func (m *Groups) Merged(tx *profile.Tx) { m.watcher.Reload(tx) }

type carriedGroup struct {
	Record Record
	Roster *Roster `json:",omitzero"`
}

// carryGroup leaves out what this device has under way, and what the host tells anew.
func carryGroup(tx *profile.Tx, key profile.Key, r Record) (carriedGroup, bool) {
	r.Opening, r.Promised, r.Problem, r.Requests, r.Rotating, r.Rekeying = nil, nil, "", nil, false, false
	r.Replacing = nil
	carried := carriedGroup{Record: r}
	if roster, ok := rosters.Get(tx, key); ok {
		carried.Roster = &roster
	}
	return carried, true
}

// mergeGroup takes only the keys of a group whose chain is being read here already.
func (m *Groups) mergeGroup(tx *profile.Tx, theirs carriedGroup) {
	id := theirs.Record.ID
	if key := keyOf(tx, id); !records.Has(tx, key) {
		records.Put(tx, key, theirs.Record)
		if theirs.Roster != nil {
			rosters.Put(tx, key, *theirs.Roster)
		}
		g, _ := Get(tx, id) // a failure sticks to tx
		m.begin(tx, g).putChat()
		return
	}
	_, _ = m.change(tx, id, func(u *update) { // it is stored
		var learnt bool
		for _, private := range theirs.Record.Keys {
			learnt = u.addKey(private) || learnt
		}
		if learnt {
			u.unlockAll()
			u.checkKey()
		}
	})
}

type carriedEpoch struct {
	Group  group.ID
	Number int64
	Epoch  epoch
	Client *protocol.Key32 `json:",omitzero"`
}

func groupAt(tx *profile.Tx, key profile.Key) (group.ID, bool) {
	record, ok := records.Get(tx, key[:vault.BlindSize])
	return record.ID, ok
}

func carryEpoch(tx *profile.Tx, key profile.Key, e epoch) (carriedEpoch, bool) {
	id, ok := groupAt(tx, key)
	carried := carriedEpoch{Group: id, Number: int64(key.Last()), Epoch: e}
	if e.Context != nil {
		if client, known := clientSecret(tx, id, e.Context.Commitment); known {
			carried.Client = &client
		}
	}
	return carried, ok
}

func (m *Groups) mergeEpoch(tx *profile.Tx, theirs carriedEpoch) {
	_, _ = m.change(tx, theirs.Group, func(u *update) { // the group may have been erased meanwhile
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
		if u.fillIn(theirs.Number); u.KeyMissing {
			u.checkKey()
		}
	})
}

type carriedOperation struct {
	Sequence  int64
	Operation group.SignedOperation
}

func carryOperation(_ *profile.Tx, key profile.Key, op group.SignedOperation) (carriedOperation, bool) {
	return carriedOperation{int64(key.Last()), op}, true
}

// mergeOperation takes what is part of the chain as far as it has been read here.
func mergeOperation(tx *profile.Tx, theirs carriedOperation) {
	key := keyOf(tx, theirs.Operation.Operation.Group)
	if record, _ := records.Get(tx, key); theirs.Sequence < record.Next {
		operations.Put(tx, key.Then(uint64(theirs.Sequence)), theirs.Operation)
	}
}

type carriedWaiting struct {
	Group   group.ID
	Message sealed
}

func carryWaiting(tx *profile.Tx, key profile.Key, s sealed) (carriedWaiting, bool) {
	id, ok := groupAt(tx, key)
	return carriedWaiting{id, s}, ok
}

func (m *Groups) mergeWaiting(tx *profile.Tx, theirs carriedWaiting) {
	_, _ = m.change(tx, theirs.Group, func(u *update) { // likewise
		s := theirs.Message
		if _, taken := history.AtSequence(tx, u.chat, s.Sequence); !taken {
			entry := u.entry(s)
			entry.Waiting = true
			history.Backfill(tx, entry, s.Sequence)
			waiting.Put(tx, u.key.Then(uint64(s.Envelope.Epoch), uint64(s.Sequence)), s)
			u.fillIn(s.Envelope.Epoch)
		}
	})
}

type carriedInvitation struct {
	Invitation group.Invitation
	Request    history.Request
}

func carryInvitation(tx *profile.Tx, _ profile.Key, invitation group.Invitation) (carriedInvitation, bool) {
	request, ok := history.GetRequest(tx, invitationID(invitation.Invite.Group))
	return carriedInvitation{invitation, request}, ok
}

func mergeInvitation(tx *profile.Tx, theirs carriedInvitation) {
	key := tx.Blind(theirs.Request.ID)
	if g, _ := records.Get(tx, keyOf(tx, theirs.Invitation.Invite.Group)); !g.Standing.active() && !invitations.Has(tx, key) && !isAnswered(tx, theirs.Invitation.Invite) {
		invitations.Put(tx, key, theirs.Invitation)
		history.PutRequest(tx, theirs.Request)
	}
}
