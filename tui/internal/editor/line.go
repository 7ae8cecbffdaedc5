package editor

import "strings"

// LineBefore returns the text between the last line break and the cursor.
func (e *Editor) LineBefore() string {
	return e.text[strings.LastIndexByte(e.text[:e.cursor], '\n')+1 : e.cursor]
}
