package channels

import (
	"github.com/godwit-im/godwit/client/internal/ability"
	"github.com/godwit-im/godwit/client/internal/edits"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
)

// Abilities returns what me can do with the channel as a whole.
func (c Channel) Abilities(me protocol.AccountID) (can ability.Set) {
	can.Add(ability.Update, c.mayRevise(me))
	can.Add(ability.Close, c.mayRevise(me))
	can.Add(ability.AddModerator, c.mayRevise(me))
	can.Add(ability.Move, c.mayMove(me) == nil)
	can.Add(ability.LoadOlder, c.Older)
	return append(can, ability.Unfollow)
}

// AbilitiesOver returns what me can do to one of the channel's writers.
func (c Channel) AbilitiesOver(me, writer protocol.AccountID) (can ability.Set) {
	can.Add(ability.Demote, c.mayRevise(me) && writer != c.Descriptor.Creator)
	return can
}

func (c Channel) mayRevise(me protocol.AccountID) bool {
	return c.Descriptor.CheckOwner(me) == nil && c.Descriptor.Status != channel.Closed
}

// IsPost reports whether a message may have gone to a channel's host, so that only the host can change it.
func IsPost(chat history.Chat, m history.Message) bool {
	return chat.Kind == history.Channel && m.State != outbox.Queued && !edits.Unseen(m)
}

// PostAbilities returns what the user can have the host do with a post.
func PostAbilities(chat history.Chat, m history.Message) (can ability.Set) {
	hosted := m.Notice == "" && sequenceOf(m) != 0
	can.Add(ability.Edit, hosted && !chat.ReadOnly) // which a channel is to all but its writers
	can.Add(ability.Delete, hosted && !chat.ReadOnly)
	can.Add(ability.Report, hosted && !m.Mine)
	return can
}
