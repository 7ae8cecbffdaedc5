package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// maxEdited is the most that is taken back from the editor. Text between the
// message limit and this is kept, so that it can be shortened.
const maxEdited = 16 * client.MaxTextSize

// edit lends the terminal to the user's editor.
func (m *model) edit(path string, then func(error) tea.Cmd) tea.Cmd {
	editor := strings.TrimSpace(cmp.Or(m.environ.Get("VISUAL"), m.environ.Get("EDITOR")))
	var program *exec.Cmd
	if runtime.GOOS == "windows" {
		line := append(strings.Fields(cmp.Or(editor, "notepad")), path)
		program = exec.CommandContext(m.ctx, line[0], line[1:]...)
	} else { // the variable is a shell command, as it is for git
		program = exec.CommandContext(m.ctx, "/bin/sh", "-c", "exec "+cmp.Or(editor, "vi")+` "$1"`, "editor", path)
	}
	program.Env = m.environ
	return term.Exec(program, func(err error) tea.Msg {
		if err != nil {
			err = fmt.Errorf("the editor, which $VISUAL or $EDITOR names, ended with %w", err)
		}
		return result(func() tea.Cmd { return then(err) })
	})
}

// openEditor writes the draft in the user's editor. The file is in a private
// folder, which also catches the editor's own backups and goes when it ends.
func (m *model) openEditor(string) tea.Cmd {
	if m.scratch != "" {
		return nil
	}
	folder, err := os.MkdirTemp(m.environ.Get("XDG_RUNTIME_DIR"), "godwit-")
	path, chat := filepath.Join(folder, "message.md"), m.open
	if err == nil {
		m.scratch = folder
		err = os.WriteFile(path, []byte(m.composer.Text()), 0o600)
	}
	finish := func(failure error) tea.Cmd {
		collect := func(context.Context) (string, error) {
			defer os.RemoveAll(folder)
			if failure != nil {
				return "", failure
			}
			return readEdited(path)
		}
		return call(m.ctx, collect, func(text string, err error) tea.Cmd {
			switch m.scratch = ""; {
			case err != nil:
				m.complain(words.Error(err) + " Your draft is as it was.")
				return nil
			case chat != m.open:
				return m.storeDraft(chat, client.Draft{Text: text})
			}
			m.focusComposer()
			m.composer.SetText(text)
			return m.edited(nil)
		})
	}
	if err != nil {
		return finish(err)
	}
	return tea.Batch(m.saveDraft(), m.edit(path, finish))
}

func readEdited(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxEdited+1))
	if len(data) > maxEdited {
		err = errors.New("that text is far too long for a message; send it as a file")
	}
	return strings.TrimRight(string(data), "\r\n"), err
}
