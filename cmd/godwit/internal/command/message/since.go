package message

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/date"
)

// dateFlag is a flag's value: a day as people type it.
type dateFlag struct {
	typed string
	time  time.Time
}

func (d *dateFlag) Set(text string) (err error) {
	d.typed = text
	d.time, err = date.Parse(text, time.Now())
	return err
}

func (d *dateFlag) String() string { return d.typed }

func (*dateFlag) Type() string { return "DATE" }

// messages returns a chat's first n messages from the date on, and the notices among them.
func (d *dateFlag) messages(ctx context.Context, c *client.Client, chat string, n int) (entries []client.Message, err error) {
	first, err := c.FirstSince(ctx, chat, d.time)
	if client.ErrorCode(err) == client.CodeNotFound {
		return nil, nil
	}
	for page := []client.Message{first}; err == nil && len(page) > 0; {
		for _, m := range page {
			entries = append(entries, m)
			if m.Notice == "" {
				n--
			}
			if n == 0 {
				return entries, nil
			}
		}
		page, err = c.Messages(ctx, chat, client.Page{After: page[len(page)-1].ID, Limit: min(n, pageSize)})
	}
	return entries, err
}
