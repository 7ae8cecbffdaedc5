package inert

import (
	"fmt"
	"strings"
	"unicode/utf16"
)

// JSON writes as \u escapes the characters that JSON allows in a string but a terminal would act on,
// such as U+009B and U+202E. encoded is on one line. The value that it decodes to stays the same.
func JSON(encoded string) string {
	if Line(encoded) == encoded {
		return encoded
	}
	var escaped strings.Builder
	for _, r := range encoded {
		if char := string(r); Line(char) == char {
			escaped.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	return escaped.String()
}
