package groups

import (
	"iter"
	"time"

	"github.com/godwit-im/godwit/client/internal/groupratchet"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// lockedMessage is a message inside the group ratchet, whose key this device lacks.
type lockedMessage struct {
	Message sealed
	Since   time.Time
	// InVain is another member of its time who has answered without its key.
	InVain protocol.AccountID `json:",omitzero"`
}

const locked = profile.Table[lockedMessage]("group_locked") // by the group's blinded ID, then the sequence

// locks opens the ratchet's messages for one update.
type locks struct {
	*groupratchet.Group
	u *update
	// retry is set once keys may have come. answers are those that members have given this device.
	retry   bool
	answers []keyAnswer
}

// keyAnswer is an answer to this device, with its sender.
type keyAnswer struct {
	groupratchet.Answered
	account protocol.AccountID
}

func (l *locks) place(s sealed) profile.Key { return l.u.key.Then(uint64(s.Sequence)) }

// receive takes one of the ratchet's own objects.
func (l *locks) receive(s sealed, doc protocol.Doc) error {
	given, err := l.Receive(groupratchet.Object{Sender: s.Sender, Sequence: s.Sequence, SentAt: l.u.timeOf(s.Envelope.CreatedAt), Content: doc})
	if given != nil {
		l.answers = append(l.answers, keyAnswer{*given, s.Sender.Account})
	}
	l.retry = true
	return err
}

// unlock returns what is inside a message, and notes its key in s. If it cannot, the message waits, and that is empty.
func (l *locks) unlock(s *sealed, m history.Message, doc protocol.Doc) (group.Plaintext, error) {
	var inner group.Locked
	if err := protocol.Decode(doc, &inner); err != nil {
		return group.Plaintext{}, err
	}
	network, header := l.u.m.Network, s.Envelope.Header
	var keys []protocol.Key32
	if step, ok := l.Unlock(inner); ok {
		keys = append(keys, step.MessageKey(network, header, s.Sender))
	}
	for _, given := range l.answers {
		if key, ok := given.Keys[s.Sequence]; ok {
			keys = append(keys, key)
		}
	}
	for _, key := range keys {
		if data, err := inner.Open(network, header, s.Sender, key); err == nil {
			s.Inner = key
			locked.Delete(l.u.tx, l.place(*s))
			return group.ReadPlaintext(data, s.Sequence)
		}
	}
	l.wait(*s, m, inner)
	return group.Plaintext{}, nil
}

// wait keeps a message for later, unless the chat has it from elsewhere. One that notifies is a chat message, and keeps its place.
func (l *locks) wait(s sealed, m history.Message, inner group.Locked) {
	u := l.u
	if there, taken := history.AtSequence(u.tx, u.chat, s.Sequence); taken && !there.Waiting {
		locked.Delete(u.tx, l.place(s))
		return
	}
	if locked.Has(u.tx, l.place(s)) {
		return
	}
	locked.Put(u.tx, l.place(s), lockedMessage{Message: s, Since: u.now})
	l.NoteLocked(inner)
	if s.Envelope.Notify {
		m.Waiting, m.ForwardSecret, m.PostQuantum = true, true, true
		history.Insert(u.tx, m, s.Sequence, u.now)
	} else {
		history.Delete(u.tx, m.ID)
	}
}

// openWaiting tries the locked messages again if keys may have come, and gives up those that nobody has a key to.
func (l *locks) openWaiting() {
	if !l.retry {
		return
	}
	u := l.u
	l.retry = false
	for key, held := range locked.Scan(u.tx, profile.Range{Prefix: u.key}) {
		if u.secret(held.Message.Envelope.Epoch) == nil || reopen(u, held.Message) {
			continue
		}
		for _, given := range l.answers {
			s := held.Message
			witness := given.account != u.me && u.Chain.Members[given.account].Start() < s.Sequence
			switch {
			case s.Sequence > given.Through:
			case given.Giver == s.Sender.Device || l.NobodyLeftToAsk() || witness && held.InVain != "" && held.InVain != given.account:
				l.giveUp(s)
			case witness && locked.Has(u.tx, key):
				held.InVain = given.account
				locked.Put(u.tx, key, held)
			}
		}
	}
	l.answers = nil
	u.m.Outbox.WakeChat(u.tx, u.chat)
}

func (l *locks) giveUp(s sealed) {
	u := l.u
	locked.Delete(u.tx, l.place(s))
	heldReplies.Clear(u.tx, l.place(s))
	if there, ok := history.AtSequence(u.tx, u.chat, s.Sequence); ok && there.Waiting {
		history.Delete(u.tx, there.ID)
		history.Append(u.tx, history.Message{
			ID: history.DeriveID(u.chat, "no key", u.now.UTC().Format(time.DateOnly)), Chat: u.chat, Notice: history.NoticeGap, SentAt: u.now,
			Text: "Messages may be missing here: no member has passed on their keys. They may have been deleted, or have disappeared.",
		}, u.now)
	}
}

// readToEnd erases the steps that the device has read past.
func (l *locks) readToEnd() {
	u := l.u
	l.openWaiting()
	for _, held := range locked.Scan(u.tx, profile.Range{Prefix: u.key}) {
		if u.now.Sub(held.Since) < outbox.MaxAge && (len(u.Chain.Members) > 1 || !l.NobodyLeftToAsk()) {
			break
		}
		l.giveUp(held.Message)
	}
	if !u.KeyMissing {
		l.ReadToEnd()
	}
}

// end erases the keys of a group that the user is out of. Nobody can be asked for more.
func (l *locks) end() {
	l.openWaiting()
	for _, held := range locked.Scan(l.u.tx, profile.Range{Prefix: l.u.key}) {
		l.giveUp(held.Message)
	}
	l.End()
}

// leaveHost drops the locked messages, which members pass on after a move. It returns the sequence before the first.
func (l *locks) leaveHost(readThrough int64) int64 {
	u := l.u
	for _, held := range locked.Scan(u.tx, profile.Range{Prefix: u.key}) {
		history.Delete(u.tx, u.entry(held.Message).ID)
		readThrough = min(readThrough, held.Message.Sequence-1)
	}
	locked.Clear(u.tx, u.key)
	return readThrough
}

// messagesOf returns what the ratchet needs to know of a group's messages.
func messagesOf(tx *profile.Tx, g Group, now time.Time) groupratchet.Messages {
	_, first := locked.First(tx, profile.Range{Prefix: keyOf(tx, g.ID)})
	return groupratchet.Messages{FirstLocked: first.Message.Sequence, Keys: func(first int64) iter.Seq2[int64, protocol.Key32] {
		return func(yield func(int64, protocol.Key32) bool) { keptKeys(tx, g, first, now, yield) }
	}}
}

// keptKeys yields the keys of recent messages from the sequence first on, and those of the changes that still stand.
func keptKeys(tx *profile.Tx, g Group, first int64, now time.Time, yield func(int64, protocol.Key32) bool) {
	chat, _ := history.GetChat(tx, string(g.ID))
	var edge profile.Key
	for {
		page := history.Page(tx, chat, edge, false, pageSize)
		recent := 0
		for _, m := range page {
			sequence, placed := m.Sequence()
			if placed && (sequence < first || now.Sub(m.SentAt) > groupratchet.KeyAge) {
				continue
			}
			recent++
			if placed && m.Key != (protocol.Key32{}) && !yield(sequence, m.Key) {
				return
			}
		}
		if len(page) < pageSize || recent < pageSize/2 {
			break
		}
		edge = page[0].Place
	}
	for _, proof := range Changes(tx, g.ID, first, g.Next) {
		if proof.Inner != (protocol.Key32{}) && !yield(proof.Sequence, proof.Inner) {
			return
		}
	}
}

func exportLocked(tx *profile.Tx, key profile.Key, held lockedMessage) (exportedWaiting, bool) {
	return exportWaiting(tx, key, held.Message)
}
