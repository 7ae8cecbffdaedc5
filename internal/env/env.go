// Package env is the environment as a value, so that each screen has its own.
package env

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
)

// Env is a list of NAME=value, as from os.Environ.
type Env []string

// Get returns a variable's value, or "".
func (e Env) Get(name string) string {
	for _, pair := range slices.Backward(e) {
		if key, value, _ := strings.Cut(pair, "="); key == name {
			return value
		}
	}
	return ""
}

// Path makes a path absolute, with a leading ~ standing for the home folder.
func (e Env) Path(path string) (string, error) {
	if path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/") {
		home := e.Get("HOME")
		if home == "" {
			home = e.Get("USERPROFILE")
		}
		if home == "" {
			return "", errors.New("there is no home folder for ~ to stand for")
		}
		path = filepath.Join(home, path[1:])
	}
	return filepath.Abs(path)
}
