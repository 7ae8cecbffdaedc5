package groups

import (
	"strconv"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/groupratchet"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/client/internal/mention"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// sealed is a message whose signature and sender have been verified.
type sealed struct {
	Envelope group.Envelope
	Sender   group.Sender
	Sequence int64
	Standing
	// Inner is its key in the group ratchet, once that has opened it.
	Inner protocol.Key32 `json:"-"`
}

// entry returns the message as the chat shows it before it is opened.
func (u *update) entry(s sealed) history.Message {
	return history.Message{
		ID:   history.DeriveID(u.chat, string(s.Sender.Account), string(s.Envelope.MessageID)),
		Chat: u.chat, From: s.Sender.Account, Device: s.Sender.Device, Name: u.label(s.Sender.Account), Mine: s.Sender.Account == u.me,
		WireID: strconv.FormatInt(s.Sequence, 10), SentAt: u.timeOf(s.Envelope.CreatedAt), Blocked: contacts.Get(u.tx, s.Sender.Account).Blocked,
	}
}

func (u *update) addMessage(e verified) {
	s := sealed{Envelope: e.Message, Sender: e.Sender, Sequence: e.Sequence, Standing: Standing{u.Chain.Belonging(e.Sender.Account).Role, u.Chain.Settings}}
	m := u.entry(s)
	KeepSigner(u.tx, u.ID, e.Sender.Device, e.signer)
	u.locks.NoteSigner(e.Sender, e.signer)
	switch _, wasMember := u.Chain.Members[u.me]; {
	case history.Has(u.tx, m.ID) || !wasMember:
	case u.secret(e.Epoch) != nil:
		u.open(s, m)
	default:
		// Such a Godwit notifies of every chat message, and of nothing else.
		if s.Envelope.Notify || !e.signer.Declares(protocol.FeatureGroupRatchet) {
			m.Waiting = true
			history.Insert(u.tx, m, s.Sequence, u.now)
		}
		waiting.Put(u.tx, u.key.Then(uint64(e.Epoch), uint64(s.Sequence)), s)
	}
}

// fillIn opens the messages that have waited for an epoch's secret, if that is here.
func (u *update) fillIn(epoch int64) {
	if u.secret(epoch) == nil {
		return
	}
	for key, s := range waiting.Scan(u.tx, profile.Range{Prefix: u.key.Then(uint64(epoch))}) {
		waiting.Delete(u.tx, key)
		reopen(u, s)
	}
}

// reopen puts a message that has waited in its place, and reports false if it must wait on for its key in the ratchet.
func reopen(u *update, s sealed) bool {
	m := u.entry(s)
	id := u.open(s, m)
	if locked.Has(u.tx, u.locks.place(s)) {
		return false
	}
	if id != m.ID {
		history.Delete(u.tx, m.ID)
	}
	releaseReplies(u, s.Sequence, id)
	return true
}

// open decrypts and applies a message. It returns the ID under which the chat shows it, if it does.
func (u *update) open(s sealed, m history.Message) string {
	data, err := s.Envelope.Open(u.m.Network, s.Sender, *u.secret(s.Envelope.Epoch))
	var plain group.Plaintext
	if err == nil {
		plain, err = group.ReadPlaintext(data, s.Sequence)
	} else if group.Leapt(s.Envelope.Epoch) { // its sender had not heard of a secret that the host had lost
		notice := history.Message{ID: m.ID, Chat: u.chat, Notice: history.NoticeGap, Text: "A message from " + m.Name + " cannot be read.", SentAt: m.SentAt, Blocked: m.Blocked}
		history.Insert(u.tx, notice, s.Sequence, u.now)
		return m.ID
	}
	switch typ, _ := plain.Other.Type(); {
	case !u.locks.Enabled():
	case groupratchet.Handles(typ):
		err, plain = u.locks.receive(s, plain.Other), group.Plaintext{}
	case typ == group.TypeLocked:
		plain, err = u.locks.unlock(&s, m, plain.Other)
	}
	switch typ, _ := plain.Other.Type(); {
	case !permitted(u, s, m, plain):
	case plain.Content != nil && plain.Content.RawMoved != nil && s.Role == group.RoleOwner: // the closing says it
	case typ == typeKeyRequest:
		err = u.onKeyRequest(s, plain.Other)
	case u.m.Observers.objects[typ] != nil:
		err = u.m.Observers.objects[typ](u.tx, Object{&u.Group, s.Sender, s.Standing, m.Name, m.Mine, s.Sequence, m.SentAt, plain.Other})
	case plain.Other != nil:
		err = applyChange(u, s.Sender, s.Standing, u.prove(s), plain.Other)
	case plain.Nickname != nil && u.firstSight(s, string(s.Envelope.MessageID)):
		u.rename(s, *plain.Nickname)
	case plain.Content != nil && (plain.Content.LocalID == "" || u.firstSight(s, plain.Content.LocalID)):
		return u.show(s, m, *plain.Content)
	}
	if err != nil {
		u.m.Log.Warn("a group message was rejected", "sequence", s.Sequence, "error", err)
	}
	return ""
}

// firstSight reports whether this is the first time that a sender's message of this name has come.
func (u *update) firstSight(s sealed, name string) bool {
	key := within(u.tx, u.ID, string(s.Sender.Account), name)
	if seen.Has(u.tx, key) {
		return false
	}
	seen.Put(u.tx, key, true)
	return true
}

func (u *update) rename(s sealed, change group.NicknameUpdate) {
	from := s.Sender.Account
	if !u.Nicknames.Set(u.Chain, u.me, from, s.Sequence, change) {
		return
	}
	u.rosterChanged, u.bearers = true, nil
	if from == u.me && s.Sender.Device != u.m.DeviceID {
		u.Nickname = u.Nicknames[from].Name
	}
}

func (u *update) show(s sealed, m history.Message, content group.Content) string {
	switch {
	case content.LocalID == "":
	case !m.Mine:
		m.ID = history.DeriveID(u.chat, string(m.From), content.LocalID)
	default: // the user's own message keeps the ID that it was written under, and its send state
		if written, taken := history.Get(u.tx, content.LocalID); !taken || written.Chat == u.chat && written.Mine {
			m.ID = content.LocalID
			hosted.Confirm(u.tx, u.m.Outbox, m.ID)
			written, _ = history.Get(u.tx, m.ID)
			m.State = written.State
		}
	}
	m.Identity, m.Unread, m.Key = content.Identity, true, s.Inner
	m.ForwardSecret = s.Inner != protocol.Key32{}
	m.PostQuantum = m.ForwardSecret
	m.PassFor = s.Settings.History
	if m.PassFor > 0 || len(u.Chain.Awaited) > 0 { // so it may be passed on
		m.Proof = u.prove(s)
	}
	m.SetBody(content.Body, content.Attachments)
	if said := mention.Decode(content.Mentions); m.Mine {
		m.Mentions = said
	} else {
		m.Mention = u.mentioned(m.Text, m.From, said)
	}
	if answers := content.Answers(u.Chain.Base); 0 < answers && answers < s.Sequence {
		parent, ok := history.AtSequence(u.tx, u.chat, answers)
		if parent.Waiting || !ok && (m.PassFor > 0 || u.Chain.Base > 0) { // a member may yet pass it on
			heldReplies.Put(u.tx, u.key.Then(uint64(answers), uint64(s.Sequence)), m.ID)
		} else if ok && parent.Notice == "" {
			m.ReplyTo = parent.ID
		}
	}
	insertTimed(u, s, m)
	if !m.Mine && !m.Blocked {
		u.m.Inbox.Arrived(u.tx)
	}
	return m.ID
}
