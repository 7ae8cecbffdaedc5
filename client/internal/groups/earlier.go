package groups

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// author is a device that has written to a group.
type author struct {
	Group       group.ID
	Device      protocol.DeviceID
	Certificate protocol.Certificate
}

const authors = profile.Table[author]("group_authors") // by the group's blinded ID, then the device's

// KeepSigner keeps the verified certificate that a device's proofs need.
func KeepSigner(tx *profile.Tx, id group.ID, device protocol.DeviceID, certificate protocol.Certificate) {
	if key := within(tx, id, string(device)); !authors.Has(tx, key) {
		authors.Put(tx, key, author{id, device, certificate})
	}
}

// Signer returns what [KeepSigner] has kept.
func Signer(tx *profile.Tx, id group.ID, device protocol.DeviceID) (protocol.Certificate, bool) {
	s, ok := authors.Get(tx, within(tx, id, string(device)))
	return s.Certificate, ok
}

func exportSigner(_ *profile.Tx, _ profile.Key, s author) (author, bool) { return s, true }

func mergeSigner(tx *profile.Tx, s author) {
	if records.Has(tx, keyOf(tx, s.Group)) {
		KeepSigner(tx, s.Group, s.Device, s.Certificate)
	}
}

// prove returns the proof of a message that can be opened.
func (u *update) prove(s sealed) *group.Proof {
	proof := s.Envelope.Prove(u.m.Network, s.Sender, *u.secret(s.Envelope.Epoch), s.Sequence)
	proof.Inner = s.Inner
	return proof
}

// Current reads a group that the user is in to its end, and returns it with the connection to its host.
func Current(ctx context.Context, m *Groups, id group.ID) (g Group, conn *session.Conn, err error) {
	g, err = m.get(id)
	if err == nil {
		conn, err = m.connect(ctx, g.Host)
	}
	if err == nil {
		g, err = readInTurn(ctx, m, id, conn)
	}
	if err == nil {
		err = g.usable()
	}
	return g, conn, err
}

// Earlier is a message that a member has passed on.
type Earlier struct {
	history.Message
	// Sequence is its own, and Answers that of the message that it replies to, or 0.
	Sequence, Answers int64
	Standing
	// Missed is set if the user was a member when it was written. Addressed is then whom it mentions,
	// and Until when it disappears at the latest.
	Missed    bool
	Addressed protocol.Doc
	Until     time.Time
	// Object is set if it is no chat message. It has a proof.
	Object protocol.Doc
}

// AddEarlier puts messages, oldest first, at their places in a group's chat, and returns how many of those
// from before the user joined were new.
// nicknames names those members who have not named themselves since the user joined.
func AddEarlier(tx *profile.Tx, m *Groups, id group.ID, nicknames map[protocol.AccountID]string, list []Earlier) (added int, err error) {
	_, err = m.change(tx, id, func(u *update) {
		since := u.Chain.Members[u.me].Since
		for account, name := range nicknames {
			change := group.NicknameUpdate{Nickname: &name}
			if account != u.me && change.Check() == nil && u.Nicknames.Set(u.Chain, u.me, account, since+1, change) {
				u.rosterChanged, u.bearers = true, nil
			}
		}
		chat, ok := history.GetChat(tx, u.chat)
		for _, e := range list {
			switch {
			case !ok:
			case e.Object != nil:
				_ = applyChange(u, group.Sender{Account: e.From, Device: e.Device}, e.Standing, e.Proof, e.Object) // one that is refused is left out
			case e.Missed:
				addMissed(u, e)
			case u.addEarlier(&chat, e):
				added++
			}
		}
		if added > 0 {
			history.Log(tx, history.Change{Type: history.ChatChanged, Chat: u.chat, Merged: true})
		}
	})
	return added, err
}

// introduce returns e's message with its names, and with what it replies to.
func introduce(u *update, e Earlier) history.Message {
	e.Name = u.label(e.From)
	for i, r := range e.Reactions {
		e.Reactions[i].Name = u.label(r.From)
	}
	if by := e.PassedOnBy; by != nil {
		e.PassedOnBy = &history.Author{Account: by.Account, Name: u.label(by.Account)}
	}
	if e.Answers > 0 {
		if parent, ok := history.AtSequence(u.tx, u.chat, e.Answers); ok && parent.Notice == "" {
			e.ReplyTo = parent.ID
		}
	}
	return e.Message
}

func (u *update) addEarlier(chat *history.Chat, e Earlier) bool {
	added := chat.AddEarlier(u.tx, introduce(u, e), e.Sequence)
	if added {
		releaseReplies(u, e.Sequence, e.ID)
	}
	return added
}

// releaseReplies gives the replies that have waited for the message at a sequence its ID.
func releaseReplies(u *update, sequence int64, id string) {
	for key, replyID := range heldReplies.Scan(u.tx, profile.Range{Prefix: u.key.Then(uint64(sequence))}) {
		if reply, ok := history.Get(u.tx, replyID); ok {
			reply.ReplyTo = id
			history.Update(u.tx, reply)
		}
		heldReplies.Delete(u.tx, key)
	}
}

// Called returns what a line in the chat calls an account.
func (g Group) Called(tx *profile.Tx, account protocol.AccountID) string {
	return contacts.NameOf(tx, account, g.OwnName(account))
}
