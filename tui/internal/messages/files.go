package messages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/env"
	"github.com/godwit-im/godwit/internal/settings"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/files"
	"github.com/godwit-im/godwit/tui/internal/timeline"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Downloading reports whether a message's files are being fetched.
func (m *Model) Downloading(t action.Target) bool { return m.downloads[t.Message.ID] != nil }

// Savable reports whether a message has files that are not being fetched already.
func (m *Model) Savable(t action.Target) bool { return len(t.Message.Files) > 0 && !m.Downloading(t) }

// Viewable reports whether a message has a picture that has yet to be fetched.
func (m *Model) Viewable(t action.Target) bool {
	missing := func(f client.File) bool { return timeline.IsPicture(f) && !f.Here }
	return m.Savable(t) && m.env.Settings.Images != "off" && slices.ContainsFunc(t.Message.Files, missing)
}

// Save downloads a message's files, to the folder that is named or else the usual one.
func (m *Model) Save(t action.Target) action.Step {
	typed, err := m.env.Environ.Expand(cmp.Or(m.env.Settings.Downloads, settings.Default().Downloads))
	if t.Arg != "" {
		typed = t.Arg
	} else if err != nil {
		return action.Refuse("the downloads setting cannot be used: "+err.Error(), "")
	}
	return m.download(t.Message, func(ctx context.Context) (string, error) {
		folder, err := files.Path(m.env.Environ, typed)
		if err != nil {
			return "", err
		}
		paths, err := m.env.Client.SaveFiles(ctx, t.Message.ID, folder)
		return "Saved as " + strings.Join(paths, ", "), err
	})
}

// View only downloads: the screen shows a picture that is here by itself.
func (m *Model) View(t action.Target) action.Step {
	return m.download(t.Message, func(ctx context.Context) (string, error) {
		for i, file := range t.Message.Files {
			if !timeline.IsPicture(file) {
				continue
			}
			if _, err := m.env.Client.ReadFile(ctx, t.Message.ID, i); err != nil {
				return "", err
			}
		}
		return "", nil
	})
}

// download works until it is done or canceled. Its progress comes as changes to the message.
func (m *Model) download(message *client.Message, work func(context.Context) (string, error)) action.Step {
	canceled, cancel := context.WithCancel(context.Background())
	m.downloads[message.ID] = cancel
	call := action.Long("Fetching "+words.Count(len(message.Files), "file")+".", func(ctx context.Context, _ func(action.Progress)) (string, error) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		defer context.AfterFunc(canceled, stop)()
		return work(ctx)
	})
	outcome := call.Then
	call.Stoppable = true
	call.Then = func(err error) action.Step {
		cancel()
		delete(m.downloads, message.ID)
		if errors.Is(err, context.Canceled) {
			return action.Done{Text: "Stopped."}
		}
		return outcome(err)
	}
	return call
}

// Cancel stops a message's download, or else withdraws it.
func (m *Model) Cancel(t action.Target) action.Step {
	if stop := m.downloads[t.Message.ID]; stop != nil {
		stop()
		return nil
	}
	return action.Do("", action.WithoutResult(m.env.Client.Cancel, t.Message.ID))
}

// File is one that can go with a message.
type File struct {
	client.Attachment
	Size int64
	// Unclean is why it can only go as it is.
	Unclean error
}

// stat checks that a path names a file that can be sent.
func stat(environ env.Env, typed string) (File, error) {
	path, err := files.Path(environ, typed)
	if err != nil {
		return File{}, err
	}
	switch info, err := os.Stat(path); {
	case os.IsNotExist(err):
		return File{}, fmt.Errorf("there is no file %s", path)
	case err != nil:
		return File{}, err
	case !info.Mode().IsRegular():
		return File{}, fmt.Errorf("only a plain file can be attached, and %s is not one", path)
	case info.Size() > client.MaxFileSize:
		return File{}, fmt.Errorf("that file has %s, and the limit is %s", words.Size(info.Size()), words.Size(client.MaxFileSize))
	default:
		return File{Attachment: client.Attachment{Path: path}, Size: info.Size()}, nil
	}
}

// StatAll checks that typed names one or more files that can be sent together.
func StatAll(environ env.Env, typed string) (found []File, _ error) {
	paths := files.Split(environ, typed)
	if len(paths) > client.MaxFiles {
		return nil, errors.New("one message can carry " + words.Count(client.MaxFiles, "file"))
	}
	for _, path := range paths {
		file, err := stat(environ, path)
		if err != nil {
			return nil, err
		}
		found = append(found, file)
	}
	return found, nil
}

// Attach looks at the files that typed names, asks about those that cannot be cleaned, and hands all to take.
func (m *Model) Attach(typed string, original bool, take func([]File) action.Step) action.Step {
	return action.Fetch("Looking at it…", func(context.Context) ([]File, error) {
		found, err := StatAll(m.env.Environ, typed)
		for i := range found {
			found[i].Original = original
			if err := found[i].Check(); client.ErrorCode(err) == client.CodeCannotClean {
				found[i].Unclean = err
			} else if err != nil {
				return nil, err
			}
		}
		return found, err
	}, func(found []File) action.Step {
		var reasons []string
		for i, file := range found {
			if file.Unclean != nil {
				found[i].Original, reasons = true, append(reasons, words.Error(file.Unclean))
			}
		}
		title, label := "Attach it as it is?", "attach the original"
		if len(reasons) == 0 {
			return take(found)
		} else if len(reasons) > 1 {
			title, label = "Attach them as they are?", "attach the originals"
		}
		return &action.Page{
			Title: title, Body: action.Text(reasons...), Escape: "cancel", Width: 56,
			Choices: []action.Choice{{Key: "y", Label: label, Do: func() action.Step { return take(found) }}},
		}
	})
}
