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
	if e.Post.Moved != nil && e.Author == u.Descriptor.Creator {
		return false
	}
	in := u.open(e)
	id, key := u.messageID(in), u.key.Then(uint64(in.Sequence))
	if event, _ := posts.Get(u.tx, u.key.Then(uint64(in.at))); event.Deleted {
		return false
	}
	if earlier := u.repeated(in); earlier != 0 {
		hosted.Confirm(u.tx, u.m.outbox, id)
		u.addRepeat(in, earlier)
		return false
	}
	seen := slices.Concat(u.key, u.tx.Blind(id))
	if known, _ := posts.Get(u.tx, key); known.Deleted || seenPosts.Has(u.tx, seen) {
		return false
	}
	seenPosts.Put(u.tx, seen, true)
	if e.Post.LocalID != nil { // an author who has gone back in time posts it again, under another message ID
		if seenPosts.Has(u.tx, u.writtenKey(in)) {
			return false
		}
		seenPosts.Put(u.tx, u.writtenKey(in), true)
		writtenAt.Put(u.tx, u.writtenKey(in), in.Sequence)
	}
	hosted.Confirm(u.tx, u.m.outbox, id)
	unread = unread && (in.Sequence == in.at || in.Sequence > u.LeftAt)
	m, written := history.Get(u.tx, id)
	m.ID, m.Chat, m.From, m.Name, m.Mine = id, u.chat, in.Author, nameOf(u.tx, u.key, in.Author), in.Author == u.m.self.Account
	m.WireID, m.SentAt, m.Unread = strconv.FormatInt(in.Sequence, 10), u.timeOf(in.AcceptedAt), unread && (!written || m.Unread)
	m.Blocked = contacts.Get(u.tx, in.Author).Blocked
	m.Depth, _ = protocol.ParseInteger(string(e.Post.Depth))
	if in.hearsay && !written {
		m.PassedOnBy = &history.Author{Account: e.Author, Name: nameOf(u.tx, u.key, e.Author), Mine: e.Author == u.m.self.Account}
	}

	state, edited := u.withHeldEdits(in)
	m.Edited = m.Edited || edited || in.Edited
	u.show(&m, state)
	if unread && !m.Mine && !m.Blocked {
		u.m.inbox.Arrived(u.tx)
	}
	record := post{Message: id}
	if history.Erased(u.tx, id) == nil {
		record.State = &state
	}
	if record.State != nil && u.Descriptor.Creator == u.m.self.Account && !edited { // else they are fetched for a move
		record.MessageID, record.Proof = in.MessageID, u.worthKeeping(in.Proof, m)
	}
	if in.at != in.Sequence {
		record.Copy = in.at
		posts.Put(u.tx, u.key.Then(uint64(in.at)), post{Of: in.Sequence})
		u.releaseReplies(in.at, id)
	}
	posts.Put(u.tx, key, record)
	if other, taken := history.AtSequence(u.tx, u.chat, in.Sequence); taken && other.ID != id && in.at != in.Sequence {
		history.Delete(u.tx, id)
		history.Backfill(u.tx, m, in.at) // the old host has given that sequence twice
	} else if unread || written {
		history.Insert(u.tx, m, in.Sequence, u.now)
	} else {
		history.Backfill(u.tx, m, in.Sequence)
	}
	u.releaseReplies(in.Sequence, id)
	return true
}

// withHeldEdits returns what a post says after the edits that have waited for it.
func (u *update) withHeldEdits(in incoming) (state channel.State, edited bool) {
	state = in.state
	for held, edit := range heldEdits.Scan(u.tx, profile.Range{Prefix: u.key.Then(uint64(in.at))}) {
		if next, err := state.Apply(edit); err == nil {
			state, edited = next, true
		}
		heldEdits.Delete(u.tx, held)
	}
	return state, edited
}

// releaseReplies gives the replies that have waited for a sequence the message that is there.
func (u *update) releaseReplies(sequence int64, id string) {
	for held, replyID := range heldReplies.Scan(u.tx, profile.Range{Prefix: u.key.Then(uint64(sequence))}) {
		if reply, ok := history.Get(u.tx, replyID); ok {
			reply.ReplyTo = id
			history.Update(u.tx, reply)
		}
		heldReplies.Delete(u.tx, held)
	}
}

// messageID returns a post's ID in the history. The user's own keeps the ID that it was written under.
func (u *update) messageID(in incoming) string {
	var local string
	if in.Author == u.m.self.Account && protocol.Decode(in.state.LocalID(), &local) == nil && local != "" && len(local) <= 64 {
		if m, taken := history.Get(u.tx, local); !taken || m.Chat == u.chat && m.Mine {
			return local
		}
	}
	return history.DeriveID(u.chat, string(in.Author), string(in.MessageID))
}

// show makes a message say what a post says.
func (u *update) show(m *history.Message, state channel.State) {
	m.SetBody(state.Body, state.Attachments)
	m.Mention = u.m.mentions.Mentioned(m.Text, m.From, nil, func() []mention.Member { return u.m.Mentionable(u.tx, u.Channel) })
	sequence, awaited := u.Base+state.ReplyTo(), state.ReplyTo() > 0 && u.unloaded(state.ReplyTo())
	if earlier := state.EarlierReply(); 0 < earlier && earlier < u.Base {
		sequence, awaited = earlier, true
	}
	answered, _ := u.postAt(sequence)
	m.ReplyTo = answered.Message
	if awaited && m.ReplyTo == "" {
		heldReplies.Put(u.tx, u.key.Then(uint64(sequence)).Then(uint64(sequenceOf(*m))), m.ID)
	}
}

// unloaded reports whether one of the host's sequences lies in history that may yet be loaded.
func (u *update) unloaded(sequence int64) bool { return u.Older && sequence < u.Oldest }

// edit applies an edit, or holds it if its post is in history that has not been loaded.
func (u *update) edit(e channel.Verified) {
	known, sequence := u.postAt(u.Base + e.Edit.Sequence)
	key := u.key.Then(uint64(sequence))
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
		known.State, known.Proof = &next, u.worthKeeping(proofOf(e), m)
		posts.Put(u.tx, key, known)
	}
}

// delete removes a post, or a copy and its original.
func (u *update) delete(d channel.Delete) {
	at := u.Base + d.Sequence
	_, original := u.postAt(at)
	if original == at && 0 < d.Original() && d.Original() < u.Base {
		original = d.Original()
	}
	for _, sequence := range slices.Compact([]int64{at, original}) {
		key := u.key.Then(uint64(sequence))
		if known, _ := posts.Get(u.tx, key); known.Message != "" {
			history.Retract(u.tx, u.chat, known.Message)
		}
		heldEdits.Clear(u.tx, key)
		posts.Put(u.tx, key, post{Deleted: true})
	}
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
