package groups

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// baseGap leaves room below a successor's base for what its creator has not read of the predecessor.
const baseGap = 1 << 32

// successor is a signed successor, stored before any of it is sent.
type successor struct {
	ID group.ID
	group.Lineage
	// Head is the predecessor's when the roster was copied.
	Head protocol.Digest
	// Requests are the creation and the bans, and Close ends the successor if it is not needed after all.
	Requests []opening
	Close    protocol.Doc
	// Pointer is set once the host has it all.
	Pointer *group.Pointer `json:",omitzero"`
}

// signSuccessor copies a group's settings, roster and bans into a successor that the user owns.
func signSuccessor(u *update, to *session.Conn, roomOf group.ID) (*successor, error) {
	old, self := u.Chain, u.m.Self
	everyone, most := old.Everyone(), to.Info.Limits.MaxGroupMembers
	former := append(slices.Clip(old.Former), old.ID)
	s := &successor{Head: old.Head, Lineage: group.Lineage{Former: former[max(len(former)-group.MaxFormer, 0):], Base: u.Next + baseGap}}
	switch {
	case int64(len(everyone)) > most:
		return nil, fault.New(fault.Refused, "the group has %d members, and one on that host at most %d", len(everyone), most)
	case s.Base > protocol.MaxInteger-baseGap:
		return nil, fault.New(fault.Refused, "the group has used up its sequence numbers, and cannot move again").Try("start a new group")
	}
	origin := group.Origin{Lineage: s.Lineage, ReadThrough: u.Next - 1, EarlierReads: map[group.ID]int64{}}
	if key, first := locked.First(u.tx, profile.Range{Prefix: u.key}); key != nil { // so that its writer sends it again
		origin.ReadThrough = first.Message.Sequence - 1
	}
	for _, id := range s.Former[:len(s.Former)-1] {
		origin.EarlierReads[id] = old.ReadThroughOf(id)
	}
	for _, account := range slices.Sorted(maps.Keys(everyone)) {
		m := everyone[account]
		origin.Members = append(origin.Members, group.Returning{Account: account, Admin: m.Role.Manages(), Began: m.Start(), Naming: group.Named(u.Known[account])})
	}
	settings := old.Settings
	settings.RoomOf = cmp.Or(roomOf, settings.RoomOf)
	create := group.Create{
		Nonce: protocol.Random(16), Name: old.Name, Description: old.Description, Policy: old.Policy,
		Capacity: min(max(old.Capacity, int64(len(everyone))), most), Addition: group.Add(settings), RawOrigin: protocol.MustEncode(origin),
		Owner: group.Enrolment{Account: u.me, Key: u.newKey(), Naming: group.Named(u.Known[u.me])}, Ratcheted: u.locks.VouchForOwner(),
	}
	secret := group.NewSecret()
	s.ID = group.DeriveID(self.Network, u.me, to.Target().ID, create.Nonce)
	create.Commitment = group.Commit(self.Network, s.ID, secret)
	box, err := group.ClientBox{Group: s.ID, Account: u.me, Key: create.Owner.Key, Commitment: create.Commitment}.Seal(self.Network, rand.Reader, secret)
	if err != nil {
		return nil, err
	}
	chain := group.State{ID: s.ID, Host: to.Target().ID}
	for _, action := range slices.Concat([]group.Action{create}, bansOf(old), []group.Action{group.Close{}}) {
		op, err := chain.Sign(self.Network, self.Device, action)
		if err == nil {
			chain, _, err = chain.Next(self.Network, u.me, op, 0)
		}
		if err != nil {
			return nil, broken(err)
		}
		switch action.(type) {
		case group.Create:
			s.Requests = append(s.Requests, opening{group.MethodCreate, protocol.MustEncode(group.CreateParams{Create: op, Box: box})})
		case group.Close:
			s.Close = op.JSON()
		default:
			s.Requests = append(s.Requests, opening{action.Method(), op.JSON()})
		}
	}
	return s, nil
}

func bansOf(old group.State) (bans []group.Action) {
	const atOnce = 500
	for _, team := range []bool{false, true} {
		list := slices.DeleteFunc(slices.Sorted(maps.Keys(old.Bans)), func(account protocol.AccountID) bool { return old.TeamBans[account] != team })
		for accounts := range slices.Chunk(list, atOnce) {
			bans = append(bans, group.Ban{Accounts: accounts, Addition: group.Add(group.BanOrigin{Team: team, Moved: true})})
		}
	}
	return bans
}
