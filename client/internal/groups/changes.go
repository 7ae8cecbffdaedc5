package groups

import (
	"iter"

	"github.com/godwit-im/godwit/client/internal/edits"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// Nobody knows beforehand who will be away when a host dies. So every group keeps a list of what was
// said about its messages, to pass on or to say again after a move.

// change is an entry of that list.
type change struct {
	Group    group.ID
	Sequence int64
	From     group.Sender
	edits.Change
	// Proof is that of an Object. It is nil until the user's own has been read back.
	Proof *group.Proof `json:",omitzero"`
}

const changes = profile.Table[change]("group_changes") // by the group's blinded ID, then the sequence

func (c change) put(tx *profile.Tx) { changes.Put(tx, keyOf(tx, c.Group).Then(uint64(c.Sequence)), c) }

func exportChange(_ *profile.Tx, _ profile.Key, c change) (change, bool) { return c, true }

func mergeChange(tx *profile.Tx, c change) {
	if key := keyOf(tx, c.Group); records.Has(tx, key) && !changes.Has(tx, key.Then(uint64(c.Sequence))) {
		c.put(tx)
	}
}

// applyChange applies an object of package edits or [Places], and lists it. It ignores any other.
func applyChange(u *update, sender group.Sender, standing Standing, proof *group.Proof, doc protocol.Doc) error {
	if doc.Is(TypePlaces) {
		return keepPlaces(u, sender.Account, standing.Role, proof, doc)
	}
	from := edits.From{
		Chat: u.chat, Account: sender.Account, Name: u.label(sender.Account), Rights: standing.rights(), Sequence: proof.Sequence,
		Proof: proof, Label: u.label, Mentioned: u.mentioned,
	}
	made, listed := edits.ChangeOf(u.tx, u.m.Self, u.chat, doc)
	if err := edits.Receive(u.tx, u.m.Self, from, doc); err != nil || !listed {
		return err
	}
	c := change{Group: u.ID, Sequence: proof.Sequence, From: sender, Change: made}
	if made.Object != nil {
		c.Proof = proof
	}
	c.put(u.tx)
	return nil
}

// noteSent lists a change of the user's that the host has taken, as that may die before it shows it.
func (cr *Carrier) noteSent(tx *profile.Tx, e outbox.Entry, sequence int64) {
	if made, ok := edits.ChangeOf(tx, cr.Self, e.Chat, e.Content); ok {
		mergeChange(tx, change{Group: group.ID(e.Chat), Sequence: sequence, From: group.Sender{Account: cr.Account, Device: cr.DeviceID}, Change: made})
	}
}

// between yields the changes from the sequence first up to, and not including, end.
func between(tx *profile.Tx, id group.ID, first, end int64) iter.Seq[change] {
	return func(yield func(change) bool) {
		key := keyOf(tx, id)
		for _, c := range changes.Scan(tx, profile.Range{Prefix: key, Beyond: key.Then(uint64(max(first-1, 0)))}) {
			if c.Sequence >= end || !yield(c) {
				return
			}
		}
	}
}

// Changes returns, oldest first, the proofs of the changes that were made from the sequence first up to end, and still stand.
func Changes(tx *profile.Tx, id group.ID, first, end int64) (proofs []*group.Proof) {
	for c := range between(tx, id, first, end) {
		if c.Object == nil {
			c.Proof = c.Standing(tx, c.From.Account)
		}
		if c.Proof != nil && c.Proof.Sequence == c.Sequence {
			proofs = append(proofs, c.Proof)
		}
	}
	return proofs
}

// resendChanges queues again this device's changes that whoever moved the group had not read.
func resendChanges(u *update, readByMover int64) {
	for c := range between(u.tx, u.ID, readByMover+1, u.Base) {
		if c.From.Device != u.m.DeviceID {
			continue
		}
		if content := c.Again(u.tx, u.me); content != nil {
			u.m.Outbox.Add(u.tx, outbox.Entry{Chat: u.chat, Kind: history.Group, Purpose: "change for the new host", Content: content, Quiet: true})
		}
	}
}

// Redactors takes what has since gone, or been edited, out of the messages that wait to be sent again after a move.
func Redactors() outbox.Redactors {
	return outbox.Redactors{group.TypeContent: func(tx *profile.Tx, _ string, doc protocol.Doc) protocol.Doc {
		var content group.Content
		_ = protocol.Decode(doc, &content) // what is stored is valid
		switch m, stored := history.Get(tx, content.LocalID); {
		case !stored:
			return outbox.Nothing
		case content.Body != nil && m.Text != "" && content.Body.Text != m.Text:
			return doc.With("body", protocol.MustEncode(m.Body()))
		}
		return nil
	}}
}
