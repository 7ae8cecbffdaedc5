package teams

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"slices"

	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// The objects that administrators write to a team.
const (
	typeRooms       = "godwit.team.rooms"
	typeSealedRooms = "godwit.team.rooms.sealed"
)

// roomList adds to what members know. A room that it leaves out stays as it was.
type roomList struct {
	Rooms []listing `json:"rooms"`
}

// listing is what a team's members are told of a room.
type listing struct {
	// ID is the one on the wire. Former and Base are as in its creation, if it is a successor.
	ID     group.ID   `json:"group_id"`
	Former []group.ID `json:"former,omitzero"`
	Base   int64      `json:"base,omitzero"`
	// Pointer leads the members of a predecessor there.
	Pointer protocol.Doc        `json:"pointer,omitzero"`
	Host    protocol.RelayID    `json:"relay_id"`
	Hint    *protocol.RelayHint `json:"relay,omitzero"`
	// Name and Description are as of the room's event AsOf.
	Name        string `json:"name"`
	Description string `json:"description,omitzero"`
	AsOf        int64  `json:"as_of"`
	Closed      bool   `json:"closed,omitzero"`
	// Invite is for all who are told, and Personal for the one to whom the list is sealed.
	Invite   ticket `json:"invite,omitzero"`
	Personal ticket `json:"personal_invite,omitzero"`
	// Open is set in a sealed list for a room that is not private.
	Open bool `json:"open,omitzero"`
}

// Check implements [protocol.Checker].
func (l listing) Check() error {
	return protocol.First(
		group.Update{Name: &l.Name, Description: &l.Description}.Check(),
		protocol.Require(l.Hint == nil || l.Hint.Key.RelayID() == l.Host, "the hint is of another relay"),
		protocol.Require(len(l.Former) <= group.MaxFormer && !slices.Contains(l.Former, l.ID), "the former IDs are too many, or hold the present one"),
	)
}

// pointer returns the listing's pointer, if it has one that leads to the listed group.
func (l listing) pointer() (p group.Pointer, ok bool) {
	return p, l.Pointer != nil && p.UnmarshalJSON(l.Pointer) == nil && p.Group == l.ID && slices.Equal(p.Former, l.Former)
}

// pointerExpiry is 0 without a pointer.
func (l listing) pointerExpiry() int64 {
	if p, ok := l.pointer(); ok {
		return p.ExpiresAt
	}
	return 0
}

// ticket is as much of an invite as it takes to apply with it, and to renew it in time.
type ticket struct {
	ID        group.InviteID     `json:"invite_id,omitzero"`
	Inviter   protocol.AccountID `json:"inviter,omitzero"`
	CreatedAt int64              `json:"created_at,omitzero"`
	ExpiresAt int64              `json:"expires_at,omitzero"`
}

func ticketOf(i group.Invite) ticket { return ticket{i.ID, i.Inviter, i.CreatedAt, i.ExpiresAt} }

// orNewer returns other, unless that was made earlier.
func (t ticket) orNewer(other ticket) ticket {
	if other.ID == "" || other.CreatedAt < t.CreatedAt {
		return t
	}
	return other
}

// sealedList is a [roomList] that only some members can open. It does not say which.
type sealedList struct {
	Commitment protocol.Digest `json:"commitment"`
	Boxes      []group.Box     `json:"boxes"`
	Ciphertext protocol.Bytes  `json:"ciphertext"`
}

