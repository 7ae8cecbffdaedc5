package groupratchet

import (
	"maps"
	"slices"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	cardLife = 30 * 24 * time.Hour
	// keyRest is how long a replaced card's key is kept, for starts by those who have not read the next.
	keyRest = 35 * 24 * time.Hour
	// removalMemory is how long new chains must show that they know of a removed device.
	removalMemory = 90 * 24 * time.Hour
	// cardsAtOnce keeps a part of the directory within an envelope.
	cardsAtOnce = 150
)

// removal is an account's last card that dropped a device.
type removal struct {
	Account protocol.AccountID
	Serial  int64
	SeenAt  time.Time
}

// cardKey is the private key of one of the user's cards.
type cardKey struct {
	Serial  int64          `json:"serial"`
	Private protocol.Key32 `json:"key"`
}

const (
	cards    = profile.Table[protocol.RatchetCard]("group_ratchet_cards") // by blinded account
	removals = profile.Table[removal]("group_ratchet_removals")           // likewise
	cardKeys = profile.Table[cardKey](profile.SecretPrefix + "card_keys") // by serial
)

func cardOf(tx *profile.Tx, account protocol.AccountID) (protocol.RatchetCard, bool) {
	return cards.Get(tx, tx.Blind(string(account)))
}

func allAble(devices protocol.DeviceState) bool {
	return !slices.ContainsFunc(devices.Certificates, func(c protocol.Certificate) bool { return !c.Declares(protocol.FeatureGroupRatchet) })
}

// keepCard stores a card if it is valid and new, and reports whether it is the account's latest.
func (r *Ratchet) keepCard(tx *profile.Tx, card protocol.RatchetCard) bool {
	old, _ := cardOf(tx, card.Account)
	if card.Serial <= old.Serial {
		return card.JSON().Equal(old.JSON())
	}
	if card.Verify(r.self.Network) != nil {
		return false
	}
	key := tx.Blind(string(card.Account))
	cards.Put(tx, key, card)
	if slices.ContainsFunc(old.Devices, func(id protocol.DeviceID) bool { return !slices.Contains(card.Devices, id) }) {
		removals.Put(tx, key, removal{card.Account, card.Serial, r.self.Now()})
	}
	return true
}

// RenewCard signs a new card if the last no longer holds, and reports whether it has.
func (r *Ratchet) RenewCard(tx *profile.Tx) bool { return r.renewCard(tx, r.self.State().Devices) }

func (r *Ratchet) renewCard(tx *profile.Tx, devices protocol.DeviceState) bool {
	self, now := r.self, r.self.Now()
	if !r.Enabled() || !self.First() || len(devices.Certificates) == 0 || !devices.Certificates[0].Declares(protocol.FeatureGroupRatchet) {
		return false
	}
	old, _ := cardOf(tx, self.Account)
	next := protocol.RatchetCardBody{Serial: max(now.UnixMilli(), old.Serial+1), AllAble: allAble(devices)}
	for _, certificate := range devices.Certificates {
		next.Devices = append(next.Devices, certificate.ID(self.Network))
	}
	holds := slices.Equal(old.Devices, next.Devices) && old.AllAble == next.AllAble && now.Sub(time.UnixMilli(old.Serial)) < cardLife
	if holds && cardKeys.Has(tx, profile.Number(uint64(old.Serial))) {
		return false
	}
	private := group.NewSecret()
	next.Key = group.PublicKey(private)
	card, err := next.Sign(self.Network, self.HeldKey())
	if err != nil || !r.keepCard(tx, card) {
		return false
	}
	cardKeys.Put(tx, profile.Number(uint64(card.Serial)), cardKey{card.Serial, private})
	if len(devices.Certificates) > 1 {
		r.shareAll(tx)
	}
	return true
}

