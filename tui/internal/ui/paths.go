package ui

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/files"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/theme"
)

// PathChoice makes Tab complete the path in a field.
func (c *Context) PathChoice(d *dialog.Dialog, field *dialog.Field) dialog.Choice {
	return dialog.Choice{Key: "tab", Label: "complete the path", Run: func() tea.Cmd {
		typed := field.Text()
		return c.CompletePath(typed, func(longer string, others dialog.Para) tea.Cmd {
			if field.Text() != typed {
				return nil
			}
			field.SetText(longer)
			if d.Edited != nil { // its list shows the others
				return d.Edited()
			}
			d.Note = others
			return nil
		})
	}}
}

// CompletePath lengthens a path as far as is certain, and lists how it could go on.
func (c *Context) CompletePath(typed string, then func(longer string, others dialog.Para) tea.Cmd) tea.Cmd {
	list := func(context.Context) ([]files.Entry, error) { return files.Starting(c.Env.Environ, typed, 200), nil }
	return Call(c.Loop.Ctx, list, func(entries []files.Entry, _ error) tea.Cmd {
		var names []string
		for _, e := range entries[:min(len(entries), 8)] {
			names = append(names, e.Name)
		}
		if len(entries) > len(names) {
			names = append(names, "…")
		} else if len(entries) == 1 {
			names = nil
		}
		return then(files.Common(typed, entries), dialog.Para{Text: strings.Join(names, "   "), Tone: theme.Dim})
	})
}

// Edit lends the terminal to the user's editor.
func (c *Context) Edit(path string, then func(error) tea.Cmd) tea.Cmd {
	editor := strings.TrimSpace(cmp.Or(c.Env.Environ.Get("VISUAL"), c.Env.Environ.Get("EDITOR")))
	var program *exec.Cmd
	if runtime.GOOS == "windows" {
		line := append(strings.Fields(cmp.Or(editor, "notepad")), path)
		program = exec.CommandContext(c.Loop.Ctx, line[0], line[1:]...)
	} else { // the variable is a shell command, as it is for git
		program = exec.CommandContext(c.Loop.Ctx, "/bin/sh", "-c", "exec "+cmp.Or(editor, "vi")+` "$1"`, "editor", path)
	}
	program.Env = c.Env.Environ
	return term.Exec(program, func(err error) tea.Msg {
		if err != nil {
			err = fmt.Errorf("the editor, which $VISUAL or $EDITOR names, ended with %w", err)
		}
		return Result(func() tea.Cmd { return then(err) })
	})
}
