package channels

import (
	"slices"
	"strconv"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/client/internal/mention"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/storage/profile"
)

// addPost stores a post with the edits that wait for it, and reports whether it was new.
func (u *update) addPost(e channel.Verified, unread bool) bool {
	id, key := u.messageID(e), u.key.Then(uint64(e.Sequence))
	seen := slices.Concat(u.key, u.tx.Blind(id))
	if known, _ := posts.Get(u.tx, key); known.Deleted || seenPosts.Has(u.tx, seen) {
		return false
	}
	seenPosts.Put(u.tx, seen, true)
	if local := e.Post.LocalID; local != nil { // an author who has gone back in time posts it again, under another message ID
		written := slices.Concat(u.key, u.tx.Blind(string(e.Author), string(local)))
		if seenPosts.Has(u.tx, written) {
			return false
		}
		seenPosts.Put(u.tx, written, true)
	}
	hosted.Confirm(u.tx, u.m.outbox, id)
	m, written := history.Get(u.tx, id)
	m.ID, m.Chat, m.From, m.Name, m.Mine = id, u.chat, e.Author, nameOf(u.tx, u.key, e.Author), e.Author == u.m.self.Account
	m.WireID, m.SentAt, m.Unread = strconv.FormatInt(e.Sequence, 10), u.timeOf(e), unread && (!written || m.Unread)
	m.Blocked = contacts.Get(u.tx, e.Author).Blocked
	m.Depth, _ = protocol.ParseInteger(string(e.Post.Depth))

	state := e.Post.State()
	for held, edit := range heldEdits.Scan(u.tx, profile.Range{Prefix: key}) {
		if next, err := state.Apply(edit); err == nil {
			state, m.Edited = next, true
		}
		heldEdits.Delete(u.tx, held)
	}
	u.show(&m, state)
	if unread && !m.Mine && !m.Blocked {
		u.m.inbox.Arrived(u.tx)
	}
	if history.Erased(u.tx, id) == nil {
		posts.Put(u.tx, key, post{Message: id, State: &state})
	} else {
		posts.Put(u.tx, key, post{Message: id})
	}
	if unread || written {
		history.Insert(u.tx, m, e.Sequence, u.now)
	} else {
		history.Backfill(u.tx, m, e.Sequence)
	}
	for held, replyID := range heldReplies.Scan(u.tx, profile.Range{Prefix: key}) {
		if reply, ok := history.Get(u.tx, replyID); ok {
			reply.ReplyTo = id
			history.Update(u.tx, reply)
		}
		heldReplies.Delete(u.tx, held)
	}
	return true
}

// messageID returns a post's ID in the history. The user's own keeps the ID that it was written under.
func (u *update) messageID(e channel.Verified) string {
	var local string
	if e.Author == u.m.self.Account && protocol.Decode(e.Post.LocalID, &local) == nil && local != "" && len(local) <= 64 {
		if m, taken := history.Get(u.tx, local); !taken || m.Chat == u.chat && m.Mine {
			return local
		}
	}
	return history.DeriveID(u.chat, string(e.Author), string(e.Post.MessageID))
}

// show makes a message say what a post says.
func (u *update) show(m *history.Message, state channel.State) {
	m.SetBody(state.Body, state.Attachments)
	m.Mention = u.m.mentions.Mentioned(m.Text, m.From, nil, func() []mention.Member { return u.m.Mentionable(u.tx, u.Channel) })
	key := u.key.Then(uint64(state.ReplyTo()))
	answered, _ := posts.Get(u.tx, key)
	m.ReplyTo = answered.Message
	if state.ReplyTo() > 0 && u.unloaded(state.ReplyTo()) {
		heldReplies.Put(u.tx, key.Then(uint64(sequenceOf(*m))), m.ID)
	}
}

// unloaded reports whether a sequence lies in history that may yet be loaded.
func (u *update) unloaded(sequence int64) bool { return u.Older && sequence < u.Oldest }

// edit applies an edit, or holds it if its post is in history that has not been loaded.
func (u *update) edit(e channel.Verified) {
	key := u.key.Then(uint64(e.Edit.Sequence))
	known, _ := posts.Get(u.tx, key)
	if known.State == nil {
		if !known.Deleted && u.unloaded(e.Edit.Sequence) {
			heldEdits.Put(u.tx, key.Then(uint64(e.Sequence)), *e.Edit)
		}
		return
	}
	next, err := known.State.Apply(*e.Edit)
	if m, stored := history.Get(u.tx, known.Message); stored && err == nil && !next.Equal(*known.State) {
		m.Edited = true
		u.show(&m, next)
		history.Update(u.tx, m)
		posts.Put(u.tx, key, post{Message: known.Message, State: &next})
	}
}

func (u *update) delete(sequence int64) {
	key := u.key.Then(uint64(sequence))
	if known, _ := posts.Get(u.tx, key); known.Message != "" {
		history.Retract(u.tx, u.chat, known.Message)
	}
	heldEdits.Clear(u.tx, key)
	posts.Put(u.tx, key, post{Deleted: true})
}

// Mentionable lists those who are known to be in a channel: the user and its writers.
func (m *Channels) Mentionable(tx *profile.Tx, c Channel) []mention.Member {
	members := []mention.Member{{Account: m.self.Account, Name: m.self.State().Name}}
	for _, account := range Writers(c.Descriptor) {
		if account != m.self.Account {
			members = append(members, mention.Member{Account: account, Name: NameOf(tx, c.ID(), account)})
		}
	}
	return members
}
