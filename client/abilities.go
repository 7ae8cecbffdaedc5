package client

import (
	"github.com/godwit-im/godwit/client/internal/ability"
	"github.com/godwit-im/godwit/client/internal/channels"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/edits"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Ability is one thing that the user can do now with a chat, a message or a member. It is a string.
//
// The engine answers from what is stored here, by the rules that it enforces, so a front end needs
// no rules of its own. A host may still refuse, if the group has changed meanwhile. What would be
// accepted and have no use is left out, such as a reply to a message that nobody else has.
//
// [Chat.Can] holds only what costs the same for a chat of any size. Most of what depends on the user's
// role is in [GroupInfo.Can] and [ChannelInfo.Can]; append those to it for all that a chat offers.
// Muting, pinning, archiving and exporting work on every chat, and have no ability.
type Ability = ability.Ability

// Abilities is a slice of [Ability]. Its method Has(Ability) reports whether one is among them.
type Abilities = ability.Set

// What can be done with a chat, in [Chat.Can].
const (
	CanSend          = ability.Send          // Send and SendAttachments
	CanSetTimer      = ability.SetTimer      // SetDisappearing
	CanModerate      = ability.Moderate      // Delete, of other people's messages in a group
	CanSetAlias      = ability.SetAlias      // SetAlias
	CanVerify        = ability.Verify        // SafetyNumber and SetVerified
	CanRemoveContact = ability.RemoveContact // RemoveContact
	CanBlock         = ability.Block         // Block
	CanUnblock       = ability.Unblock       // Unblock
	CanViewGroup     = ability.ViewGroup     // Group, whose Can has the rest
	CanViewChannel   = ability.ViewChannel   // Channel, whose Can has the rest
)

// What can be done with a group or a channel, in [GroupInfo.Can] and [ChannelInfo.Can].
const (
	CanUpdate        = ability.Update        // UpdateGroup or UpdateChannel
	CanClose         = ability.Close         // CloseGroup or CloseChannel
	CanInviteContact = ability.InviteContact // InviteToGroup with a contact, GroupInvites and RevokeGroupInvite
	CanInviteByLink  = ability.InviteByLink  // InviteToGroup without a contact
	CanSetNickname   = ability.SetNickname   // SetGroupNickname
	CanRecoverKey    = ability.RecoverKey    // RecoverGroup
	CanMove          = ability.Move          // MoveGroup or MoveChannel
	CanTakeOver      = ability.TakeOver      // MoveGroup, standing in for the owner
	CanRotate        = ability.Rotate        // RotateGroup
	CanLeave         = ability.Leave         // LeaveGroup
	CanForget        = ability.Forget        // ForgetGroup
	CanAddRoom       = ability.AddRoom       // CreateGroup with In, in a team or any of its rooms
	CanUnfollow      = ability.Unfollow      // UnfollowChannel
	CanAddModerator  = ability.AddModerator  // SetChannelModerator with true
	CanLoadOlder     = ability.LoadOlder     // LoadOlderPosts
)

// What can be done with a member, in [GroupMember.Can] and [ChannelWriter.Can]. Each has the value of its [GroupAction].
const (
	CanRemove   = ability.Remove
	CanBan      = ability.Ban
	CanUnban    = ability.Unban
	CanPromote  = ability.Promote
	CanDemote   = ability.Demote // for a channel, SetChannelModerator with false
	CanTransfer = ability.Transfer
)

// What can be done with a message, in [Message.Can].
const (
	CanReply  = ability.Reply  // Send with ReplyTo
	CanReact  = ability.React  // React
	CanPin    = ability.Pin    // PinMessage
	CanEdit   = ability.Edit   // Edit
	CanDelete = ability.Delete // Delete, for everyone
	CanErase  = ability.Erase  // Erase, from this device
	CanReport = ability.Report // ReportPost
	CanAccept = ability.Accept // Accept with the chat's ID, on a NoticeReconnect
)

// What can be done with something that is being sent, in [Message.Can] and [Pending.Can].
const (
	CanCancel = ability.Cancel // Cancel, while it is queued
	CanGiveUp = ability.GiveUp // Cancel, which takes a failed one off the outbox
	CanRetry  = ability.Retry  // Retry, which sends a failed or canceled one anew
	CanTryNow = ability.TryNow // Retry, which ends the wait of an unfinished one
)

func (pr presenter) chatAbilities(tx *profile.Tx, chat history.Chat) Abilities {
	can := pr.Edits.ChatAbilities(chat)
	can.Add(CanSend, !chat.ReadOnly && !chat.Listener)
	can.Add(CanModerate, !chat.ReadOnly && chat.Role.Manages())
	can.Add(CanViewGroup, chat.Kind == history.Group)
	can.Add(CanViewChannel, chat.Kind == history.Channel)
	if chat.Kind == history.Direct && chat.ID != string(pr.Account) {
		can = append(can, contacts.Get(tx, protocol.AccountID(chat.ID)).Abilities()...)
	}
	return can
}

func (pr presenter) messageAbilities(chat history.Chat, m history.Message) (can Abilities) {
	if channels.IsPost(chat, m) {
		can = channels.PostAbilities(chat, m)
	} else {
		can = pr.Edits.Abilities(chat, m)
	}
	can.Add(CanReply, !chat.ReadOnly && !chat.Listener && edits.OthersHave(m))
	can.Add(CanAccept, m.Notice == history.NoticeReconnect)
	return append(append(can, CanErase), m.State.Abilities()...)
}
