package tui

import (
	"context"
	"sync"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/env"
	"github.com/godwit-im/godwit/internal/settings"
	"github.com/godwit-im/godwit/tui/internal/chatlist"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/editor"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/timeline"
)

// model is the whole screen. Only Bubble Tea's event loop touches it.
type model struct {
	ctx     context.Context
	options Options
	client  *client.Client // nil during the welcome
	now     func() time.Time
	actions []action

	lastWrite <-chan struct{} // closed once every write so far has ended
	jobs      sync.WaitGroup  // long ones, which end with ctx
	created   *client.Client  // set by the job that creates the account
	fatal     error

	// The terminal.
	environ       env.Env
	ground        theme.Ground
	theme         *theme.Theme
	width, height int
	blurred       bool

	settings settings.Settings
	mistake  error // in the settings file
	alerts   alerts
	scratch  string // the folder of the file that the editor has open

	// What the engine has said.
	loaded   bool
	account  client.Account
	status   client.Status
	requests []client.Request
	list     chatlist.List
	room     room

	// What the user is doing.
	open      string                        // the chat in view
	timelines map[string]*timeline.Timeline // its timeline, and those left scrolled up
	composer  composer
	cursor    string // the marked row while the list has the focus, else ""
	reveal    bool   // whether the list keeps that row in view
	dialogs   []*dialog.Dialog
	toast     dialog.Para                   // shown until the next key
	backup    string                        // the file named in the welcome
	staged    map[string][]staged           // by chat
	downloads map[string]context.CancelFunc // by message
	decoding  bool                          // a picture
	firstRun  bool
	early     []tea.Msg // typed before the chats were read
	ticking   bool      // a countdown is running on the status line
}

func newModel(ctx context.Context, options Options, environ []string) *model {
	idle := make(chan struct{})
	close(idle)
	m := &model{
		ctx: ctx, options: options, client: options.Client, now: time.Now, lastWrite: idle,
		environ: environ,
		status:  client.Status{Connection: client.Connecting},
		staged:  map[string][]staged{}, downloads: map[string]context.CancelFunc{},
		timelines: map[string]*timeline.Timeline{},
		composer:  composer{Editor: editor.Editor{Limit: client.MaxTextSize, Multiline: true}},
	}
	m.adopt(settings.Load(options.SettingsFile))
	return m
}

func (m *model) Init() tea.Cmd {
	if m.client == nil {
		return m.welcome()
	}
	return m.start()
}

func (m *model) Update(msg tea.Msg) tea.Cmd {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case result:
		cmd = msg()
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case term.Resumed:
		m.forgetPictures()
	case tea.FocusMsg:
		m.blurred = false
	case tea.BlurMsg:
		m.blurred = true
	case term.Background:
		if m.ground = theme.Light; msg.Dark {
			m.ground = theme.Dark
		}
		m.pickTheme()
	case term.Key, term.Paste, term.Click, term.Wheel:
		cmd = m.input(msg)
	}
	return tea.Batch(cmd, m.tendTimeline())
}

// chat returns the open chat, or the zero Chat before there is one.
func (m *model) chat() client.Chat {
	if c := m.list.Find(m.open); c != nil {
		return *c
	}
	return client.Chat{}
}

func (m *model) timeline() *timeline.Timeline {
	if m.timelines[m.open] == nil {
		m.timelines[m.open] = new(timeline.Timeline)
	}
	return m.timelines[m.open]
}

// selected returns the selected message, or nil.
func (m *model) selected() *client.Message { return m.timeline().Selected() }

// show puts a chat in view, and leaves the focus where it is.
func (m *model) show(id string) tea.Cmd {
	m.reveal = true
	if id == m.open {
		return nil
	}
	m.stopEditing()
	cmd := m.saveDraft()
	if t := m.timeline(); t.Following() {
		delete(m.timelines, m.open)
	} else {
		t.Deselect()
	}
	m.open = id
	return tea.Batch(cmd, m.loadDraft(), m.loadRoom())
}

// goTo opens a chat for writing.
func (m *model) goTo(id string) tea.Cmd {
	m.dialogs, m.cursor = nil, ""
	return m.show(id)
}

// arriveAt is goTo for a chat that may be too new to be listed yet.
func (m *model) arriveAt(chat client.Chat) tea.Cmd {
	if m.list.Find(chat.ID) == nil {
		m.list.Put(chat)
	}
	return m.goTo(chat.ID)
}

// watched reports whether someone is looking at the open chat's messages.
func (m *model) watched() bool {
	return !m.blurred && len(m.dialogs) == 0 && !m.tooSmall() && m.chatWidth() > 0
}

// tendTimeline lays the open chat out, marks what that shows as read, and reads
// the page that it will need next.
func (m *model) tendTimeline() tea.Cmd {
	if m.open == "" || m.tooSmall() || m.chatWidth() == 0 {
		return nil
	}
	t := m.timeline()
	m.chatPane()
	var cmds []tea.Cmd
	if m.watched() {
		if id := t.Seen(); id != "" {
			cmds = append(cmds, m.write(func(ctx context.Context) error { return m.client.MarkRead(ctx, id) }, nil))
		}
	}
	if want, ok := t.Wants(); ok {
		cmds = append(cmds, m.readPage(t, want))
	}
	return tea.Batch(append(cmds, m.fetchOlder(t), m.drawPicture(t))...)
}
