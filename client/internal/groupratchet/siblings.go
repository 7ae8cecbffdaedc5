package groupratchet

import (
	"slices"

	"github.com/godwit-im/godwit/client/internal/snapshot"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// groupsAtOnce keeps a message between the account's devices far below the size of an envelope.
const groupsAtOnce = 50

// Shared is what the account's devices give each other. It is queued with the groups' IDs only, and filled in
// when it is sealed, so that no step waits in the outbox past its time.
type Shared struct {
	Card     protocol.Doc  `json:"card,omitzero"`
	CardKeys []cardKey     `json:"card_keys,omitempty"`
	Groups   []sharedGroup `json:"groups,omitempty"`
}

type sharedGroup struct {
	// ID is the chat's.
	ID     group.ID `json:"group_id"`
	Chains []chain  `json:"chains,omitempty"`
}

func (r *Ratchet) share(tx *profile.Tx, id group.ID) {
	if r.self.HasOtherDevices() {
		r.tell(tx, typed(TypeKeys, Shared{Groups: []sharedGroup{{ID: id}}}))
	}
}

func (r *Ratchet) shareAll(tx *profile.Tx) {
	var all []sharedGroup
	for _, ring := range keyrings.Scan(tx, profile.Range{}) {
		all = append(all, sharedGroup{ID: ring.Group})
	}
	for part := range slices.Chunk(all, groupsAtOnce) {
		r.tell(tx, typed(TypeKeys, Shared{Groups: part}))
	}
	if _, hasCard := cardOf(tx, r.self.Account); hasCard && len(all) == 0 {
		r.tell(tx, typed(TypeKeys, Shared{}))
	}
}

// Fill returns the object for a placeholder.
func (r *Ratchet) Fill(tx *profile.Tx, placeholder protocol.Doc) protocol.Doc {
	const latest = 4
	var s Shared
	_ = protocol.Decode(placeholder, &s) // what is stored is valid
	card, _ := cardOf(tx, r.self.Account)
	s.Card = card.JSON()
	for _, key := range cardKeys.Scan(tx, profile.Range{}) {
		s.CardKeys = append(s.CardKeys, key)
	}
	for i, g := range s.Groups {
		ring, _ := keyrings.Get(tx, tx.Blind(string(g.ID)))
		s.Groups[i].Chains = ring.Chains[max(len(ring.Chains)-latest, 0):]
	}
	return typed(TypeKeys, s)
}

// TakeShared keeps what another of the account's devices has given. with is to run its argument on a group's
// ratchet, whether or not the group is stored yet.
func (r *Ratchet) TakeShared(tx *profile.Tx, s Shared, with func(group.ID, func(*Group))) {
	var card protocol.RatchetCard
	if card.UnmarshalJSON(s.Card) == nil && card.Account == r.self.Account {
		r.keepCard(tx, card)
	}
	for _, key := range s.CardKeys {
		if place := profile.Number(uint64(key.Serial)); !cardKeys.Has(tx, place) {
			cardKeys.Put(tx, place, key)
		}
	}
	for _, shared := range s.Groups {
		with(shared.ID, func(g *Group) {
			ring := g.keyring()
			for _, c := range shared.Chains {
				g.take(&ring, c)
			}
			g.openStarts(&ring)
			g.save(ring)
		})
	}
}

// Sections returns the ratchet's part in a backup or a transfer, which has no key.
func (r *Ratchet) Sections() []snapshot.Section {
	return []snapshot.Section{
		snapshot.TableSection(cards, whole, func(tx *profile.Tx, card protocol.RatchetCard) { r.keepCard(tx, card) }),
		snapshot.TableSection(removals, whole, func(tx *profile.Tx, gone removal) {
			if ours, _ := removals.Get(tx, tx.Blind(string(gone.Account))); ours.Serial < gone.Serial {
				removals.Put(tx, tx.Blind(string(gone.Account)), gone)
			}
		}),
		snapshot.TableSection(states, whole, func(tx *profile.Tx, s state) {
			if key := tx.Blind(string(s.Group)); !states.Has(tx, key) {
				states.Put(tx, key, s)
			}
		}),
	}
}

func whole[T any](_ *profile.Tx, _ profile.Key, record T) (T, bool) { return record, true }
