package settings

import (
	"os"
	"sync"
)

// Live is a settings file that is read again whenever it has changed. The zero value has no file.
type Live struct {
	mu      sync.Mutex
	path    string
	read    os.FileInfo // nil if there was no file
	last    Settings
	problem error
}

// Use names the file. An empty path changes nothing.
func (l *Live) Use(path string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if path != "" && path != l.path {
		l.path, l.read = path, nil
	}
}

// Get is [Load].
func (l *Live) Get() (Settings, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.path == "" {
		return Default(), nil
	}
	now, err := os.Stat(l.path)
	if err != nil || l.read == nil || !os.SameFile(now, l.read) || now.Size() != l.read.Size() || !now.ModTime().Equal(l.read.ModTime()) {
		l.last, l.problem = Load(l.path)
		l.read = now
	}
	return l.last, l.problem
}
