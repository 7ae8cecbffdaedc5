package client

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/storage/profile"
)

// ExportFormat is a form in which [Client.Export] writes a chat.
type ExportFormat string

// The formats. Text and Markdown are safe to print, and give times in the local zone.
const (
	ExportText     ExportFormat = "text"
	ExportMarkdown ExportFormat = "markdown"
	// ExportJSON is one [MessageRecord] to a line, with the texts exactly as they were written.
	ExportJSON ExportFormat = "json"
)

var exporters = map[ExportFormat]func(*bufio.Writer, Message) error{
	ExportText: exportText, ExportMarkdown: exportMarkdown, ExportJSON: exportJSON,
}

// Export writes all of a chat to w, oldest first and not encrypted, and returns the number of entries.
func (c *Client) Export(ctx context.Context, chat string, format ExportFormat, w io.Writer) (int, error) {
	export := exporters[format]
	if export == nil {
		return 0, &Error{Code: CodeBadInput, Message: fmt.Sprintf("%q is not a format for exporting", format), Hint: "choose text, markdown or json"}
	}
	summary, err := c.Chat(ctx, chat)
	if err != nil {
		return 0, err
	}
	out := bufio.NewWriter(w)
	if format == ExportMarkdown {
		fmt.Fprintf(out, "# %s\n", escapeMarkdown(inert.Line(summary.Name)))
	}
	var count int
	for page := (exportPage{Chat: chat}); ; {
		page, err = call(ctx, c, exportOp, exportPage{Chat: chat, After: page.After})
		if cmp.Or(err, ctx.Err()) != nil {
			return count, cmp.Or(err, ctx.Err())
		}
		for _, m := range page.Messages {
			if err := export(out, m); err != nil {
				return count, err
			}
			count++
		}
		// A writer's own error is returned as it is, so that a closed pipe can be told.
		if err := out.Flush(); err != nil || len(page.Messages) == 0 {
			return count, err
		}
	}
}

// exportPage goes by place and not by ID, so that a message may be deleted meanwhile.
type exportPage struct {
	Chat     string
	After    profile.Key `json:",omitzero"`
	Messages []Message
}

var exportOp = define("export", func(o *owner, _ context.Context, p exportPage) (exportPage, error) {
	return core.View(o.Store, func(tx *profile.Tx) (exportPage, error) {
		chat, ok := history.GetChat(tx, p.Chat)
		if !ok {
			return p, history.ErrNoChat
		}
		for _, m := range history.Page(tx, chat, p.After, true, 200) {
			p.After, p.Messages = m.Place, append(p.Messages, o.show.messageOf(tx, chat, m))
		}
		return p, nil
	})
})

const exportTime = "2006-01-02 15:04:05"

// remarks lists what a reader should know about a message apart from its text.
func remarks(m Message) string {
	var list []string
	if m.Quote != nil {
		list = append(list, fmt.Sprintf("reply to %s: %.40s", m.Quote.Name, m.Quote.Text))
	}
	if m.PassedOnBy != "" {
		list = append(list, "passed on by "+m.PassedOnByName)
	}
	if m.Edited {
		list = append(list, "edited")
	}
	for _, file := range m.Files {
		list = append(list, "file: "+file.Name)
	}
	if m.Blocked {
		list = append(list, "blocked")
	}
	if m.Waiting {
		list = append(list, "waiting for its key")
	}
	if m.State == Queued || m.State == Failed || m.State == Canceled {
		list = append(list, string(m.State))
	}
	if list == nil {
		return ""
	}
	return " (" + inert.Line(strings.Join(list, "; ")) + ")"
}

// exportText indents a message's further lines, so that none can pass for another message.
func exportText(w *bufio.Writer, m Message) error {
	who := inert.Line(m.Name) + remarks(m) + ":"
	if m.Notice != "" {
		who = "*"
	}
	_, err := fmt.Fprintf(w, "%s %s %s\n", m.SentAt.Local().Format(exportTime), who, strings.ReplaceAll(inert.Text(m.Text), "\n", "\n    "))
	return err
}

var (
	markdownSpecial = regexp.MustCompile("[\\\\`*_\\[\\]<>&|~]|(?m:^ *(?:[-+=#]|\\d+[.)]))")
	markdownEmbed   = regexp.MustCompile(`\\*(?:<[A-Za-z/!?]|!\[)`)
)

// escapeMarkdown makes text show as it was typed.
func escapeMarkdown(text string) string {
	return markdownSpecial.ReplaceAllStringFunc(text, func(s string) string { return s[:len(s)-1] + `\` + s[len(s)-1:] })
}

// withoutEmbeds keeps Markdown from running HTML or fetching images when the export is opened.
func withoutEmbeds(text string) string {
	return markdownEmbed.ReplaceAllStringFunc(text, func(s string) string {
		if slashes := len(s) - 2; slashes%2 == 0 {
			return `\` + s
		}
		return s
	})
}

// exportMarkdown quotes each message, which ends any block that it has left open.
func exportMarkdown(w *bufio.Writer, m Message) error {
	at := m.SentAt.Local().Format(exportTime)
	if m.Notice != "" {
		_, err := fmt.Fprintf(w, "\n*%s · %s*\n", at, escapeMarkdown(strings.TrimSpace(inert.Line(m.Text))))
		return err
	}
	text := withoutEmbeds(inert.Text(m.Text))
	if !m.Markdown {
		text = strings.ReplaceAll(escapeMarkdown(inert.Text(m.Text)), "\n", "  \n")
	}
	_, err := fmt.Fprintf(w, "\n**%s** · %s%s\n\n> %s\n", escapeMarkdown(inert.Line(m.Name)), at, escapeMarkdown(remarks(m)), strings.ReplaceAll(text, "\n", "\n> "))
	return err
}

func exportJSON(w *bufio.Writer, m Message) error {
	line, err := json.Marshal(m.Record())
	if err == nil {
		_, err = w.WriteString(inert.JSON(string(line)) + "\n")
	}
	return err
}
