package groups

import (
	"cmp"
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/edits"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

func (s Standing) rights() history.Rights {
	return history.Rights{Role: s.Role, Listener: !s.Settings.LetPost(s.Role)}
}

// rightsOf returns an account's rights as far as the chain has been read.
func (g Group) rightsOf(account protocol.AccountID) history.Rights {
	return Standing{cmp.Or(g.Chain.Belonging(account).Role, group.RoleMember), g.Chain.Settings}.rights()
}

// permitted reports whether a message's sender had the right to it. If the user had not, it fails,
// although the host has taken it: no reader does.
func permitted(u *update, s sealed, m history.Message, plain group.Plaintext) bool {
	if plain.Content == nil && plain.Other == nil {
		return true
	}
	err := edits.Permit(s.rights(), m.From, plain.Other)
	if err == nil {
		return true
	}
	if e, ok := outbox.ByAttempt(u.tx, string(s.Envelope.MessageID)); ok && m.Mine {
		u.m.Outbox.Apply(u.tx, e, outbox.Event{Kind: outbox.Refused, Reason: err.Error()})
	}
	if plain.Content != nil {
		noteDropped(u, m, plain.Content.LocalID, err)
	} else if m.Mine {
		edits.Undo(u.tx, u.m.Self, u.chat, plain.Other)
	}
	return false
}

// noteDropped tells the user that their own message is not shown. Of somebody else's it tells an
// administrator, once a day for each writer, as another client would let them believe that they were read.
func noteDropped(u *update, m history.Message, localID string, why error) {
	if own, ok := history.Get(u.tx, localID); ok && m.Mine && own.Mine && own.Chat == u.chat && own.State != "" {
		own.State, own.Reason, own.MayHaveArrived = outbox.Failed, why.Error(), false
		history.Update(u.tx, own)
	} else if chat, ok := history.GetChat(u.tx, u.chat); ok && !m.Mine && !m.Blocked && u.rightsOf(u.me).Role.Manages() {
		history.AddQuietly(u.tx, chat, history.Message{
			ID: history.DeriveID(u.chat, "dropped", string(m.From), u.now.UTC().Format(time.DateOnly)), Notice: history.NoticeEvent, SentAt: m.SentAt,
			Text: u.called(m.From) + " wrote here, where only administrators post. It is not shown, and their app may not have told them.",
		})
	}
}

// insertTimed stores a chat message. An administrator's also states the timer, and an ordinary member's is held to it.
func insertTimed(u *update, s sealed, m history.Message) {
	ordinary := s.Role == group.RoleMember
	if m.Mine {
		edits.ApplyEarlyDeletion(u.tx, m)
	}
	if !ordinary && m.TTLRevision > 0 {
		by := history.Author{Account: m.From, Name: m.Name, Mine: m.Mine}
		history.AgreeTimer(u.tx, u.chat, history.Timer{Seconds: m.TTL, Revision: m.TTLRevision}, by, s.Sequence, u.now)
	}
	history.Insert(u.tx, m, s.Sequence, u.now)
	if ordinary {
		history.HoldToTimer(u.tx, u.chat, m.ID, s.Sequence, u.now)
	}
}

// readIfOvertaken reads the timeline if a change of the user's rights may stand ahead of a window,
// starting with e, that the host has just taken. So what every reader drops is not shown as delivered
// first. next is the first sequence that had not been read when it was sent.
func (cr *Carrier) readIfOvertaken(ctx context.Context, conn *session.Conn, e outbox.Entry, next int64, sequences []int64) {
	id := group.ID(e.Chat)
	var last int64
	cr.groups.with(id, func(l *live) { last = l.lastSent })
	known := true
	for _, sequence := range sequences {
		known, last = known && (sequence <= next || sequence == last+1), sequence
	}
	chat, _ := profile.Read(cr.Store, func(tx *profile.Tx) history.Chat { // a failure shows when the receipt is stored
		chat, _ := history.GetChat(tx, e.Chat)
		return chat
	})
	if !e.Quiet && (!known || edits.Permit(chat.Rights, cr.Account, e.Content) != nil) {
		_, err := readInTurn(ctx, cr.groups, id, conn)
		known = err == nil // else a later reading corrects the state
	}
	if known {
		cr.groups.with(id, func(l *live) { l.lastSent = last })
	}
}
