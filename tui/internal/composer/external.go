package composer

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/ui"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// maxEdited is the most that is taken back from the editor. Text between the
// message limit and this is kept, so that it can be shortened.
const maxEdited = 16 * client.MaxTextSize

// OpenEditor writes the draft in the user's editor. The file is in a private
// folder, which also catches the editor's own backups and goes when it ends.
func (m *Model) OpenEditor() tea.Cmd {
	if m.scratch != "" {
		return nil
	}
	folder, err := os.MkdirTemp(m.ui.Env.Environ.Get("XDG_RUNTIME_DIR"), "godwit-")
	path, chat := filepath.Join(folder, "message.md"), m.ui.Open
	if err == nil {
		m.scratch = folder
		err = os.WriteFile(path, []byte(m.Text()), 0o600)
	}
	finish := func(failure error) tea.Cmd {
		collect := func(context.Context) (string, error) {
			defer os.RemoveAll(folder)
			if failure != nil {
				return "", failure
			}
			return readEdited(path)
		}
		return ui.Call(m.ui.Loop.Ctx, collect, func(text string, err error) tea.Cmd {
			m.scratch = ""
			switch {
			case err != nil:
				m.ui.Dialogs.Complain(words.Error(err) + " Your draft is as it was.")
				return nil
			case chat != m.ui.Open:
				return m.storeDraft(chat, client.Draft{Text: text})
			}
			m.SetText(text)
			return m.Edited(nil)
		})
	}
	if err != nil {
		return finish(err)
	}
	return tea.Batch(m.SaveDraft(), m.ui.Edit(path, finish))
}

// RemoveScratch removes the editor's folder, in case the screen closes while that is open.
func (m *Model) RemoveScratch() { _ = os.RemoveAll(m.scratch) }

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
