// Package files deals with the paths that people type, paste or drop.
package files

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/godwit-im/godwit/internal/env"
)

// Path returns the absolute path that typed stands for. It undoes the quotes,
// backslashes and file:// with which terminals paste a dropped file.
func Path(environ env.Env, typed string) (string, error) {
	typed = strings.TrimSpace(typed)
	if typed == "" {
		return "", errors.New("type the name of a file")
	}
	path, _ := unquote(typed)
	return environ.Path(fromAddress(path))
}

// Create writes a file that only its owner can read, never over another, and
// returns its path. If write fails, no file is left.
func Create(environ env.Env, typed string, write func(io.Writer) error) (string, error) {
	path, err := Path(environ, typed)
	if err != nil {
		return "", err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("there is already a file %s; choose another name", path)
	} else if err != nil {
		return "", fmt.Errorf("could not save it: %w", err)
	}
	buffered := bufio.NewWriter(file)
	err = errors.Join(write(buffered), buffered.Flush(), file.Close())
	if err != nil {
		_ = os.Remove(path)
		return "", fmt.Errorf("could not save it: %w", err)
	}
	return path, nil
}

// Entry is a file or a folder.
type Entry struct {
	Name   string // with a slash after a folder's
	Typed  string // the whole path, in the form in which its start was typed
	Folder bool
	Size   int64
}

// Starting lists up to limit entries whose path starts as typed does. Hidden ones
// are left out until the dot is typed.
func Starting(environ env.Env, typed string, limit int) (found []Entry) {
	start, form := unquote(typed)
	folder, prefix := filepath.Split(start)
	path, err := environ.Path(folder)
	if err != nil {
		return nil
	}
	entries, _ := os.ReadDir(path) // a folder that cannot be read offers nothing
	for _, entry := range entries {
		name := entry.Name()
		if len(found) == limit || !strings.HasPrefix(name, prefix) || prefix == "" && name[0] == '.' {
			continue
		}
		if info, err := os.Stat(filepath.Join(path, name)); err == nil {
			if info.IsDir() {
				name += string(filepath.Separator)
			}
			found = append(found, Entry{name, form.spell(folder+name, !info.IsDir()), info.IsDir(), info.Size()})
		}
	}
	return found
}

// Common returns the start that all entries share, or typed if there are none.
func Common(typed string, entries []Entry) string {
	if len(entries) == 0 {
		return typed
	}
	common := entries[0].Typed
	for _, e := range entries {
		for !strings.HasPrefix(e.Typed, common) {
			_, size := utf8.DecodeLastRuneInString(common)
			common = common[:len(common)-size]
		}
	}
	return common
}
