//go:build linux

package proc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

const width, height = 120, 40

// Screen is a program on a pseudo-terminal. Its output is timed as it is read and emulated
// afterwards, so a figure does not include the emulator's work.
type Screen struct {
	*Process
	// Started is just before the program was.
	Started time.Time

	master *os.File
	ended  chan struct{}

	mu       sync.Mutex
	emulator *vt.Emulator
	readAt   time.Time // of the latest output that the emulator has
	watched  Sight
	seen     chan time.Time
}

// Sight reports whether a screen shows something.
type Sight func(*vt.Emulator) bool

// Showing is the sight of all these texts at once.
func Showing(texts ...string) Sight {
	return func(e *vt.Emulator) bool {
		all := e.String()
		for _, text := range texts {
			if !strings.Contains(all, text) {
				return false
			}
		}
		return true
	}
}

type chunk struct {
	data []byte
	at   time.Time
}

// Open starts a [Command] on a terminal, and returns with the time at which that first showed ready.
func Open(cmd *exec.Cmd, ready Sight) (*Screen, time.Time, error) {
	master, tty, err := pty.Open()
	if err != nil {
		return nil, time.Time{}, err
	}
	s := &Screen{master: master, ended: make(chan struct{}), emulator: vt.NewEmulator(width, height)}
	wait := s.Watch(ready)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setctty = true, true
	err = pty.Setsize(tty, &pty.Winsize{Cols: width, Rows: height})
	if err == nil {
		s.Started = time.Now()
		s.Process, err = Start(cmd)
	}
	tty.Close()
	if err != nil {
		return nil, time.Time{}, errors.Join(err, master.Close())
	}
	chunks := make(chan chunk, 1<<10)
	go s.read(chunks)
	go s.emulate(chunks)
	go func() { _, _ = io.Copy(master, s.emulator) }() // the answers to the program's queries
	at, err := wait()
	if err != nil {
		s.Close()
	}
	return s, at, err
}

func (s *Screen) read(chunks chan<- chunk) {
	defer close(chunks)
	for buf := make([]byte, 64<<10); ; {
		n, err := s.master.Read(buf)
		if err != nil {
			return
		}
		at := time.Now()
		chunks <- chunk{bytes.Clone(buf[:n]), at}
	}
}

func (s *Screen) emulate(chunks <-chan chunk) {
	defer close(s.ended)
	for c := range chunks {
		s.mu.Lock()
		_, _ = s.emulator.Write(c.data) // fails only once it is closed
		s.readAt = c.at
		s.check()
		s.mu.Unlock()
	}
}

func (s *Screen) check() {
	if s.watched != nil && s.watched(s.emulator) {
		s.seen <- s.readAt
		s.watched = nil
	}
}

// Watch starts to look out for one sight. wait returns when the output that completed it was read.
func (s *Screen) Watch(sight Sight) (wait func() (time.Time, error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen := make(chan time.Time, 1)
	s.watched, s.seen = sight, seen
	s.check()
	return func() (time.Time, error) {
		select {
		case at := <-seen:
			return at, nil
		case <-s.ended:
		case <-time.After(Patience):
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		return time.Time{}, fmt.Errorf("%s did not show what was expected, but:\n%s", s.cmd.Path, s.emulator.String())
	}
}

// Await waits for a sight.
func (s *Screen) Await(sight Sight) error {
	_, err := s.Watch(sight)()
	return err
}

// Press types keys, and returns how long it took until a screen, this or another, showed a sight.
func (s *Screen) Press(keys string, on *Screen, sight Sight) (time.Duration, error) {
	wait := on.Watch(sight)
	pressed := time.Now()
	if _, err := s.master.WriteString(keys); err != nil {
		return 0, err
	}
	at, err := wait()
	if err == nil && at.Before(pressed) {
		err = errors.New("what a key should bring about was shown before it")
	}
	return at.Sub(pressed), err
}

// Close stops the program and closes the terminal.
func (s *Screen) Close() {
	s.Stop()
	s.master.Close()
	<-s.ended
	s.emulator.InputPipe().(io.Closer).Close()
}
