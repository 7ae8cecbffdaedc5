// Package inert makes other people's text harmless for a terminal.
//
// Everything that did not come from this program (a message, a name, a note, a
// file name, a relay's error) passes through [Line] or [Text] on its way to a
// screen, a window title or plain command output. What comes out is valid UTF-8
// that cannot move the cursor, start an escape sequence or reorder the text
// around it. Both functions are idempotent, and return clean text without
// copying it.
package inert

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxMarks is the longest run of combining marks that is kept. No script needs
// more, and taller stacks are drawn over the neighbouring lines.
const maxMarks = 8

// Line returns s as one harmless line: each line break or tab becomes a space.
// Otherwise it is like [Text].
func Line(s string) string { return clean(s, ' ', ' ') }

// Text returns s as harmless lines. Every kind of line break becomes "\n" and
// tabs are kept. Any other control character or invalid byte becomes U+FFFD, so
// that the reader sees that something was there. Invisible characters that
// change the direction or layout of text are dropped; the joiners that emoji and
// many scripts need are kept.
func Text(s string) string { return clean(s, '\n', '\t') }

func clean(s string, lineBreak, tab rune) string {
	var out strings.Builder
	copied, marks := 0, 0 // s[:copied] is already in out
	for i := 0; i < len(s); {
		if c := s[i]; ' ' <= c && c < 0x7f {
			i, marks = i+1, 0
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if strings.HasPrefix(s[i:], "\r\n") {
			size = 2
		}
		with := ""
		switch {
		case isLayoutControl(r):
		case unicode.In(r, unicode.Mn, unicode.Me):
			marks++
			if marks <= maxMarks {
				with = s[i : i+size]
			}
		case isLineBreak(r):
			with, marks = string(lineBreak), 0
		case r == '\t':
			with, marks = string(tab), 0
		case r == utf8.RuneError, unicode.IsControl(r):
			with, marks = "\uFFFD", 0
		default:
			with, marks = s[i:i+size], 0
		}
		if with != s[i:i+size] {
			out.WriteString(s[copied:i])
			out.WriteString(with)
			copied = i + size
		}
		i += size
	}
	if copied == 0 {
		return s
	}
	out.WriteString(s[copied:])
	return out.String()
}

func isLineBreak(r rune) bool {
	return r == '\n' || r == '\r' || r == '\u0085' || r == '\u2028' || r == '\u2029'
}

// isLayoutControl reports the bidirectional controls, and the invisible
// characters on whose width terminals disagree.
func isLayoutControl(r rune) bool {
	return unicode.Is(unicode.Bidi_Control, r) || r == '\u00AD' || r == '\uFEFF' ||
		'\u206A' <= r && r <= '\u206F' || '\uFFF9' <= r && r <= '\uFFFB'
}
