// Package logfile is a profile's log: of bounded size, sealed, and shared by several processes.
// Lines are sealed to a public key, so a process writes without the profile's keys, and reading
// needs only those keys and not the store.
package logfile

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"sync"

	"github.com/godwit-im/godwit/internal/wholefile"
)

const (
	limit = 1 << 20
	// maxSize allows for a file that could not be retired for a while.
	maxSize = 16 * limit
	maxHeld = 64 << 10
)

// Log is safe for concurrent use.
type Log struct {
	file  file
	owned func() bool

	mu sync.Mutex
	// held is what was written while there was no key.
	held []byte
}

// New returns the log at path. While owned is false there is no profile, and so a key that lies there is a deleted one's.
func New(path string, owned func() bool) *Log { return &Log{file: file{path, limit}, owned: owned} }

// Path is that of the newer of the log's two files.
func (l *Log) Path() string { return l.file.Path }

func (l *Log) paths() []string { return []string{l.file.Path + ".old", l.file.Path} }

// Write appends whole lines. It reads the key each time, as another process may have replaced it.
func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held = append(l.held, p...)
	if len(l.held) > maxHeld {
		_, l.held, _ = bytes.Cut(l.held[len(l.held)-maxHeld:], []byte{'\n'})
	}
	if k, err := l.readKeyFile(); err == nil && l.owned() {
		return len(p), l.flush(&k.Public)
	}
	return len(p), nil
}

func (l *Log) flush(public *[32]byte) error {
	if len(l.held) == 0 {
		return nil
	}
	_, err := l.file.Write(seal(public, l.held))
	if err == nil {
		l.held = nil
	}
	return err
}

// Secure puts the log under the profile's present data key. The process that has the profile calls it
// on opening, and when that key changes. Plain lines that cannot be sealed are removed.
func (l *Log) Secure(profile Sealer) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	public, err := l.renewKey(profile)
	for _, path := range l.paths() {
		if hasPlain(path) && (err != nil || sealPlain(path, public) != nil) {
			_ = os.Remove(path)
		}
	}
	if err != nil {
		_ = os.Remove(l.keyPath()) // so that nothing new goes under a key that is being retired
		return err
	}
	return l.flush(public)
}

// Read returns the lines, oldest first, and counts the records that are damaged or under a key that is gone.
func (l *Log) Read(profile Opener) (lines []string, unreadable int, _ error) {
	k, _ := l.readKeyFile() // without it, every record is unreadable
	pairs := k.pairs(profile)
	for _, path := range l.paths() {
		data, err := wholefile.Read(path, maxSize)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, 0, err
		}
		for text := range bytes.FieldsFuncSeq(data, isBreak) {
			ok := isPlain(text)
			if !ok {
				text, ok = open(pairs, text)
			}
			if !ok {
				unreadable++
			}
			for line := range bytes.FieldsFuncSeq(text, isBreak) {
				lines = append(lines, string(bytes.ToValidUTF8(line, []byte("\uFFFD"))))
			}
		}
	}
	return lines, unreadable, nil
}

func isBreak(r rune) bool { return r == '\n' }
