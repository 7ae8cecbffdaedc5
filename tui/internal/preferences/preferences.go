// Package preferences is the flow that changes the settings file.
package preferences

import (
	"context"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/tui/internal/words"

	"github.com/godwit-im/godwit/internal/settings"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/theme"
)

// set changes a setting at once, and then in the file.
func set[T string | bool | []string](env *action.Env, name string, setting *T, value T, done string) action.Step {
	was, path := *setting, env.SettingsFile
	*setting = value
	env.SettingsChanged()
	if path == "" {
		return action.Done{Text: done}
	}
	return action.Steps{action.Done{Text: done}, &action.Call{
		Ordered: true,
		Work:    func(context.Context, func(action.Progress)) error { return settings.Save(path, name, value) },
		Then: func(err error) action.Step {
			if err == nil {
				return nil
			}
			*setting = was
			env.SettingsChanged()
			return action.Fail{Err: err}
		},
	}}
}

// ToggleMouse switches the mouse on or off.
func ToggleMouse(env *action.Env, _ action.Target) action.Step {
	done := "The mouse is on. Most terminals select text while Shift is held."
	if env.Settings.Mouse {
		done = "The mouse is off, so it selects text as usual."
	}
	return set(env, "mouse", &env.Settings.Mouse, !env.Settings.Mouse, done)
}

func askKeywords(env *action.Env) action.Step {
	field := action.Field{Text: strings.Join(env.Settings.Keywords, ", "), Kind: action.Sentence}
	return action.Prompt("Keywords", "Words that count as a mention of you, with commas between them, or off.", field, func(typed string) action.Step {
		list := []string{}
		for word := range strings.SplitSeq(typed, ",") {
			if strings.TrimSpace(word) != "" && !strings.EqualFold(typed, "off") {
				list = append(list, strings.TrimSpace(word))
			}
		}
		return set(env, "keywords", &env.Settings.Keywords, list, "Saved.")
	})
}

// List shows the settings, each of which can be changed.
func List(env *action.Env, _ action.Target) action.Step {
	p, s := &action.Page{Title: "Preferences", View: true}, &env.Settings
	row := func(label, name, value string, change func() action.Step) action.Row {
		return action.Row{Label: label, Right: value, Tone: theme.Accent, Names: []string{name}, Choices: action.Enter("change", change)}
	}
	cycle := func(label, name string, setting *string, values []string) action.Row {
		return row(label, name, *setting, func() action.Step {
			next := values[(slices.Index(values, *setting)+1)%len(values)]
			return set(env, name, setting, next, label+": "+next+".")
		})
	}
	flip := func(label, name string, setting *bool) action.Row {
		return row(label, name, words.OnOff(*setting), func() action.Step { return set(env, name, setting, !*setting, label+": "+words.OnOff(!*setting)+".") })
	}
	typed := func(label, name, about, shown string, setting *string) action.Row {
		return row(label, name, shown, func() action.Step {
			return action.Prompt(label, about, action.Field{Text: *setting, Kind: action.Sentence}, func(value string) action.Step {
				if strings.EqualFold(value, "off") {
					value = ""
				}
				return set(env, name, setting, value, "Saved.")
			})
		})
	}
	var receipts bool
	p.Refresh = func() {
		p.Rows = []action.Row{
			cycle("Theme", "theme", &s.Theme, s.ThemeNames()),
			cycle("Time format", "time_format", &s.TimeFormat, settings.Choices["time_format"]),
			cycle("Layout", "layout", &s.Layout, settings.Choices["layout"]),
			flip("Chat list", "chat_list", &s.ChatList),
			flip("Mouse", "mouse", &s.Mouse),
			cycle("Notifications", "notifications", &s.Notifications, settings.Choices["notifications"]),
			flip("Message text in notifications", "notification_text", &s.NotificationText),
			row("Keywords", "keywords", words.OnOff(len(s.Keywords) > 0), func() action.Step { return askKeywords(env) }),
			row("Send read receipts", "receipts", words.OnOff(receipts), func() action.Step {
				on := !receipts
				return action.Do("Send read receipts: "+words.OnOff(on)+".", func(ctx context.Context) error { return env.Client.SetReadReceipts(ctx, on) })
			}),
			flip("Requests from group members", "member_requests", &s.MemberRequests),
			flip("Send Markdown as Markdown", "markdown", &s.Markdown),
			cycle("Images", "images", &s.Images, settings.Choices["images"]),
			cycle("Keymap", "keymap", &s.Keymap, settings.Choices["keymap"]),
			typed("Download folder", "downloads", "Where attachments are saved.", s.Downloads, &s.Downloads),
			typed("Proxy", "proxy", "Such as socks5://127.0.0.1:9050 or http://HOST:PORT, or off. It applies from the next start.", words.OnOff(s.Proxy != ""), &s.Proxy),
		}
		switch {
		case env.Mistake != nil:
			p.Body = []action.Para{action.Warning(env.Mistake.Error())}
		case env.SettingsFile != "":
			p.Body = []action.Para{action.Dim("Keys and themes of your own go in " + env.SettingsFile)}
		}
	}
	return action.Live(p, env.Client.ReadReceipts, func(on bool) {
		receipts = on
		p.Refresh()
	})
}
