package tui

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/internal/settings"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/keymap"
	"github.com/godwit-im/godwit/tui/internal/preferences"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/ui"
)

// adopt puts settings into effect, or the defaults if there is any mistake in them.
func (m *model) adopt(s settings.Settings, problem error) {
	entries, mistake := keymap.Bind(m.table.Actions, s.Keys)
	if mistake != nil {
		mistake.Path = m.env.SettingsFile
		proxy := s.Proxy
		s, problem = settings.Default(), mistake
		s.Proxy = proxy
		entries, _ = keymap.Bind(m.table.Actions, nil)
	}
	m.keys.Entries = slices.DeleteFunc(entries, func(e keymap.Entry) bool { return e.Name == "suspend" && !term.CanSuspend })
	m.env.Settings, m.env.Mistake = s, problem
	m.pickTheme()
}

func (m *model) pickTheme() {
	s := &m.env.Settings
	own := s.Themes[s.Theme]
	base := cmp.Or(own.Base, s.Theme)
	grounds := map[string]theme.Ground{"dark": theme.Dark, "light": theme.Light}
	m.ui.Theme = theme.Options{Ground: grounds[base], NoColor: base == "none", Colors: own.Colors}.For(m.env.Environ, m.ground)
	m.pane.ForgetPictures()
}

// editSettingsStep is the name under which the preferences' page asks for editSettings.
const editSettingsStep = "edit-settings"

// showPreferences adds the user's editor to the page, which only the screen can lend the terminal to.
func (m *model) showPreferences(t action.Target) tea.Cmd {
	page := preferences.List(m.env, t).(*action.Page)
	if m.env.SettingsFile != "" {
		page.Choices = []action.Choice{{Key: "e", Label: "edit the file", Do: func() action.Step {
			folder := filepath.Dir(m.env.SettingsFile)
			return action.After("Opening your editor…", func(context.Context) error { return os.MkdirAll(folder, 0o700) }, action.Run{Name: editSettingsStep})
		}}}
	}
	return m.present.Start(page)
}

func (m *model) editSettings() tea.Cmd {
	path, dialogs := m.env.SettingsFile, &m.ui.Dialogs
	return m.ui.Edit(path, func(err error) tea.Cmd {
		if err != nil {
			dialogs.Fail(dialogs.Top(), err)
		}
		load := func(context.Context) (settings.Settings, error) { return settings.Load(path) }
		return ui.Call(m.ui.Loop.Ctx, load, func(s settings.Settings, problem error) tea.Cmd {
			m.adopt(s, problem)
			return dialogs.Reload()
		})
	})
}
