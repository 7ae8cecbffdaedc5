package group

import (
	"time"

	"github.com/godwit-im/godwit/protocol"
)

// Posting says who may write messages in a group. Everyone may react.
type Posting string

// The values of [Posting].
const (
	PostingAll    Posting = "all"
	PostingAdmins Posting = "admins"
)

// MaxHistory is the most history that a group gives its newcomers.
const MaxHistory = 10 * 365 * 24 * time.Hour

// Settings are the properties that Godwit adds to a group. They stand in the chain, so all members
// agree on what held at any point. Members' clients apply them, and the host does not.
type Settings struct {
	// Team, RoomOf and Private are fixed at the creation. RoomOf is only the creator's claim.
	Team    bool `json:"team,omitzero"`
	RoomOf  ID   `json:"room_of,omitzero"`
	Private bool `json:"private,omitzero"`
	// History is how many seconds of earlier messages a newcomer is given.
	History int64 `json:"history,omitzero"`
	// Posting is empty for [PostingAll].
	Posting Posting `json:"posting,omitzero"`
}

// Check implements [protocol.Checker].
func (s Settings) Check() error {
	return protocol.First(
		protocol.Require(!s.Team || s.RoomOf == "", "a team cannot be a room of another"),
		protocol.Require(!s.Private || s.RoomOf != "", "only a team's room can be private"),
		protocol.Require(0 <= s.History && s.History <= int64(MaxHistory/time.Second), "history goes back at most ten years"),
		protocol.Require(s.Posting == "" || s.Posting == PostingAll || s.Posting == PostingAdmins, "posting must be all or admins"),
	)
}

// LetPost reports whether a member with this role may write messages.
func (s Settings) LetPost(role Role) bool { return s.Posting != PostingAdmins || role.Manages() }

// SettingsChange replaces the settings that it gives.
type SettingsChange struct {
	History *int64   `json:"history,omitzero"`
	Posting *Posting `json:"posting,omitzero"`
}

// Check implements [protocol.Checker].
func (c SettingsChange) Check() error { return c.after(Settings{}).Check() }

func (c SettingsChange) after(s Settings) Settings {
	replace(&s.History, c.History)
	replace(&s.Posting, c.Posting)
	if s.Posting == PostingAll {
		s.Posting = ""
	}
	return s
}

// BanOrigin says what a ban, or its lifting, stands for.
type BanOrigin struct {
	// Team marks a ban in a room that repeats one in its team, and so is to be lifted with that.
	Team bool `json:"team,omitzero"`
	// Moved marks one that a successor takes over.
	Moved bool `json:"moved,omitzero"`
	// Removal marks one that is lifted at once, which is how a member who has yet to follow a move is removed.
	Removal bool `json:"removal,omitzero"`
}

// noteBanOrigin comes before the ban itself. A ban of the room's own outlasts the team's.
func (s *State) noteBanOrigin(account protocol.AccountID, origin BanOrigin) {
	switch {
	case !origin.Team:
		delete(s.TeamBans, account)
	case s.Bans[account]:
	case s.TeamBans == nil:
		s.TeamBans = map[protocol.AccountID]bool{account: true}
	default:
		s.TeamBans[account] = true
	}
}

// Addition is a value that Godwit adds to an operation. Other clients sign and hash it without
// knowing it, so no content of it may make the operation invalid.
type Addition[T comparable] struct {
	Raw protocol.Doc `json:"godwit_settings,omitzero"`
}

// Add returns the addition that holds value, or none for the zero value.
func Add[T comparable](value T) Addition[T] {
	if value == *new(T) {
		return Addition[T]{}
	}
	return Addition[T]{protocol.MustEncode(value)}
}

// Settings returns the value, or the zero value if there is no valid one.
func (a Addition[T]) Settings() (value T) {
	if protocol.Decode(a.Raw, &value) != nil {
		return *new(T)
	}
	return value
}