func listCipher(secret protocol.Key32) cipher.AEAD {
	block, _ := aes.NewCipher(secret[:]) // the size is right
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

// seal seals a list to the member keys of those readers who are in the team.
func seal(n protocol.Network, team group.State, list roomList, readers []protocol.AccountID) (sealedList, error) {
	secret := group.NewSecret()
	sealed := sealedList{
		Commitment: group.Commit(n, team.ID, secret), Boxes: []group.Box{},
		Ciphertext: listCipher(secret).Seal(nil, nil, protocol.MustEncode(list), []byte(typeSealedRooms)),
	}
	for _, account := range readers {
		if member, in := team.Members[account]; in {
			box, err := group.ClientBox{Group: team.ID, Account: account, Key: member.Key, Commitment: sealed.Commitment}.Seal(n, rand.Reader, secret)
			if err != nil {
				return sealed, err
			}
			sealed.Boxes = append(sealed.Boxes, box)
		}
	}
	return sealed, nil
}

// decodeListed reads an object that only a team's administrators may write.
func decodeListed[T any](o groups.Object) (object T, err error) {
	err = protocol.Require(o.Settings.Team && o.Role.Manages(), "only a team's administrators list its rooms")
	if err == nil {
		err = protocol.Decode(o.Content, &object)
	}
	return object, err
}

func (t *Teams) onRooms(tx *profile.Tx, o groups.Object) error {
	list, err := decodeListed[roomList](o)
	if err != nil {
		return err
	}
	for _, l := range list.Rooms {
		l.Personal = ticket{}
		t.merge(tx, o.Group.ID, l, false, o.Sequence)
	}
	t.touch(tx, o.Group.ID)
	return nil
}

func (t *Teams) onSealedRooms(tx *profile.Tx, o groups.Object) error {
	sealed, err := decodeListed[sealedList](o)
	if err != nil {
		return err
	}
	for _, box := range sealed.Boxes[:min(len(sealed.Boxes), len(o.Group.Known))] {
		secret, ok := t.openBox(o.Group, sealed.Commitment, box)
		if !ok {
			continue
		}
		var list roomList
		plain, err := listCipher(secret).Open(nil, nil, sealed.Ciphertext, []byte(typeSealedRooms))
		if err := protocol.First(err, protocol.Decode(plain, &list)); err != nil {
			return err
		}
		for _, l := range list.Rooms {
			var told int64
			if l.Invite.ID != "" { // so it went to all administrators
				told = o.Sequence
			}
			t.merge(tx, o.Group.ID, l, !l.Open, told)
		}
		t.touch(tx, o.Group.ID)
		break
	}
	return nil
}

// openBox also opens one that was waiting to be sent when the team moved.
func (t *Teams) openBox(team *groups.Group, commitment protocol.Digest, box group.Box) (protocol.Key32, bool) {
	bound := group.ClientBox{Group: team.Chain.ID, Account: t.Account, Commitment: commitment}
	secret, ok := team.OpenBox(t.Network, bound, box)
	if former := team.Chain.Former; !ok && len(former) > 0 {
		bound.Group = former[len(former)-1]
		return team.OpenBox(t.Network, bound, box)
	}
	return secret, ok
}

// merge stores a listing. What an administrator repeats from an older view undoes nothing.
func (t *Teams) merge(tx *profile.Tx, team group.ID, l listing, private bool, told int64) room {
	r, known := findRoom(tx, team, l)
	switch {
	case !known:
		r = room{listing: listing{ID: l.ID, Host: l.Host}, Team: team, First: firstOf("", l.Former), Private: private}
	case l.ID != r.ID && l.Base > r.Base: // nothing that was said of the predecessor holds
		r.listing, r.First, r.Told = listing{ID: l.ID, Host: l.Host}, r.first(), 0
	case l.ID != r.ID:
		return r
	}
	if l.Base > r.Base {
		r.Former, r.Base, known = l.Former, l.Base, false
	}
	newPointer := l.pointerExpiry() > r.pointerExpiry()
	if newPointer {
		r.Pointer = l.Pointer
	}
	if l.AsOf >= r.AsOf && l.Host == r.Host {
		r.Name, r.Description, r.AsOf, r.Hint = l.Name, l.Description, l.AsOf, l.Hint
	}
	r.Invite, r.Personal = r.Invite.orNewer(l.Invite), r.Personal.orNewer(l.Personal)
	r.Closed, r.Told = r.Closed || l.Closed, max(r.Told, told)
	r = r.located(tx)
	r.save(tx)
	if !known && r.Chat != team {
		t.agent.Redraw(tx, r.Chat)
	}
	if newPointer && r.Chat != team {
		t.Mover.offer(tx, r)
	}
	return r
}

// inParts splits listings into lists that each fit a message, also when sealed.
func inParts(listings []listing) (parts []roomList) {
	for _, part := range groups.InParts(listings, 32<<10) {
		parts = append(parts, roomList{part})
	}
	return parts
}
