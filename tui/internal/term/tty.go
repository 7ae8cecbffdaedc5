package term

import (
	"os"

	"github.com/charmbracelet/x/ansi"
	xterm "golang.org/x/term"
)

const (
	pushTitle = "\x1b[22;0t"
	popTitle  = "\x1b[23;0t"
	mouseOn   = ansi.SetModeMouseNormal + ansi.SetModeMouseExtSgr
	mouseOff  = ansi.ResetModeMouseExtSgr + ansi.ResetModeMouseNormal

	// Wrapping is off so that a glyph wider than expected cannot scroll the screen.
	enterScreen = pushTitle + ansi.SetModeAltScreenSaveCursor + ansi.ResetModeAutoWrap + ansi.SetModeUnicodeCore +
		ansi.SetModeBracketedPaste + ansi.SetModeFocusEvent + ansi.RequestBackgroundColor
	leaveScreen = ansi.ResetStyle + mouseOff + ansi.ResetModeFocusEvent + ansi.ResetModeBracketedPaste +
		ansi.ResetModeUnicodeCore + ansi.SetModeAutoWrap + ansi.ResetModeAltScreenSaveCursor + ansi.ShowCursor + popTitle
)

// tty switches a terminal between the shell's modes and the screen's.
type tty struct {
	in, out       *os.File
	saved         *xterm.State // nil unless the screen has the terminal
	restoreOutput func()
}

func (t *tty) enter() (err error) {
	if t.restoreOutput, err = enableEscapes(t.out); err != nil {
		return err
	}
	if t.saved, err = xterm.MakeRaw(int(t.in.Fd())); err != nil {
		t.restoreOutput()
		return err
	}
	t.write(enterScreen)
	return nil
}

func (t *tty) leave() {
	if t.saved == nil {
		return
	}
	t.write(leaveScreen)
	_ = xterm.Restore(int(t.in.Fd()), t.saved) // fails only if the terminal is gone
	t.restoreOutput()
	t.saved = nil
}

// write ignores errors: the reader notices a terminal that has gone.
func (t *tty) write(s string) {
	if s != "" {
		_, _ = t.out.WriteString(s)
	}
}

// size falls back to 80×24 on a terminal that was never told its size.
func (t *tty) size() (width, height int) {
	width, height, err := xterm.GetSize(int(t.out.Fd()))
	if err != nil || width == 0 || height == 0 {
		return 80, 24
	}
	return width, height
}
