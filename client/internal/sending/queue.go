// Package sending holds the rules for what the user writes: queueing it, waiting for it, canceling and retrying it.
package sending

import (
	"bytes"
	"strconv"
	"time"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/hosthealth"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/unreached"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// maxEscapedText is the most that a text may take up as JSON, where a control character is six
// bytes, and still fit an envelope.
const maxEscapedText = 130 << 10

// MaxDepth ends a chain of replies between programs.
const MaxDepth = 32

// Composer is a kind of chat that has a say in the user's messages.
type Composer interface {
	// Compose checks and completes a message, just before it is queued.
	Compose(tx *profile.Tx, m *history.Message) error
}

// Sender sends one profile's messages.
type Sender struct {
	*core.Core
	net       core.Connectivity
	book      *contacts.Book
	unreached *unreached.Tracker
	health    *hosthealth.Monitor
	composers map[history.Kind]Composer
}

// New returns a sender. Direct chats need no composer.
func New(c *core.Core, net core.Connectivity, book *contacts.Book, tracker *unreached.Tracker, health *hosthealth.Monitor,
	composers map[history.Kind]Composer,
) *Sender {
	return &Sender{c, net, book, tracker, health, composers}
}

// Write queues a message that the user wrote, unless it is a repeat, and returns the ID of the one
// that stands. key may be empty. typed is set if a person wrote it, and not a program.
func (s *Sender) Write(tx *profile.Tx, m history.Message, key string, typed bool) (string, error) {
	if err := s.mayQueue(); err != nil {
		return "", err
	}
	if parent, ok := history.Get(tx, m.ReplyTo); ok && !typed {
		m.Depth = max(parent.Depth, 0) + 1
	}
	if key != "" {
		return s.queueOnce(tx, m, key)
	}
	return m.ID, s.Queue(tx, m)
}

// CheckSize refuses a text that would not fit an envelope.
func CheckSize(text string) error {
	if len(protocol.MustEncode(text)) > maxEscapedText {
		return fault.New(fault.TooLong, "the message has too many control characters to be sent")
	}
	return nil
}

// Queue adds a message that the user wrote to its chat and to the outbox. Its ID, chat, text,
// format and reply target are set. If that ID is or was stored, nothing happens.
func (s *Sender) Queue(tx *profile.Tx, m history.Message) error {
	chat, ok := history.GetChat(tx, m.Chat)
	if trace := history.Erased(tx, m.ReplyTo); trace != nil && trace.Chat == m.Chat {
		m.ReplyTo = "" // it went while the answer was being written
	}
	switch parent, _ := history.Get(tx, m.ReplyTo); {
	case history.Has(tx, m.ID) || history.Erased(tx, m.ID) != nil:
		return nil
	case !ok:
		return history.ErrNoChat
	case chat.ReadOnly:
		return chat.CheckWritable()
	case chat.Listener:
		return history.ErrAdminsPost
	case m.ReplyTo != "" && (parent.Chat != m.Chat || parent.Notice != ""):
		return fault.New(fault.NotFound, "the message to reply to is not in this chat")
	case m.Depth > MaxDepth:
		return fault.New(fault.NotAllowed, "programs have answered each other %d times in a row, so this reply was not sent", MaxDepth).
			Try("answer only people, or send a message that is not a reply")
	}
	if err := CheckSize(m.Text); err != nil {
		return err
	}
	m.TTL, m.TTLRevision = chat.Timer.Seconds, chat.Timer.Revision
	m.From, m.Device, m.Mine, m.SentAt = s.Account, s.DeviceID, true, s.Now()
	m.LocalID, m.Seq, m.State = m.ID, history.NextSeq(tx, m.Chat), outbox.Queued
	if composer := s.composers[chat.Kind]; composer != nil {
		if err := composer.Compose(tx, &m); err != nil {
			return err
		}
	}
	history.Append(tx, m, m.SentAt)
	s.Outbox.Add(tx, outbox.Entry{ID: m.ID, Chat: m.Chat, Kind: chat.Kind})
	return nil
}

// keyUse is what a sender's key was used for.
type keyUse struct {
	Message string
	Digest  []byte
	At      time.Time
}

const (
	keyUses  = profile.Table[keyUse]("send_keys")           // by blinded chat and key
	keyOrder = profile.Table[profile.Key]("send_key_order") // oldest first

	keyLife = 365 * 24 * time.Hour
)

// queueOnce is [Sender.Queue], unless key has been used in the chat: then it returns the ID of that
// earlier message, whose content must be the same.
func (s *Sender) queueOnce(tx *profile.Tx, m history.Message, key string) (string, error) {
	now, slot := s.Now(), tx.Blind(m.Chat, key)
	content := []string{m.Text, m.ReplyTo, strconv.FormatBool(m.Markdown)}
	for _, file := range m.Attachments {
		content = append(content, file.Hash.String(), file.ContentType)
	}
	digest := tx.Blind(content...)
	for place, slot := range keyOrder.Scan(tx, profile.Range{}) {
		if use, _ := keyUses.Get(tx, slot); now.Sub(use.At) < keyLife {
			break
		}
		keyUses.Delete(tx, slot)
		keyOrder.Delete(tx, place)
	}
	if use, ok := keyUses.Get(tx, slot); ok {
		if !bytes.Equal(use.Digest, digest) {
			return "", fault.New(fault.KeyConflict, "this key was already used for another message, %s", use.Message).Try("use a new key for new content")
		}
		return use.Message, nil
	}
	keyUses.Put(tx, slot, keyUse{m.ID, digest, now})
	keyOrder.Put(tx, profile.Number(keyOrder.Next(tx)), slot)
	return m.ID, s.Queue(tx, m)
}
