package input

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"sync"

	"golang.org/x/term"
)

// IsTerminal reports whether file is a terminal.
func IsTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// Terminal returns the keyboard, also when standard input is a pipe. There is none for a command
// whose standard input and standard error are both redirected: a script that captures them must
// fail at once, not wait on a question that it cannot see.
var Terminal = sync.OnceValues(func() (*os.File, bool) {
	if IsTerminal(os.Stdin) {
		return os.Stdin, true
	}
	if !IsTerminal(os.Stderr) {
		return nil, false
	}
	path := "/dev/tty"
	if runtime.GOOS == "windows" {
		path = "CONIN$"
	}
	tty, err := os.OpenFile(path, os.O_RDWR, 0)
	return tty, err == nil
})

// readHidden reads a line without showing it. The echo comes back even if ctx ends first.
func readHidden(ctx context.Context, tty *os.File, prompt string) (string, error) {
	fd := int(tty.Fd())
	before, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	fmt.Fprint(os.Stderr, prompt)
	defer fmt.Fprintln(os.Stderr)
	defer func() { _ = term.Restore(fd, before) }()
	return interruptible(ctx, func() (string, error) {
		line, err := term.ReadPassword(fd)
		return string(line), err
	})
}
