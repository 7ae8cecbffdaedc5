package output

import (
	"fmt"
	"time"

	"github.com/rivo/uniseg"
)

// When returns text if it applies, and otherwise nothing.
func When(applies bool, text string) string {
	if applies {
		return text
	}
	return ""
}

// IDRecord is the JSON record of a command that only names what it has changed.
type IDRecord struct {
	ID string `json:"id"`
}

// Excerpt returns the start of a text, for a list.
func Excerpt(text string) string {
	const most = 40
	clusters := uniseg.NewGraphemes(text)
	for shown := 0; clusters.Next(); shown++ {
		if start, _ := clusters.Positions(); shown == most {
			return text[:start] + "…"
		}
	}
	return text
}

// Timestamp formats a time for JSON.
func Timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// LocalTime formats a time for a person.
func LocalTime(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

// Count returns "1 chat" or "2 chats".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
