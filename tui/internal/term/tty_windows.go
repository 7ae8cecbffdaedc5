package term

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// CanSuspend reports whether [Suspend] works on this system.
const CanSuspend = false

func enableEscapes(out *os.File) (restore func(), err error) {
	console := windows.Handle(out.Fd())
	var mode uint32
	if err := windows.GetConsoleMode(console, &mode); err != nil {
		return nil, err
	}
	restore = func() { _ = windows.SetConsoleMode(console, mode) }
	return restore, windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING)
}

// watchSize calls resized after each change of size from now until ctx ends. A
// console has no signal for that, so it has to look.
func watchSize(ctx context.Context, t *tty, resized func()) {
	width, height := t.size()
	go func() {
		for tick := time.Tick(250 * time.Millisecond); ctx.Err() == nil; <-tick {
			if w, h := t.size(); w != width || h != height {
				width, height = w, h
				resized()
			}
		}
	}()
}

func stopProcess() {}

func guardAgainstCrash(_, _ *os.File) (dismiss func()) { return func() {} }
