package members

import (
	"crypto/rand"
	"fmt"

	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

// sealedCard is a card with an invite that only the group's owner can read. Requests under that
// invite are refused like any other of that group's, so it is good only for a pointer.
type sealedCard struct {
	Group      group.ID         `json:"group_id"`
	Commitment protocol.Digest  `json:"commitment"`
	Box        group.Box        `json:"box"`
	Payload    protocol.Payload `json:"payload"`
}

// sealBasis names all that the user's sealed card depends on. It is empty if there is to be none:
// the address of an embedded relay is that of the user's computer, and is kept from the owner too.
func (m *Members) sealBasis(g groups.Group) string {
	home := m.State().Home
	if home.Embedded || g.Chain.Owner == m.Account {
		return ""
	}
	return fmt.Sprint(m.DeviceID, home.ID, g.Chain.Members[g.Chain.Owner].Key)
}

func (m *Members) sealDue(g groups.Group, last kept) bool {
	basis := m.sealBasis(g)
	return basis != last.Basis || basis != "" && m.Now().Sub(last.At) > cardLife/2
}

func (m *Members) sealForOwner(g groups.Group, c card) (*sealedCard, error) {
	secret := group.NewSecret()
	s := &sealedCard{Group: g.WireID(), Commitment: group.Commit(m.Network, g.WireID(), secret)}
	bound := group.ClientBox{Group: s.Group, Account: g.Chain.Owner, Key: g.Chain.Members[g.Chain.Owner].Key, Commitment: s.Commitment}
	var err error
	s.Box, err = bound.Seal(m.Network, rand.Reader, secret)
	if err == nil {
		s.Payload, err = protocol.SealPayload(rand.Reader, secret[:], protocol.MustEncode(c), []byte(typeCard))
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// unseal returns what a card holds for the user as the group's owner, or else the card itself.
func (m *Members) unseal(g groups.Record, c card) card {
	s := c.ForOwner
	if s == nil {
		return c
	}
	secret, ok := g.OpenBox(m.Network, group.ClientBox{Group: s.Group, Account: m.Account, Commitment: s.Commitment}, s.Box)
	plaintext, err := s.Payload.Open(secret[:], []byte(typeCard))
	var inner card
	if !ok || err != nil || protocol.Decode(plaintext, &inner) != nil || inner.Account != c.Account {
		return c
	}
	return inner
}

// Address is a member's card, as it is needed to tell them of a move.
type Address struct {
	link.Invite
	// Follows is set if their client has said that it follows pointers.
	Follows bool
}

// Addresses returns the cards that an account has in the groups given, as far as they still work.
func (m *Members) Addresses(tx *profile.Tx, among []groups.Record, account protocol.AccountID) (list []Address) {
	for _, g := range among {
		k, _ := cardOf(tx, g.ID, account)
		if invite, ok := m.unseal(g, k.Card).open(m.Now()); ok {
			list = append(list, Address{invite, k.Card.Follows})
		}
	}
	return list
}
