package output

import (
	"fmt"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
)

// Message is the JSON record of a message.
type Message struct {
	ID             string       `json:"id"`
	Chat           string       `json:"chat"`
	From           string       `json:"from"`
	Name           string       `json:"name"`
	Text           string       `json:"text"`
	SentAt         string       `json:"sent_at"`
	Mine           bool         `json:"mine"`
	Unread         bool         `json:"unread,omitzero"`
	State          client.State `json:"state,omitzero"`
	Reason         string       `json:"reason,omitzero"`
	MayHaveArrived bool         `json:"may_have_arrived,omitzero"`
	ReplyTo        string       `json:"reply_to,omitzero"`
	Markdown       bool         `json:"markdown,omitzero"`
	Edited         bool         `json:"edited,omitzero"`
	Waiting        bool         `json:"waiting,omitzero"`
	Blocked        bool         `json:"blocked,omitzero"`
	Seen           bool         `json:"seen,omitzero"`
	ExpiresAt      string       `json:"expires_at,omitzero"`
	Attachments    []Attachment `json:"attachments,omitempty"`
	Reactions      []Reaction   `json:"reactions,omitempty"`
	ForwardSecret  bool         `json:"forward_secret"`
}

// Attachment is the JSON form of a file on a message.
type Attachment struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Size int64  `json:"size"`
	Here bool   `json:"here"`
}

// Reaction is the JSON form of one emoji on a message.
type Reaction struct {
	Emoji string   `json:"emoji"`
	Names []string `json:"names"`
	Mine  bool     `json:"mine"`
}

// NewMessage returns the record of m.
func NewMessage(m client.Message) *Message {
	record := &Message{
		ID: m.ID, Chat: m.Chat, From: m.From, Name: m.Name, Text: m.Text, SentAt: Timestamp(m.SentAt),
		Mine: m.Mine, Unread: m.Unread, State: m.State, Reason: m.Reason, MayHaveArrived: m.MayHaveArrived,
		ReplyTo: m.ReplyTo, Markdown: m.Markdown, Edited: m.Edited, Waiting: m.Waiting, Blocked: m.Blocked, Seen: m.Seen, ForwardSecret: m.ForwardSecret,
	}
	if !m.ExpiresAt.IsZero() {
		record.ExpiresAt = Timestamp(m.ExpiresAt)
	}
	for _, file := range m.Files {
		record.Attachments = append(record.Attachments, Attachment{file.Name, file.Type, file.Size, file.Here})
	}
	for _, reaction := range m.Reactions {
		record.Reactions = append(record.Reactions, Reaction(reaction))
	}
	return record
}

// MessageLines returns a message or a notice as plain lines. Only the first starts at the margin,
// so that no text can pass for another message.
func MessageLines(m client.Message) []string {
	if m.Notice != "" {
		return []string{fmt.Sprintf("%s  -- %s", LocalTime(m.SentAt), m.Text)}
	}
	if m.Blocked {
		return []string{LocalTime(m.SentAt) + "  " + m.Name + " [blocked]"}
	}
	var marks []string
	mark := func(applies bool, text string) {
		if applies {
			marks = append(marks, text)
		}
	}
	mark(m.Quote != nil, "reply to "+quoted(m.Quote))
	mark(m.Edited, "edited")
	mark(m.Waiting, "waiting for its key")
	for _, file := range m.Files {
		marks = append(marks, fmt.Sprintf("file %s, %s", file.Name, Count(int(file.Size), "byte")))
	}
	mark(m.State != "" && m.State != client.TargetAccepted, DescribeReceipt(m.Receipt))
	mark(m.Seen, "seen")
	for _, reaction := range m.Reactions {
		marks = append(marks, fmt.Sprint(reaction.Emoji, " ", len(reaction.Names)))
	}
	head := LocalTime(m.SentAt) + "  " + m.Name
	if len(marks) > 0 {
		head += " [" + strings.Join(marks, "; ") + "]"
	}
	lines := strings.Split(strings.ReplaceAll(inert.Text(m.Text), "\t", "    "), "\n")
	lines[0] = head + ": " + lines[0]
	for i := 1; i < len(lines); i++ {
		lines[i] = "    " + lines[i]
	}
	return lines
}

func quoted(q *client.Quote) string {
	if q == nil {
		return ""
	}
	return q.Name + `: "` + Excerpt(q.Text) + `"`
}

// Receipt is the JSON form of a send state.
type Receipt struct {
	State          client.State `json:"state"`
	Reason         string       `json:"reason"`
	MayHaveArrived bool         `json:"may_have_arrived"`
}

// DescribeReceipt puts a send state into words.
func DescribeReceipt(r client.Receipt) string {
	words, ok := map[client.State]string{
		client.Submitting:        "sending",
		client.SubmissionUnknown: "unconfirmed",
		client.RelayAccepted:     "at your relay",
		client.TargetAccepted:    "delivered",
	}[r.State]
	if !ok {
		words = string(r.State)
	}
	if r.MayHaveArrived {
		words += ", may have arrived"
	}
	if r.Reason != "" {
		words += ": " + r.Reason
	}
	return words
}
