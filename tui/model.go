package tui

import (
	"context"
	"maps"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/settings"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/alerts"
	"github.com/godwit-im/godwit/tui/internal/chatpane"
	"github.com/godwit-im/godwit/tui/internal/composer"
	"github.com/godwit-im/godwit/tui/internal/follow"
	"github.com/godwit-im/godwit/tui/internal/keymap"
	"github.com/godwit-im/godwit/tui/internal/present"
	"github.com/godwit-im/godwit/tui/internal/table"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/thread"
	"github.com/godwit-im/godwit/tui/internal/ui"
	"github.com/godwit-im/godwit/tui/internal/welcome"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// model is the root of the screen. Only Bubble Tea's event loop touches it.
type model struct {
	env   *action.Env
	ui    *ui.Context
	table *table.Table

	keys       *keymap.Map
	presenters map[string]presenter
	present    *present.Presenter
	welcome    *welcome.Model
	pane       *thread.Pane
	composer   *composer.Model
	alerts     *alerts.Model
	navigator  navigator
	typing     typing
	vim        vim

	ground        theme.Ground
	width, height int
	blurred       bool
	cursor        string // the marked row while the list has the focus, else ""
	reveal        bool   // whether the list keeps that row in view

	follower *follow.Follower
	loaded   bool
	early    []tea.Msg // typed before the chats were read
	ticking  bool      // a countdown is running on the status line
	fatal    error
}

func newModel(ctx context.Context, options Options, environ []string) *model {
	m := &model{}
	m.env = &action.Env{
		Client: options.Client, Environ: environ, Clock: time.Now, Status: client.Status{Connection: client.Connecting},
		SettingsFile: options.SettingsFile, SettingsChanged: m.pickTheme, ChatName: words.ChatName, Service: options.Service,
	}
	m.ui = &ui.Context{Env: m.env, Loop: ui.NewLoop(ctx)}
	m.table = table.New(m.env)
	m.keys = &keymap.Map{UI: m.ui, Offered: m.offered, Run: m.run}
	m.env.Shortcut = m.keys.Shortcut
	m.present = &present.Presenter{UI: m.ui, Run: m.runNamed, Open: m.arriveAt, Show: m.jumpTo, Ready: m.welcomed}
	m.welcome = &welcome.Model{Env: m.env, Create: options.Create, Recover: options.Recover, Join: options.Join, Link: options.Link}
	m.composer = composer.New(m.ui, m.table, m.keys, m.present)
	m.pane = thread.New(m.ui, chatpane.New(m.ui, m.table), m.composer)
	m.pane.Hint = options.Hint
	m.alerts = &alerts.Model{UI: m.ui, NoDesktop: options.NoDesktop}
	m.navigator.screen, m.typing.screen, m.vim.screen = m, m, m
	m.presenters = m.newPresenters()
	maps.Copy(m.presenters, m.navigator.presenters())
	m.adopt(settings.Load(options.SettingsFile))
	return m
}

func (m *model) Init() tea.Cmd {
	if m.env.Client == nil {
		return m.present.Start(m.welcome.Start())
	}
	return m.start()
}

func (m *model) welcomed() tea.Cmd {
	m.env.Client, m.pane.FirstRun = m.welcome.Created, true
	return m.start()
}

func (m *model) Update(msg tea.Msg) tea.Cmd {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case ui.Result:
		cmd = msg()
	case tea.WindowSizeMsg:
		m.width, m.height, m.env.Rows = msg.Width, msg.Height, msg.Height
	case term.Resumed:
		m.alerts.Suspended = false
		m.pane.ForgetPictures()
	case tea.FocusMsg:
		m.blurred = false
	case tea.BlurMsg:
		m.blurred = true
	case term.Background:
		m.ground = theme.Light
		if msg.Dark {
			m.ground = theme.Dark
		}
		m.pickTheme()
	case term.Key, term.Paste, term.Click, term.Wheel:
		cmd = m.typing.take(msg)
	}
	cmd = tea.Batch(cmd, m.typing.catchUp())
	m.navigator.track()
	m.alerts.Update(m.watched())
	if m.ui.Open == "" || m.tooSmall() || m.chatWidth() == 0 {
		return cmd
	}
	m.chatColumn()
	return tea.Batch(cmd, m.pane.AfterLayout(m.navigator.reading(), m.chatWidth()-4, m.height/2))
}

// selected returns the selected message, or nil.
func (m *model) selected() *client.Message { return m.pane.Timeline().Selected() }

// show puts a chat in view, and leaves the focus where it is.
func (m *model) show(id string) tea.Cmd {
	m.reveal = true
	if id == m.ui.Open {
		return nil
	}
	m.pane.Close()
	m.composer.StopEditing()
	cmd := m.composer.SaveDraft()
	m.pane.Leave()
	m.ui.Open = id
	return tea.Batch(cmd, m.composer.LoadDraft(), m.pane.LoadRoom())
}

// goTo opens a chat for writing.
func (m *model) goTo(id string) tea.Cmd {
	m.ui.Dialogs.CloseAll()
	m.cursor = ""
	return m.show(id)
}

// arriveAt is goTo for a chat that may be too new to be listed yet.
func (m *model) arriveAt(chat client.Chat) tea.Cmd {
	if m.ui.Chats.Find(chat.ID) == nil {
		m.ui.Chats.Put(chat)
	}
	return m.goTo(chat.ID)
}

// watched reports whether someone is looking at the open chat's messages.
func (m *model) watched() bool {
	return !m.blurred && m.ui.Dialogs.Top() == nil && !m.tooSmall() && m.chatWidth() > 0
}
