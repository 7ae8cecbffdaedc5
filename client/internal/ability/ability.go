// Package ability names what can be done with a chat, a message or a member. Each package that
// enforces a rule also says what that rule allows, as a [Set].
package ability

import "slices"

// Ability is one thing that the user can do.
type Ability string

// Set lists abilities.
type Set []Ability

// Has reports whether a is in the set.
func (s Set) Has(a Ability) bool { return slices.Contains(s, a) }

// Add adds a to the set if allowed is true.
func (s *Set) Add(a Ability, allowed bool) {
	if allowed {
		*s = append(*s, a)
	}
}

// The abilities. Package client documents them.
const (
	Send          Ability = "send"
	SetTimer      Ability = "set_timer"
	Moderate      Ability = "moderate"
	SetAlias      Ability = "set_alias"
	Verify        Ability = "verify"
	RemoveContact Ability = "remove_contact"
	Block         Ability = "block"
	Unblock       Ability = "unblock"
	ViewGroup     Ability = "view_group"
	ViewChannel   Ability = "view_channel"

	Update        Ability = "update"
	Close         Ability = "close"
	InviteContact Ability = "invite_contact"
	InviteByLink  Ability = "invite_by_link"
	SetNickname   Ability = "set_nickname"
	RecoverKey    Ability = "recover_key"
	Rotate        Ability = "rotate"
	Move          Ability = "move"
	TakeOver      Ability = "take_over"
	Leave         Ability = "leave"
	Forget        Ability = "forget"
	AddRoom       Ability = "add_room"
	Unfollow      Ability = "unfollow"
	AddModerator  Ability = "add_moderator"
	LoadOlder     Ability = "load_older"

	Remove   Ability = "remove"
	Ban      Ability = "ban"
	Unban    Ability = "unban"
	Promote  Ability = "promote"
	Demote   Ability = "demote"
	Transfer Ability = "transfer"

	Reply  Ability = "reply"
	React  Ability = "react"
	Pin    Ability = "pin"
	Edit   Ability = "edit"
	Delete Ability = "delete"
	Erase  Ability = "erase"
	Report Ability = "report"
	Accept Ability = "accept"

	Cancel Ability = "cancel"
	GiveUp Ability = "give_up"
	Retry  Ability = "retry"
	TryNow Ability = "try_now"
)
