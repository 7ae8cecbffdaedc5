package editor

import "strings"

// Revise takes a text that someone else has changed, and keeps the cursor in its place. What is added
// at the cursor goes before it, but for new lines if keepLine is set.
func (e *Editor) Revise(text string, keepLine bool) {
	text = e.clean(text)
	before, after := e.text[:e.cursor], e.text[e.cursor:]
	rest, startKept := strings.CutPrefix(text, before)
	switch {
	case startKept && keepLine && before != "" && strings.HasPrefix(rest, "\n"):
	case strings.HasSuffix(text, after):
		e.cursor = len(text) - len(after)
	case !startKept:
		e.cursor = len(text)
	}
	e.text, e.top = text, 0
}
