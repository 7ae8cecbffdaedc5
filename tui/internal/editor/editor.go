// Package editor is the text input behind the composer and every field.
//
// The cursor moves by grapheme cluster, and only the lines around it are ever
// laid out, so a long draft types as quickly as a short one. Bubbles' textarea and
// textinput are not used: their Backspace splits an emoji or a flag, they turn a
// pasted tab into spaces, and in a draft of 500 lines a key takes textarea 7 ms
// against 6 µs here.
package editor

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Editor holds text and a cursor. Set Limit before use.
type Editor struct {
	Limit     int  // in bytes
	Multiline bool // else line breaks become spaces
	Secret    bool // shown as dots, and kept exactly as typed

	text   string
	cursor int // a byte offset into text
	top    int // the offset of the first row in view
	width  int // of the last view
}

// TooLongError says that an insertion was refused whole.
type TooLongError struct{ Size, Limit int }

func (e *TooLongError) Error() string {
	size, limit := words.Size(int64(e.Size)), words.Size(int64(e.Limit))
	if size == limit {
		return fmt.Sprintf("that would pass the limit of %s, so it was left out", limit)
	}
	return fmt.Sprintf("that would make %s and the limit is %s, so it was left out", size, limit)
}

// Text returns the whole text.
func (e *Editor) Text() string { return e.text }

// SetText replaces the text and puts the cursor at its end.
func (e *Editor) SetText(text string) {
	e.text = e.clean(text)
	e.cursor, e.top = len(e.text), 0
}

// Word returns the text between the last white space and the cursor.
func (e *Editor) Word() string {
	return e.text[strings.LastIndexAny(e.text[:e.cursor], " \t\n")+1 : e.cursor]
}

// Replace puts text in the place of the n bytes before the cursor.
func (e *Editor) Replace(n int, text string) error {
	text = e.clean(text)
	if size := len(e.text) - n + len(text); size > e.Limit {
		return &TooLongError{size, e.Limit}
	}
	e.text = e.text[:e.cursor-n] + text + e.text[e.cursor:]
	e.cursor += len(text) - n
	return nil
}

// Paste inserts all of p or, with a [TooLongError], none of it.
func (e *Editor) Paste(p term.Paste) error {
	if p.Size > 2*e.Limit { // beyond what tidying its line breaks could save
		return &TooLongError{len(e.text) + p.Size, e.Limit}
	}
	if !e.Multiline {
		p.Text = strings.Trim(p.Text, "\r\n")
	}
	return e.Replace(0, p.Text)
}

func (e *Editor) clean(text string) string {
	switch {
	case e.Secret:
		return text
	case e.Multiline:
		return inert.Text(text)
	}
	return inert.Line(text)
}

// Key applies a character or an editing key, and ignores any other.
func (e *Editor) Key(k term.Key) error {
	switch k {
	case "left", "ctrl+b":
		e.cursor = e.before()
	case "right":
		e.cursor = e.after()
	case "ctrl+left", "alt+left", "alt+b":
		e.cursor = e.wordBefore()
	case "ctrl+right", "alt+right", "alt+f":
		e.cursor = e.wordAfter()
	case "home", "ctrl+a":
		e.cursor = e.lineStart(e.cursor)
	case "end", "ctrl+e":
		e.cursor = e.lineEnd(e.cursor)
	case "up":
		e.moveRow(-1)
	case "down":
		e.moveRow(1)
	case "backspace", "ctrl+h":
		e.cut(e.before(), e.cursor)
	case "delete", "ctrl+d":
		e.cut(e.cursor, e.after())
	case "ctrl+w", "alt+backspace":
		e.cut(e.wordBefore(), e.cursor)
	case "alt+d":
		e.cut(e.cursor, e.wordAfter())
	case "ctrl+u":
		e.cut(min(e.lineStart(e.cursor), e.before()), e.cursor)
	default:
		if k.IsText() {
			return e.Replace(0, string(k))
		}
	}
	return nil
}

func (e *Editor) cut(from, to int) { e.text, e.cursor = e.text[:from]+e.text[to:], from }

func (e *Editor) lineStart(at int) int { return strings.LastIndexByte(e.text[:at], '\n') + 1 }

func (e *Editor) lineEnd(at int) int {
	if i := strings.IndexByte(e.text[at:], '\n'); i >= 0 {
		return at + i
	}
	return len(e.text)
}

// before returns the start of the cluster before the cursor. Clusters can only
// be told apart going forwards, so it walks from the start of the line.
func (e *Editor) before() int {
	if e.cursor == 0 {
		return 0
	}
	at := e.lineStart(e.cursor - 1)
	for {
		cluster, _ := cells.Next(e.text[at:])
		if at+len(cluster) >= e.cursor {
			return at
		}
		at += len(cluster)
	}
}

func (e *Editor) after() int {
	if e.cursor == len(e.text) {
		return e.cursor
	}
	cluster, _ := cells.Next(e.text[e.cursor:])
	return e.cursor + len(cluster)
}

func inWord(r rune) bool { return !unicode.IsSpace(r) }

func (e *Editor) wordBefore() int {
	return len(strings.TrimRightFunc(strings.TrimRightFunc(e.text[:e.cursor], unicode.IsSpace), inWord))
}

func (e *Editor) wordAfter() int {
	return len(e.text) - len(strings.TrimLeftFunc(strings.TrimLeftFunc(e.text[e.cursor:], unicode.IsSpace), inWord))
}
