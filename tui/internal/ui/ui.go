// Package ui is what the parts of the screen share: the event loop, the dialogs and the chat list.
package ui

import (
	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/chatlist"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Context is handed to each part of the screen. Only the event loop touches it.
type Context struct {
	Env     *action.Env
	Loop    *Loop
	Dialogs Dialogs
	Theme   *theme.Theme
	Chats   chatlist.List
	// Open is the ID of the chat in view.
	Open string
}

// Chat returns the open chat, or the zero Chat before there is one.
func (c *Context) Chat() client.Chat {
	if chat := c.Chats.Find(c.Open); chat != nil {
		return *chat
	}
	return client.Chat{}
}

// Write is [Loop.Write] for a job whose only outcome is a failure to report.
func (c *Context) Write(job action.Job) tea.Cmd {
	return c.Loop.Write(job, nil, func(err error) tea.Cmd {
		c.Dialogs.Complain(words.Error(err))
		return nil
	})
}