// Tidy forgets what is past its time. active reports whether the user is in a group, or on the way in.
func (r *Ratchet) Tidy(tx *profile.Tx, active func(group.ID) bool) {
	now, replaced := r.self.Now(), false
	for key, k := range cardKeys.Scan(tx, profile.Range{Reverse: true}) {
		if replaced {
			cardKeys.Delete(tx, key)
		}
		replaced = replaced || now.Sub(time.UnixMilli(k.Serial)) > keyRest
	}
	for key, gone := range removals.Scan(tx, profile.Range{}) {
		if now.Sub(gone.SeenAt) > removalMemory {
			removals.Delete(tx, key)
		}
	}
	for key, ring := range keyrings.Scan(tx, profile.Range{}) {
		if !active(ring.Group) && now.Sub(ring.ChangedAt) > 24*time.Hour {
			keyrings.Delete(tx, key)
		}
	}
	for key, w := range applications.Scan(tx, profile.Range{}) {
		if now.Sub(w.At) > removalMemory {
			applications.Delete(tx, key)
		}
	}
}

// ownCard returns the user's card, if that lets this device speak.
func (g *Group) ownCard() (protocol.RatchetCard, bool) {
	card, _ := cardOf(g.tx, g.me)
	return card, g.Enabled() && slices.Contains(card.Devices, g.self.DeviceID)
}

func (g *Group) isListed(sender group.Sender) bool {
	card, _ := cardOf(g.tx, sender.Account)
	return slices.Contains(card.Devices, sender.Device)
}

// removed returns the serials that show the members' removed devices.
func (g *Group) removed() map[protocol.AccountID]int64 {
	serials := map[protocol.AccountID]int64{}
	for _, gone := range removals.Scan(g.tx, profile.Range{}) {
		if g.isMember(gone.Account) {
			serials[gone.Account] = gone.Serial
		}
	}
	return serials
}

// carry returns the user's card, with those of some other accounts.
func (g *Group) carry(accounts ...protocol.AccountID) (c carrying) {
	for _, account := range slices.Compact(slices.Sorted(slices.Values(append([]protocol.AccountID{g.me}, accounts...)))) {
		if card, known := cardOf(g.tx, account); known {
			c.Cards = append(c.Cards, card.JSON())
		}
	}
	return c
}

// takeCards keeps the members' cards in an object, and returns their serials.
func (g *Group) takeCards(c carrying, sequence int64) map[protocol.AccountID]int64 {
	serials := map[protocol.AccountID]int64{}
	g.editState(func(s *state) {
		for _, doc := range c.Cards {
			var card protocol.RatchetCard
			if card.UnmarshalJSON(doc) != nil || !g.isMember(card.Account) {
				continue
			}
			g.keepCard(g.tx, card)
			latest, known := cardOf(g.tx, card.Account) // a later one may have been read in another group
			if !known {
				continue
			}
			serials[card.Account] = min(card.Serial, latest.Serial)
			if since, lacking := s.Lacking[card.Account]; latest.AllAble && since < sequence {
				delete(s.Lacking, card.Account)
			} else if !latest.AllAble && !lacking {
				s.Lacking[card.Account] = sequence
			}
			if card.Account == g.me {
				s.Posted = max(s.Posted, serials[g.me])
			}
		}
	})
	return serials
}

// cardDue reports whether the group is to be shown the user's card.
func (g *Group) cardDue(card protocol.RatchetCard) bool {
	s := g.state()
	_, lacking := s.Lacking[g.me]
	news := card.Serial > s.Posted && g.self.First() && g.admin.Settings.RoomOf == "" && len(g.admin.Members) > 1
	return news || lacking == card.AllAble
}

// directoryFor returns all the members' cards, in parts.
func (g *Group) directoryFor(devices []protocol.DeviceID) (posts []protocol.Doc) {
	for part := range slices.Chunk(slices.Sorted(maps.Keys(g.admin.Members)), cardsAtOnce) {
		posts = append(posts, typed(typeCards, directory{g.carry(part...), devices}))
	}
	return posts
}
