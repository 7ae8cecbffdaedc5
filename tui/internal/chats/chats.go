// Package chats holds the flows that work on a chat of any kind.
package chats

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/duration"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/words"
)

const day = 24 * time.Hour

// Disappear sets the timer for a chat's new messages.
func Disappear(env *action.Env, t action.Target) action.Step {
	current := time.Duration(t.Chat.DisappearAfter) * time.Second
	set := func(after time.Duration) action.Step {
		if after == current {
			return action.Done{Text: "Nothing was changed."}
		}
		return action.Do("", func(ctx context.Context) error { // the chat gets a notice
			_, err := env.Client.SetDisappearing(ctx, t.Chat.ID, after)
			return err
		})
	}
	parse := func(typed string) action.Step {
		if strings.EqualFold(typed, "off") || typed == "0" {
			return set(0)
		}
		after, err := duration.Parse(typed)
		if err != nil {
			return action.Refuse("that is not a length of time", "give one such as 5m, 1h or 1d12h, or off")
		}
		return set(after)
	}
	if t.Arg != "" {
		return parse(t.Arg)
	}
	return &action.Page{
		Title: "Disappearing messages", Width: 54,
		Body: []action.Para{action.Dim("New messages are erased from everyone's Godwit this long after they arrive. Nothing stops a reader from copying one first.")},
		Rows: action.Rows([]time.Duration{0, 30 * time.Second, 5 * time.Minute, time.Hour, day, 7 * day, 28 * day}, func(after time.Duration) action.Row {
			label := words.Span(after)
			if after == 0 {
				label = "Off"
			}
			return action.Option(label, after == current, func() action.Step { return set(after) })
		}),
		Shorthand: func(typed string) action.Step {
			if typed == "" {
				return nil
			}
			return parse(typed)
		},
	}
}

type format struct {
	label, extension string
	value            client.ExportFormat
}

var formats = []format{{"Text", ".txt", client.ExportText}, {"Markdown", ".md", client.ExportMarkdown}, {"JSON", ".jsonl", client.ExportJSON}}

// Export writes a chat to a file. If that is named, its extension chooses the format.
func Export(env *action.Env, t action.Target) action.Step {
	save := func(file string, format client.ExportFormat) action.Step {
		return env.SaveAs(file, func(ctx context.Context, w io.Writer) error {
			_, err := env.Client.Export(ctx, t.Chat.ID, format, w)
			return err
		})
	}
	if t.Arg != "" {
		byExtension := map[string]client.ExportFormat{".md": client.ExportMarkdown, ".json": client.ExportJSON, ".jsonl": client.ExportJSON}
		return save(t.Arg, cmp.Or(byExtension[strings.ToLower(filepath.Ext(t.Arg))], client.ExportText))
	}
	title := "Export " + env.ChatName(t.Chat)
	return &action.Page{
		Title: title, Body: []action.Para{action.Warning("The file is not encrypted.")}, Width: 40,
		Rows: action.Rows(formats, func(f format) action.Row {
			return action.Row{Label: f.label, Right: f.extension, Choices: action.Enter("choose", func() action.Step {
				return action.Steps{action.Close{}, action.AskPath(title, "godwit-chat"+f.extension, func(file string) action.Step { return save(file, f.value) })}
			})}
		}),
	}
}

// Outbox lists what has not been delivered yet.
func Outbox(env *action.Env, _ action.Target) action.Step {
	p := &action.Page{Title: "Outbox", Noun: "item", Empty: "Nothing is waiting to be sent.", View: true}
	return action.List(p, env.Client.Outbox, func(item client.Pending) action.Row {
		state := words.StateOf(item.State)
		row := action.Row{
			ID: item.ID, Label: "To " + item.Name + ", " + env.Moment(item.QueuedAt), Right: state.Mark, Spoken: state.Word, Tone: state.Tone,
			Detail: strings.TrimSpace(cells.Clip(words.Gist(item.Text), 56) + "\n" + words.Why(item.Receipt)),
		}
		if item.State == client.RelayAccepted {
			row.Right += " " + state.Word
		}
		offer := func(can client.Ability, key, label, word, done string, method func(context.Context, string) (client.Pending, error)) {
			if item.Can.Has(can) {
				row.Choices = append(row.Choices, action.Choice{Key: key, Label: label, Word: word, Do: func() action.Step {
					return action.Do(done, action.WithoutResult(method, item.ID))
				}})
			}
		}
		offer(client.CanRetry, "t", "retry", "retry", "Queued again.", env.Client.Retry)
		offer(client.CanGiveUp, "x", "give up", "cancel", "Taken off the outbox.", env.Client.Cancel)
		offer(client.CanCancel, "x", "cancel", "cancel", "Canceled.", env.Client.Cancel)
		offer(client.CanTryNow, "t", "try now", "retry", "Trying.", env.Client.Retry)
		if item.Chat != "" {
			row.Choices = append(row.Choices, action.Enter("go to the chat", func() action.Step {
				return env.OpenChat("Opening…", "", func(context.Context) (string, error) { return item.Chat, nil })
			})...)
		}
		return row
	})
}

// About shows a chat with a person, or the user's notes.
func About(env *action.Env, t action.Target) action.Step {
	p := &action.Page{Title: words.Capital(env.ChatName(t.Chat)), View: true}
	show := func(chat client.Chat) {
		secrecy := words.ChatSecrecy(chat, env.Account.ID, nil)
		p.Body = []action.Para{action.Fact("Account", chat.ID), action.Fact("Privacy", secrecy.Privacy())}
		if secrecy.HeldBack() {
			p.Body = append(p.Body, action.Fact("Limit", secrecy.Why()))
		}
		if chat.Verified {
			p.Body = append(p.Body, action.Fact("Verified", "You have compared safety numbers"))
		}
		if after := chat.DisappearAfter; after > 0 {
			p.Body = append(p.Body, action.Fact("Disappears", "After "+words.Span(time.Duration(after)*time.Second)))
		}
		if flag := words.Flag(chat); flag != "" {
			p.Body = append(p.Body, action.Fact("In the list", words.Capital(flag)))
		}
	}
	show(t.Chat)
	return action.Live(p, func(ctx context.Context) (client.Chat, error) { return env.Client.Chat(ctx, t.Chat.ID) }, show)
}
