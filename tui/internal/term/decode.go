package term

import (
	"bytes"
	"strings"
	"time"
	"unicode/utf8"

	tea "github.com/charmbracelet/bubbletea"
	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
)

// Key is a key press: a character such as "a" or " ", or a name such as "enter"
// or "ctrl+k".
type Key string

func (k Key) String() string { return string(k) }

// IsText reports whether k is a character to insert.
func (k Key) IsText() bool { return utf8.RuneCountInString(string(k)) == 1 }

// Paste is text that arrived all at once, and must never be taken for keys.
type Paste struct {
	Text string // cut short if Size is beyond any use
	Size int    // in bytes
}

// Click is a press of the left mouse button.
type Click Point

// Wheel is a step of the mouse wheel.
type Wheel struct {
	Point
	Step int // -1 up, 1 down
}

// Background is the terminal's answer about its colour. It may never come.
type Background struct{ Dark bool }

const (
	burstGap    = 15 * time.Millisecond  // between the pieces of an unbracketed paste
	escapeGap   = 25 * time.Millisecond  // tells the Esc key from the start of a sequence
	sequenceGap = 250 * time.Millisecond // for the rest of a sequence that has begun
	pasteGap    = 3 * time.Second        // for the end of a bracketed paste

	maxTyped    = 256      // a longer burst is inserted whole, not key by key
	maxSent     = 32 << 10 // a longer burst was not typed, whatever it ends with
	maxPaste    = 4 << 20  // more is counted but not kept
	maxSequence = 256
)

// decoder turns bytes into events.
type decoder struct {
	events  []tea.Msg
	rest    []byte // the start of a sequence or character
	text    []byte // the burst or paste so far
	size    int    // of text, with what was not kept
	pasting bool
}

func (d *decoder) feed(chunk []byte) {
	d.rest = append(d.rest, chunk...)
	for len(d.rest) > 0 {
		n := d.step(d.rest)
		if n == 0 {
			return
		}
		d.rest = d.rest[n:]
	}
}

// patience is how long to wait for more before calling flush.
func (d *decoder) patience() time.Duration {
	switch {
	case d.pasting:
		return pasteGap
	case len(d.rest) == 1 && d.rest[0] == ansi.ESC, len(d.rest) == 2 && d.rest[0] == ansi.ESC && takesAlt(d.rest[1]):
		return escapeGap
	case len(d.rest) > 0:
		return sequenceGap
	case d.size > utf8.UTFMax || utf8.RuneCount(d.text) > 1:
		return burstGap
	}
	return 0
}

// flush takes the input so far to be complete.
func (d *decoder) flush() []tea.Msg {
	d.endText()
	if len(d.rest) == 2 && d.rest[0] == ansi.ESC && takesAlt(d.rest[1]) {
		d.events = append(d.events, withAlt(d.rest[1]))
	} else if len(d.rest) > 0 && d.rest[0] == ansi.ESC {
		d.events = append(d.events, Key("esc"))
		if len(d.rest) == 2 { // Esc, and then a key that could have begun a sequence
			d.events = append(d.events, Key(d.rest[1:]))
		}
	}
	events := d.events
	*d = decoder{}
	return events
}

// step consumes the start of b, or returns 0 if that is incomplete.
func (d *decoder) step(b []byte) int {
	switch c := b[0]; {
	case d.pasting:
		return d.stepPaste(b)
	case c == ansi.ESC:
		return d.stepEscape(b)
	case c == '\r' || c == '\n' || c == '\t' || c >= ' ' && c != ansi.DEL:
		if !utf8.FullRune(b) {
			return 0
		}
		_, n := utf8.DecodeRune(b)
		d.keep(b[:n])
		return n
	}
	d.decode(b[:1])
	return 1
}

func (d *decoder) stepPaste(b []byte) int {
	end := []byte(ansi.BracketedPasteEnd)
	switch {
	case bytes.HasPrefix(b, end):
		d.endText()
		return len(end)
	case bytes.HasPrefix(end, b):
		return 0
	}
	n := len(b)
	if next := bytes.IndexByte(b[1:], ansi.ESC); next >= 0 {
		n = next + 1
	}
	d.keep(b[:n])
	return n
}

// takesAlt reports whether Esc and c may be one key, with Alt. The others begin sequences.
func takesAlt(c byte) bool { return c > ' ' && c < ansi.DEL && c != '[' && c != ']' && c != 'O' }

