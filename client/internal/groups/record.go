package groups

import (
	"cmp"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// Membership is where the user stands with a group:
//
//	pending → member → left, removed or closed
//	   └→ rejected
//
// Joining anew leads from any of the last four back to pending.
type Membership string

// The states of a membership.
const (
	Pending  Membership = "pending"
	Joined   Membership = "member"
	Rejected Membership = "rejected"
	Left     Membership = "left"
	Removed  Membership = "removed"
	Closed   Membership = "closed"
)

// active reports whether the group's host is followed.
func (s Membership) active() bool { return s == Pending || s == Joined }

// Group is what a profile keeps of a group.
type Group struct {
	Record
	Roster
}

// Record is the part that is small, and changes with every message.
type Record struct {
	// ID is also the chat's, and outlasts a move. See [Record.WireID].
	ID   group.ID
	Host session.Target
	Moves
	// Embedded is set if the host runs only with its owner's client.
	Embedded bool `json:",omitzero"`
	// Title is the name first seen. It is shown only until the chain gives the name.
	Title      string     `json:",omitzero"`
	Membership Membership `json:"Standing"`
	// Ended says, for a membership that is not active, how that came about.
	Ended string `json:",omitzero"`
	// Paused says why the chain does not verify, and Problem why the host cannot be kept up with.
	Paused, Problem string `json:",omitzero"`

	// Next is the first sequence that has not been applied, and NextKey the first epoch whose keys
	// have not been fetched.
	Next, NextKey int64
	// LastMessage is the sequence of the last message that is no key request.
	LastMessage int64 `json:",omitzero"`
	// ReadAt is, to within an hour, when the timeline was last read to its end.
	ReadAt time.Time
	// Lapsed is set from when messages may have expired unread, until the chat says so or the end is reached.
	Lapsed bool `json:",omitzero"`
	// Unserved is the last stretch that the host has kept from this device, until it is known whether another has it.
	Unserved *stretch `json:",omitzero"`
	// Last is the last event that was applied, and Anchor the last that is no message.
	Last, Anchor *landmark `json:",omitzero"`
	// Operations counts those that are kept. HostMayBeBehind is set while the host may have lost some.
	Operations      int  `json:",omitzero"`
	HostMayBeBehind bool `json:"Doubted,omitzero"`
	// SettingsRead is unset in a group that a version without settings has read; see [visit.reread].
	SettingsRead bool `json:",omitzero"`
	// Promised is the digest of an operation that the host has accepted and not yet shown.
	Promised *protocol.Digest `json:",omitzero"`

	// Opening is the creation or application that the host is not yet known to have.
	Opening *opening `json:",omitzero"`
	// Ticket is the link that the profile was made with, until there is an application.
	Ticket *ticket `json:",omitzero"`
	// ByLink is set if the application needs nobody's word, only an administrator who is online.
	ByLink bool `json:",omitzero"`
	// Departed holds the former members, with their roles, whose links have yet to be looked at.
	Departed   map[protocol.AccountID]group.Role `json:",omitzero"`
	DeadTokens []deadToken                       `json:",omitempty"`
	// AppliedUntil is when the invite of the user's application expires, in Unix seconds.
	AppliedUntil int64 `json:",omitzero"`
	// Leaving, Rotating and Rekeying are what the user has asked for, until the chain shows it done.
	Leaving, Rotating, Rekeying bool `json:",omitzero"`
	// Replacing is set from when the user has removed a device until the chain shows a new member key.
	Replacing *replacement `json:",omitzero"`
	// Exposed is set while a former member, or a member's removed device, knows the client secret in use.
	Exposed bool `json:",omitzero"`

	// Keys holds the member private keys. The chain says which one counts, and when.
	Keys []protocol.Key32 `json:",omitzero"`
	// Shared is the public key whose private half the account's other devices were last given.
	Shared protocol.Key32
	// KeyMissing is set while the present epoch's secret cannot be had.
	KeyMissing bool `json:",omitzero"`
	// KeyAsked is set once a missing key has been asked for. If that is turned down, only the user asks again.
	KeyAsked bool `json:",omitzero"`
	// Recovering is the public key of the user's recovery request, while that waits.
	Recovering *protocol.Key32 `json:",omitzero"`

	// Nickname is the user's own. Reintroduce is set if somebody has joined since it was last sent.
	Nickname    string `json:",omitzero"`
	Reintroduce bool   `json:",omitzero"`
	// Invited holds the contacts whose application the user has approved beforehand, by inviting them.
	Invited map[protocol.AccountID]group.InviteID `json:",omitzero"`
	// Requests lists the IDs of the requests that wait for the user here.
	Requests []string `json:",omitzero"`
}

// Roster is the part that grows with the members.
type Roster struct {
	Chain group.State
	// Known has everyone who has ever been a member, with the name under which they first joined.
	Known     map[protocol.AccountID]string
	Nicknames group.Nicknames
	// Leavers has the former members who went by their own choice.
	Leavers map[protocol.AccountID]bool `json:",omitzero"`
	// KeyRequests has those who have asked for a new key after removing a device.
	KeyRequests map[protocol.AccountID]keyRequests `json:",omitzero"`
}

// Every key starts with the group's blinded ID.
const (
	records       = profile.Table[Record]("groups")
	rosters       = profile.Table[Roster]("group_rosters")
	epochs        = profile.Table[epoch]("group_epochs")           // then the epoch
	clientSecrets = profile.Table[protocol.Key32]("group_secrets") // then the blinded commitment
	waiting       = profile.Table[sealed]("group_waiting")         // then the epoch and the sequence
	// heldReplies wait for a message that waits for its key: then its sequence, and their own.
	heldReplies = profile.Table[string]("group_replies")
	// seen keeps a host from serving a message twice: then the blinded sender and message.
	seen = profile.Table[bool]("group_seen")
)

func keyOf(tx *profile.Tx, id group.ID) profile.Key { return tx.Blind(string(id)) }

// within returns the key of something that is named within a group.
func within(tx *profile.Tx, id group.ID, parts ...string) profile.Key {
	return slices.Concat(keyOf(tx, id), tx.Blind(parts...))
}

// Get returns a stored group.
func Get(tx *profile.Tx, id group.ID) (Group, error) {
	record, ok := records.Get(tx, keyOf(tx, id))
	if !ok {
		return Group{}, fault.New(fault.NotFound, "that is not one of your groups")
	}
	roster, ok := rosters.Get(tx, keyOf(tx, id))
	if !ok {
		roster = Roster{Chain: group.State{ID: record.WireID(), Host: record.Host.ID}, Known: map[protocol.AccountID]string{}, Nicknames: group.Nicknames{}}
	}
	roster.Chain.Sequence = record.Next - 1 // messages do not rewrite the roster
	return Group{record, roster}, nil
}

func (m *Groups) get(id group.ID) (g Group, err error) {
	err = m.Store.View(func(tx *profile.Tx) error {
		g, err = Get(tx, id)
		return err
	})
	return g, err
}

// Name returns what the group is called.
func (g Group) Name() string {
	if g.Chain.Exists() && g.Membership != Pending {
		return g.Chain.Name
	}
	return cmp.Or(g.Title, "New group")
}

// Shown returns the membership as the user is to see it.
func (g Group) Shown() Membership {
	if g.Leaving && g.Membership.active() {
		return Left
	}
	return g.Membership
}

// Note says in a line what is unusual about the group, if anything.
func (g Group) Note() string {
	switch {
	case !g.Membership.active():
		return g.Ended
	case g.Leaving:
		return youLeft
	case g.Paused != "":
		return "paused, as the host's record of this group does not verify: " + g.Paused
	case g.Following != nil && g.Problem == "":
		return g.Following.note()
	case g.Problem != "":
		return "not up to date: " + g.Problem
	case g.Opening != nil || g.Ticket != nil:
		return "waiting for the group's host"
	case g.Membership == Pending && g.ByLink:
		return "waiting for an administrator to come online, which lets you in; what you write goes out then"
	case g.Membership == Pending:
		return "waiting for an administrator to approve you; what you write goes out then"
	case g.KeyMissing && g.Recovering != nil:
		return "waiting for an administrator to approve your new key"
	case g.KeyMissing:
		return "this device does not have the group's key; recover it to read and write"
	}
	return ""
}

// usable refuses to act in a group that the user is not a member of, or that is paused.
func (g Group) usable() error {
	switch {
	case !g.Membership.active():
		return fault.New(fault.Refused, "%s", g.Ended)
	case g.Paused != "":
		return fault.New(fault.BadRelay, "the group is %s", g.Note()).
			Try("it goes on by itself if the host puts that right; otherwise its owner can move it to another relay")
	case g.Following != nil:
		return fault.New(fault.Refused, "the group %s", g.Following.note())
	case g.Membership == Pending:
		return fault.New(fault.Refused, "you are not a member of this group yet").Try("wait for an administrator to approve you")
	}
	return nil
}

// privateKey returns the private half of a member key, if this device has it.
func (r Record) privateKey(public protocol.Key32) (protocol.Key32, bool) {
	for _, private := range slices.Backward(r.Keys) {
		if group.PublicKey(private) == public {
			return private, true
		}
	}
	return protocol.Key32{}, false
}
