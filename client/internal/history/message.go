package history

import (
	"slices"
	"strconv"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// Notice is the kind of a line that Godwit itself adds to a chat.
type Notice string

// The kinds of notice.
const (
	NoticeEvent     Notice = "event"
	NoticeGap       Notice = "gap"
	NoticeDevice    Notice = "device"
	NoticeReconnect Notice = "reconnect"
)

// Message is one entry in a chat.
type Message struct {
	ID     string
	Chat   string
	From   protocol.AccountID `json:",omitzero"`
	Device protocol.DeviceID  `json:",omitzero"`
	// Name is the sender's in a hosted chat, when it was stored.
	Name string `json:",omitzero"`
	Mine bool   `json:",omitzero"`
	protocol.Identity
	// WireID is what other parties call the message: a message ID, or its sequence on a host.
	WireID      string                      `json:",omitzero"`
	Text        string                      `json:",omitzero"`
	Markdown    bool                        `json:",omitzero"`
	Attachments []protocol.ContentReference `json:",omitzero"`
	SentAt      time.Time
	ReplyTo     string `json:",omitzero"`
	Notice      Notice `json:",omitzero"`
	Mention     bool   `json:",omitzero"`
	Edited      bool   `json:",omitzero"`
	Waiting     bool   `json:",omitzero"`
	// Mentions is what the names in the user's own message to a group were resolved to.
	Mentions map[string]string `json:",omitzero"`
	// ForwardSecret is set if it travelled inside a ratchet, and PostQuantum if X-Wing has seeded that.
	ForwardSecret bool `json:",omitzero"`
	PostQuantum   bool `json:",omitzero"`
	// Key opens a forward-secret group message, for a member's device that lacks the group's.
	Key protocol.Key32 `json:",omitzero"`
	// Revision is that of the edit that gave the text, if one did.
	Revision  int64      `json:",omitzero"`
	Reactions []Reaction `json:",omitzero"`
	// PassFor is for how many seconds a group's newcomers are given the message: what was set when it was written.
	PassFor int64 `json:",omitzero"`
	// Proof shows them who wrote the text. With a Revision it is the edit's, so no replaced text stays.
	Proof *group.Proof `json:",omitzero"`
	// PassedOnBy is the member on whose word alone the message is From's.
	PassedOnBy *Author `json:",omitzero"`
	Pin        Pin     `json:",omitzero"`
	// Seen is set on the user's own message by a read receipt.
	Seen bool `json:",omitzero"`
	// ExpiresAt is when the message disappears, if it does.
	ExpiresAt time.Time `json:",omitzero"`
	// Doc is its number in the search index. Storing sets it.
	Doc uint64 `json:",omitzero"`
	// State, Reason and MayHaveArrived mirror the outbox, for a message sent from this device.
	State          SendState `json:",omitzero"`
	Reason         string    `json:",omitzero"`
	MayHaveArrived bool      `json:",omitzero"`

	// Place is the message's key: its chat's number, a slot and a place within the slot. Unread
	// says whether it is counted. Reading sets both. Adding and updating take Unread, but never
	// count a notice, a waiting message or the user's own.
	Place  profile.Key `json:"-"`
	Unread bool        `json:"-"`
	// Blocked, when a message is added, keeps it from being counted and from moving its chat.
	Blocked bool `json:"-"`
}

// Sequence returns the message's sequence in a hosted chat, or 0 and false if its host has given it none.
func (m Message) Sequence() (int64, bool) {
	sequence, err := strconv.ParseInt(m.WireID, 10, 64)
	return sequence, err == nil
}

// SetBody fills in the text from a body, which may be nil.
func (m *Message) SetBody(body *protocol.Body, attachments []protocol.ContentReference) {
	m.Text, m.Markdown, m.Attachments = "", false, attachments
	if body != nil {
		m.Text, m.Markdown = body.Text, body.IsMarkdown()
	}
}

// Body returns the text as it is sent, or nil if there are only files.
func (m Message) Body() *protocol.Body {
	if m.Text == "" {
		return nil
	}
	if m.Markdown {
		return &protocol.Body{ContentType: protocol.Markdown, Text: m.Text}
	}
	return &protocol.Body{ContentType: protocol.PlainText, Text: m.Text}
}

const (
	messages = profile.Table[Message]("messages")           // by place
	places   = profile.Table[profile.Key]("message_places") // blinded ID → place
)

// Get returns a message by its ID.
func Get(tx *profile.Tx, id string) (Message, bool) {
	place, ok := places.Get(tx, tx.Blind(id))
	if !ok {
		return Message{}, false
	}
	m, ok := messages.Get(tx, place)
	return m.at(tx, place), ok
}

// Has reports whether a message is stored.
func Has(tx *profile.Tx, id string) bool { return places.Has(tx, tx.Blind(id)) }

func (m Message) at(tx *profile.Tx, place profile.Key) Message {
	m.Place, m.Unread, m.Blocked = place, unread.Has(tx, place), false
	return m
}

// Page returns up to limit messages of a chat, oldest first: those just after the place beyond if
// forward, else those just before it. A nil place is the chat's start or end.
func Page(tx *profile.Tx, chat Chat, beyond profile.Key, forward bool, limit int) []Message {
	var page []Message
	for place, m := range messages.Scan(tx, profile.Range{Prefix: profile.Number(chat.Number), Beyond: beyond, Reverse: !forward}) {
		page = append(page, m.at(tx, place))
		if len(page) >= limit {
			break
		}
	}
	if !forward {
		slices.Reverse(page)
	}
	return page
}
