package history

import (
	"strconv"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// IDAtSequence returns the ID of a group's message that has no godwit_id, and that the host has not
// served here. What is said about it is kept under that ID until a member passes it on.
func IDAtSequence(chat string, from protocol.AccountID, sequence int64) string {
	return DeriveID(chat, "sequence", string(from), strconv.FormatInt(sequence, 10))
}

// AddEarlier is [Backfill] for one of many messages that a member has passed on. It takes no place that
// is taken, and reports whether it has added m. The caller logs one merged change for all of them.
func (c *Chat) AddEarlier(tx *profile.Tx, m Message, sequence int64) bool {
	place := hostedPlace(*c, sequence)
	if old, ok := Get(tx, m.ID); ok && old.PassedOnBy != nil && m.PassedOnBy == nil {
		c.verify(tx, old, m, place)
	}
	if Has(tx, m.ID) || gone(tx, m) || messages.Has(tx, place) {
		return false
	}
	m.Unread = false
	enterMessage(tx, nil, c.put(tx, m, place))
	return true
}

// verify replaces a copy that stood on a member's word, such as that of a pinned message, by the proven one.
// What has been said about it since stays.
func (c *Chat) verify(tx *profile.Tx, old, proven Message, place profile.Key) {
	proven.Place, proven.Unread = place, false
	if messages.Has(tx, place) {
		proven.Place = old.Place
	}
	proven.apply(old.edits())
	c.replace(tx, old, proven)
}

// PutNoticeAfter adds a notice just behind one of a hosted chat's sequences, or replaces its text.
func PutNoticeAfter(tx *profile.Tx, notice Message, sequence int64) {
	if old, stored := Get(tx, notice.ID); stored {
		old.Text = notice.Text
		Update(tx, old)
	} else if chat, ok := GetChat(tx, notice.Chat); ok && !gone(tx, notice) {
		chat.add(tx, notice, free(tx, behind(hostedPlace(chat, sequence))), MessageAdded)
	}
}
