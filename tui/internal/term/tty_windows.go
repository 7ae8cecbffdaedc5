package term

import (
	"context"
	"os"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"golang.org/x/sys/windows"
	xterm "golang.org/x/term"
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

// watchTerminal reports changes of size, for which a console has no signal.
func watchTerminal(ctx context.Context, out *os.File, send func(tea.Msg)) {
	var last tea.WindowSizeMsg
	for tick := time.Tick(250 * time.Millisecond); ctx.Err() == nil; <-tick {
		width, height, err := xterm.GetSize(int(out.Fd()))
		if now := (tea.WindowSizeMsg{Width: width, Height: height}); err == nil && now != last {
			last = now
			send(now)
		}
	}
}

func stopProcess() {}

func guardAgainstCrash(_, _ *os.File) (dismiss func()) { return func() {} }
