package output

import (
	"fmt"
	"strings"
	"unicode/utf16"

	"github.com/godwit-im/godwit/internal/inert"
)

// escapeUnsafe writes as \u escapes the characters that JSON allows in a string but a terminal would
// act on, such as U+009B and U+202E. The value that the text decodes to stays the same.
func escapeUnsafe(encoded string) string {
	if inert.Line(encoded) == encoded {
		return encoded
	}
	var escaped strings.Builder
	for _, r := range encoded {
		if char := string(r); inert.Line(char) == char {
			escaped.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	return escaped.String()
}
