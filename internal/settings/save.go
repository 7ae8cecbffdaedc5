package settings

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// Save changes one top-level setting in the file, which it makes if need be. The
// rest of the file, with its comments, stays as it is. A file with a mistake in
// it is left alone, and so is one that the change would put a mistake in.
func Save[T string | bool | []string](path, name string, value T) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	text, err := read(path)
	if err != nil {
		return err
	}
	if text == "" {
		text = "version = " + version + "\n"
	}
	line, err := toml.Marshal(map[string]T{name: value})
	if err != nil {
		return err
	}
	entries, mistake := entriesOf(text)
	if mistake == nil {
		if i := slices.IndexFunc(entries, func(e entry) bool { return e.name() == name }); i >= 0 && entries[i].raw.Length > 0 {
			_, encoded, _ := strings.Cut(strings.TrimSpace(string(line)), " = ")
			raw := entries[i].raw
			text = text[:raw.Offset] + encoded + text[raw.Offset+raw.Length:]
		} else {
			text = string(line) + text // above every table
		}
		_, mistake = parse(text)
	}
	if mistake != nil {
		mistake.Path = path
		return mistake
	}
	return replace(path, text)
}

// replace swaps a file for a new one, so that a crash leaves one or the other.
func replace(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".settings-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(text)
	err = errors.Join(err, file.Sync(), file.Close())
	if err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
