package client

import "time"

// MessageRecord is the JSON form of a message, as commands print it and exports hold it. Times are RFC 3339, in UTC.
type MessageRecord struct {
	ID             string           `json:"id"`
	Chat           string           `json:"chat"`
	From           string           `json:"from"`
	Name           string           `json:"name"`
	Text           string           `json:"text"`
	SentAt         string           `json:"sent_at"`
	Mine           bool             `json:"mine"`
	Notice         Notice           `json:"notice,omitzero"`
	Unread         bool             `json:"unread,omitzero"`
	State          State            `json:"state,omitzero"`
	Reason         string           `json:"reason,omitzero"`
	MayHaveArrived bool             `json:"may_have_arrived,omitzero"`
	ReplyTo        string           `json:"reply_to,omitzero"`
	Replies        int              `json:"replies,omitzero"`
	Markdown       bool             `json:"markdown,omitzero"`
	Edited         bool             `json:"edited,omitzero"`
	PassedOnBy     string           `json:"passed_on_by,omitzero"`
	PassedOnByName string           `json:"passed_on_by_name,omitzero"`
	Pinned         bool             `json:"pinned,omitzero"`
	Waiting        bool             `json:"waiting,omitzero"`
	Blocked        bool             `json:"blocked,omitzero"`
	Seen           bool             `json:"seen,omitzero"`
	ExpiresAt      string           `json:"expires_at,omitzero"`
	Attachments    []FileRecord     `json:"attachments,omitempty"`
	Reactions      []ReactionRecord `json:"reactions,omitempty"`
	ForwardSecret  bool             `json:"forward_secret"`
	PostQuantum    bool             `json:"post_quantum"`
}

// FileRecord is the JSON form of a file on a message.
type FileRecord struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Size int64  `json:"size"`
	Here bool   `json:"here"`
}

// ReactionRecord is the JSON form of one emoji on a message.
type ReactionRecord struct {
	Emoji string   `json:"emoji"`
	Names []string `json:"names"`
	Mine  bool     `json:"mine"`
}

// Record returns the JSON form of m.
func (m Message) Record() MessageRecord {
	record := MessageRecord{
		ID: m.ID, Chat: m.Chat, From: m.From, Name: m.Name, Text: m.Text, SentAt: m.SentAt.UTC().Format(time.RFC3339),
		Mine: m.Mine, Notice: m.Notice, Unread: m.Unread, State: m.State, Reason: m.Reason, MayHaveArrived: m.MayHaveArrived,
		ReplyTo: m.ReplyTo, Markdown: m.Markdown, Edited: m.Edited, Pinned: m.Pinned, Waiting: m.Waiting, Blocked: m.Blocked, Seen: m.Seen,
		ForwardSecret: m.ForwardSecret, PostQuantum: m.PostQuantum,
		PassedOnBy: m.PassedOnBy, PassedOnByName: m.PassedOnByName, Replies: m.Replies,
	}
	if !m.ExpiresAt.IsZero() {
		record.ExpiresAt = m.ExpiresAt.UTC().Format(time.RFC3339)
	}
	for _, file := range m.Files {
		record.Attachments = append(record.Attachments, FileRecord{file.Name, file.Type, file.Size, file.Here})
	}
	for _, reaction := range m.Reactions {
		record.Reactions = append(record.Reactions, ReactionRecord(reaction))
	}
	return record
}