func withAlt(c byte) Key { return "alt+" + Key(rune(c)) }

// isTyping reports whether what follows an Esc is text, though it starts as a sequence does: "OK", "[x]".
func isTyping(b []byte) bool {
	switch {
	case len(b) < 2:
		return false
	case b[0] == 'O': // rxvt has small letters for Ctrl with an arrow
		return !strings.ContainsRune("ABCDEFHMPQRSabcd", rune(b[1]))
	case b[0] == ']':
		return b[1] < '0' || b[1] > '9'
	case b[0] == '[':
		rest := bytes.TrimLeft(b[1:], "0123456789")
		return !strings.ContainsRune("0123456789;<=>?[ABCDEFHIMOPQRSZabcd", rune(b[1])) || len(rest) > 0 && (rest[0] == ']' || rest[0] == ' ')
	}
	return false
}

func (d *decoder) stepEscape(b []byte) int {
	if len(b) == 1 {
		return 0
	}
	n := 1
	switch c := b[1]; {
	case isTyping(b[1:]):
	case c == '[':
		n = 0
		if i := bytes.IndexFunc(b[2:], func(r rune) bool { return r < ' ' || r >= '@' }); i >= 0 {
			n = i + 3
		}
		if bytes.HasPrefix(b, []byte("\x1b[M")) { // the old mouse report: three raw bytes follow
			n = 6
		}
	case c == ']':
		n = 0
		if i := bytes.IndexAny(b[2:], "\a\\"); i >= 0 {
			n = i + 3
		}
	case c == 'O':
		n = 3
	case c == '\r', c == ansi.DEL:
		n = 2
	case takesAlt(c) && len(b) == 2: // if text follows at once, it is Esc and the start of a word
		return 0
	case takesAlt(c) && b[2] == ansi.ESC:
		d.endText()
		d.events = append(d.events, withAlt(c))
		return 2
	}
	if n == 0 && len(b) > maxSequence {
		n = 1
	}
	if n == 0 || n > len(b) {
		return 0
	}
	d.decode(b[:n])
	return n
}

// decode adds the event of one whole control character or sequence.
func (d *decoder) decode(sequence []byte) {
	d.endText()
	var msg tea.Msg
	_, event := new(uv.EventDecoder).Decode(sequence)
	switch e := event.(type) {
	case uv.KeyPressEvent:
		msg = Key(e.String())
	case uv.PasteStartEvent:
		d.pasting = true
	case uv.FocusEvent:
		msg = tea.FocusMsg{}
	case uv.BlurEvent:
		msg = tea.BlurMsg{}
	case uv.BackgroundColorEvent:
		if e.Color != nil {
			msg = Background{Dark: e.IsDark()}
		}
	case uv.MouseClickEvent:
		if e.Button == uv.MouseLeft {
			msg = Click{e.X, e.Y}
		}
	case uv.MouseWheelEvent:
		switch e.Button {
		case uv.MouseWheelUp:
			msg = Wheel{Point{e.X, e.Y}, -1}
		case uv.MouseWheelDown:
			msg = Wheel{Point{e.X, e.Y}, 1}
		}
	}
	if msg != nil {
		d.events = append(d.events, msg)
	}
}

func (d *decoder) keep(b []byte) {
	if d.size += len(b); d.size <= maxPaste {
		d.text = append(d.text, b...)
	}
}

// endText decides what a run of plain text was. Nobody types a line break and
// more text in one instant, so that is a paste; but a run whose only line break
// is a final Enter is fast typing, or a slow link.
func (d *decoder) endText() {
	text, size, bracketed := string(d.text), d.size, d.pasting
	d.text, d.size, d.pasting = nil, 0, false
	line, enter := strings.CutSuffix(text, "\r")
	switch {
	case size == 0:
		return
	case bracketed || size > maxSent:
		d.events = append(d.events, Paste{text, size})
		return
	case text == "\n":
		d.events = append(d.events, Key("ctrl+j"))
		return
	case strings.ContainsAny(line, "\r\n"):
		d.events = append(d.events, Paste{text, size})
		return
	case size > maxTyped:
		d.events = append(d.events, Paste{line, len(line)})
	default:
		for _, r := range line {
			if r == '\t' {
				d.events = append(d.events, Key("tab"))
			} else {
				d.events = append(d.events, Key(r))
			}
		}
	}
	if enter {
		d.events = append(d.events, Key("enter"))
	}
}
