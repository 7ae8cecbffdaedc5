package output

import (
	"fmt"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/internal/prose"
)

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
	author, text, forwarded := prose.CutForward(m.Text)
	mark(forwarded, "forwarded from "+author)
	mark(m.PassedOnBy != "", "passed on by "+m.PassedOnByName)
	mark(m.Edited, "edited")
	mark(m.Pinned, "pinned")
	mark(m.Replies == 1, "1 reply")
	mark(m.Replies > 1, fmt.Sprint(m.Replies, " replies"))
	mark(m.Waiting, "waiting for its key")
	for _, file := range m.Files {
		marks = append(marks, fmt.Sprintf("file %s, %s", file.Name, Count(int(file.Size), "byte")))
	}
	mark(m.State != "" && m.State != client.TargetAccepted, DescribeReceipt(m.Receipt))
	mark(m.Seen, "seen")
	for _, reaction := range m.Reactions {
		marks = append(marks, fmt.Sprint(reaction.Emoji, " ", len(reaction.Names)))
	}
	head, colon := LocalTime(m.SentAt)+"  "+m.Name, ": "
	if deed, ok := prose.CutAction(m.Text); ok {
		head, colon, text = LocalTime(m.SentAt)+"  * "+m.Name, " ", deed
	}
	if len(marks) > 0 {
		head += " [" + strings.Join(marks, "; ") + "]"
	}
	lines := strings.Split(strings.ReplaceAll(inert.Text(text), "\t", "    "), "\n")
	lines[0] = head + colon + lines[0]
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
