package tui

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/internal/settings"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// adopt puts settings into effect, or the defaults if there is any mistake in them.
func (m *model) adopt(s settings.Settings, problem error) {
	table, mistake := rebind(s.Keys)
	if mistake != nil {
		mistake.Path = m.options.SettingsFile
		proxy := s.Proxy
		s, table, problem = settings.Default(), actions(), mistake
		s.Proxy = proxy
	}
	m.settings, m.actions, m.mistake = s, table, problem
	m.pickTheme()
}

func (m *model) pickTheme() {
	own := m.settings.Themes[m.settings.Theme]
	base := cmp.Or(own.Base, m.settings.Theme)
	grounds := map[string]theme.Ground{"dark": theme.Dark, "light": theme.Light}
	m.theme = theme.Wish{Ground: grounds[base], NoColor: base == "none", Colors: own.Colors}.For(m.environ, m.ground)
	m.forgetPictures()
}

// when is the present, for writing times.
func (m *model) when() words.Now {
	return words.Now{Time: m.now(), Twelve: m.settings.TimeFormat == "12h"}
}

// prefer changes a setting at once, and then in the file.
func prefer[T string | bool](m *model, name string, setting *T, value T) tea.Cmd {
	was, path := *setting, m.options.SettingsFile
	*setting = value
	m.pickTheme()
	if path == "" {
		return m.reloadDialogs()
	}
	return tea.Batch(m.reloadDialogs(), m.write(func(context.Context) error { return settings.Save(path, name, value) }, func(err error) tea.Cmd {
		if err != nil {
			*setting = was
			m.pickTheme()
			m.failIn(m.top(), err)
		}
		return m.reloadDialogs()
	}))
}

func (m *model) toggleMouse(string) tea.Cmd {
	if m.settings.Mouse {
		m.say("The mouse is off, so it selects text as usual.")
	} else {
		m.say("The mouse is on. Most terminals select text while Shift is held.")
	}
	return prefer(m, "mouse", &m.settings.Mouse, !m.settings.Mouse)
}

func (m *model) showPreferences(string) tea.Cmd {
	d, s := &dialog.Dialog{Title: "Preferences"}, &m.settings
	item := func(label, value string, change func() tea.Cmd) dialog.Item {
		return dialog.Item{Label: label, Right: value, Tone: theme.Accent, Choices: dialog.Enter("change", change)}
	}
	cycle := func(label, name string, setting *string, values []string) dialog.Item {
		return item(label, *setting, func() tea.Cmd {
			return prefer(m, name, setting, values[(slices.Index(values, *setting)+1)%len(values)])
		})
	}
	flip := func(label, name string, setting *bool) dialog.Item {
		return item(label, onOff(*setting), func() tea.Cmd { return prefer(m, name, setting, !*setting) })
	}
	typed := func(label, name, about, shown string, setting *string) dialog.Item {
		return item(label, shown, func() tea.Cmd {
			return m.prompt(label, about, *setting, maxNote, func(prompt *dialog.Dialog, value string) tea.Cmd {
				m.close(prompt)
				return prefer(m, name, setting, value)
			})
		})
	}
	show := func(receipts bool) {
		d.SetItems([]dialog.Item{
			cycle("Theme", "theme", &s.Theme, s.ThemeNames()),
			cycle("Time format", "time_format", &s.TimeFormat, settings.Choices["time_format"]),
			flip("Mouse", "mouse", &s.Mouse),
			cycle("Notifications", "notifications", &s.Notifications, settings.Choices["notifications"]),
			flip("Message text in notifications", "notification_text", &s.NotificationText),
			item("Send read receipts", onOff(receipts), func() tea.Cmd {
				return m.within(d, "", func(ctx context.Context) error { return m.client.SetReadReceipts(ctx, !receipts) })
			}),
			flip("Send Markdown as Markdown", "markdown", &s.Markdown),
			cycle("Images", "images", &s.Images, settings.Choices["images"]),
			typed("Download folder", "downloads", "Where attachments are saved.", s.Downloads, &s.Downloads),
			typed("Proxy", "proxy", "Such as socks5://127.0.0.1:9050 or http://HOST:PORT, or empty for none. It applies from the next start.", onOff(s.Proxy != ""), &s.Proxy),
		})
		if d.Body = nil; m.mistake != nil {
			d.Body = []dialog.Para{warning(m.mistake.Error())}
		} else if path := m.options.SettingsFile; path != "" {
			d.Body = []dialog.Para{dim("Keys and themes of your own go in " + path)}
		}
	}
	show(false)
	if m.options.SettingsFile != "" {
		d.Choices = []dialog.Choice{{Key: "e", Label: "edit the file", Run: m.editSettings}}
	}
	return live(m, d, m.client.ReadReceipts, show)
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

func (m *model) editSettings() tea.Cmd {
	path := m.options.SettingsFile
	prepare := job(func(context.Context) error { return os.MkdirAll(filepath.Dir(path), 0o700) })
	return ask(m, m.top(), "Opening your editor…", prepare.valued, func(struct{}) tea.Cmd {
		return m.edit(path, func(err error) tea.Cmd {
			if err != nil {
				m.failIn(m.top(), err)
			}
			load := func(context.Context) (settings.Settings, error) { return settings.Load(path) }
			return call(m.ctx, load, func(s settings.Settings, problem error) tea.Cmd {
				m.adopt(s, problem)
				return m.reloadDialogs()
			})
		})
	})
}
