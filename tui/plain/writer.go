package plain

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/files"
	"github.com/godwit-im/godwit/tui/internal/messages"
	"github.com/godwit-im/godwit/tui/internal/table"
	"github.com/godwit-im/godwit/tui/internal/words"
	"github.com/godwit-im/godwit/tui/plain/internal/console"
	"github.com/godwit-im/godwit/tui/plain/internal/narrator"
	"github.com/godwit-im/godwit/tui/plain/internal/pages"
)

const draftHint = "Further lines are added to it. /send sends it, and /discard throws it away."

// writer sends what the user writes. A draft is a message of several lines. It is the one that the
// screen shows, and is stored as it grows.
type writer struct {
	console  *console.Console
	env      *action.Env
	table    *table.Table
	messages *narrator.Messages
	pages    *pages.Presenter
	chat     *client.Chat // the open one

	// drafting is set while typed lines are added to the open chat's draft.
	drafting bool
}

// write sends a typed line. A link on its own is more likely meant to be used than passed on.
func (w *writer) write(ctx context.Context, text string) error {
	switch {
	case w.drafting:
		return w.addToDraft(ctx, []string{text}, false)
	case strings.TrimSpace(text) == "":
		return nil
	case w.chat.Self && len(strings.Fields(text)) == 1 && action.IsLink(text):
		return w.pages.Start(ctx, "", "", action.UseLink(text))
	}
	return w.sent(w.env.Client.Send(ctx, w.chat.ID, client.Outgoing{Text: text, ReplyTo: w.table.Messages.Thread}))
}

func (w *writer) sent(m client.Message, err error) error {
	if err == nil {
		w.messages.Sent(m)
	}
	return err
}

func (w *writer) reply(ctx context.Context, t action.Target) error {
	text, err := w.console.Required(t.Arg, "What is your reply?")
	if err != nil {
		return err
	}
	return w.sent(w.env.Client.Send(ctx, t.Message.Chat, client.Outgoing{Text: text, ReplyTo: t.Message.ID}))
}

// edit says nothing: the new text is told when the change is heard of.
func (w *writer) edit(ctx context.Context, t action.Target) error {
	text, err := w.console.Required(t.Arg, "What is the new text?")
	if err == nil {
		_, err = pages.Within(ctx, func(ctx context.Context) (string, error) { return w.env.Client.Edit(ctx, t.Message.ID, text) })
	}
	return err
}

func (w *writer) attach(ctx context.Context, t action.Target) error {
	typed, original := files.CutOriginal(t.Arg)
	typed, err := w.console.Required(typed, "Which file?")
	if err != nil {
		return err
	}
	var attachments []client.Attachment
	err = w.pages.Start(ctx, "/attach", "", w.table.Messages.Attach(typed, original, func(found []messages.File) action.Step {
		for _, file := range found {
			attachments = append(attachments, file.Attachment)
		}
		return nil
	}))
	if err != nil {
		return err
	}
	text, err := w.console.Ask("Type a message to go with it, or an empty line for none.")
	if err != nil {
		return err
	}
	return w.sent(w.env.Client.SendAttachments(ctx, w.chat.ID, client.Outgoing{Text: text, ReplyTo: w.table.Messages.Thread}, attachments...))
}

// retryAll is /retry without a number.
func (w *writer) retryAll(ctx context.Context, arg string) (handled bool, _ error) {
	if arg != "" {
		return false, nil
	}
	list, err := w.env.Client.Outbox(ctx)
	if err != nil {
		return true, err
	}
	list = slices.DeleteFunc(list, func(p client.Pending) bool { return !p.Can.Has(client.CanRetry) })
	for _, p := range list {
		if _, err := w.env.Client.Retry(ctx, p.ID); err != nil {
			return true, err
		}
	}
	if len(list) == 0 {
		w.console.Say("Nothing has failed.")
	} else {
		w.console.Say("%s queued again.", words.Count(len(list), "item"))
	}
	return true, nil
}

// draft returns the open chat's stored draft, and its lines.
func (w *writer) draft(ctx context.Context) (client.Draft, []string, error) {
	chat, err := w.env.Client.Chat(ctx, w.chat.ID)
	if chat.Draft.Text == "" {
		return chat.Draft, nil, err
	}
	return chat.Draft, strings.Split(chat.Draft.Text, "\n"), nil
}

func (w *writer) startDraft(ctx context.Context, _ action.Target) error {
	_, lines, err := w.draft(ctx)
	if err != nil {
		return err
	}
	w.drafting = true
	for _, line := range lines {
		w.console.Say("    %s", line)
	}
	w.console.Say("The draft has %s. %s", words.Count(len(lines), "line"), draftHint)
	return nil
}

func (w *writer) addToDraft(ctx context.Context, added []string, pasted bool) error {
	draft, lines, err := w.draft(ctx)
	if err != nil {
		return err
	}
	known := draft
	lines = append(lines, added...)
	draft.Text = strings.Join(lines, "\n")
	if len(draft.Text) > client.MaxTextSize {
		return refusal("that makes "+words.Size(int64(len(draft.Text)))+", and a message holds "+words.Size(client.MaxTextSize), "the draft is as it was")
	}
	w.drafting = true
	if pasted {
		w.console.Say("Pasted into a draft, which has %s. Nothing was sent. %s", words.Count(len(lines), "line"), draftHint)
	}
	return w.env.Client.EditDraft(ctx, w.chat.ID, known, draft)
}

func (w *writer) sendDraft(ctx context.Context, _ action.Target) error {
	draft, lines, err := w.draft(ctx)
	if err != nil {
		return err
	}
	if lines == nil {
		w.drafting = false
		return refusal("there is no draft", "a line without a slash is sent at once")
	}
	if err := w.sent(w.env.Client.Send(ctx, w.chat.ID, client.Outgoing{Text: draft.Text, ReplyTo: cmp.Or(w.table.Messages.Thread, draft.ReplyTo)})); err != nil {
		return err
	}
	w.drafting = false
	return w.env.Client.EditDraft(ctx, w.chat.ID, draft, client.Draft{})
}

func (w *writer) discardDraft(ctx context.Context, _ action.Target) error {
	return w.pages.Start(ctx, "", "", action.Do("The draft is gone.", w.dropDraft))
}

func (w *writer) dropDraft(ctx context.Context) error {
	w.drafting = false
	return w.env.Client.SaveDraft(ctx, w.chat.ID, client.Draft{})
}
