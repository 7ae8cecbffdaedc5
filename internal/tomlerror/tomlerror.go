// Package tomlerror puts the TOML decoder's errors into words for whoever wrote the file.
package tomlerror

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
)

// Explain returns the line and the cause of an error in decoding text. The line is 1 if it is unknown.
func Explain(text string, err error) (line int, message string) {
	message = strings.TrimPrefix(err.Error(), "toml: ")
	decode, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return 1, message
	}
	line, column := decode.Position()
	lines := strings.Split(text, "\n")
	if line > len(lines) || column > len(lines[line-1]) {
		return line, message
	}
	// The decoder names a character by its first byte, and points at it or at a backslash before it.
	rest := strings.TrimPrefix(lines[line-1][column-1:], `\`)
	r, size := utf8.DecodeRuneInString(rest)
	if r < utf8.RuneSelf || size == 0 {
		return line, message
	}
	named := fmt.Sprintf("%#U", r)
	if size == 1 {
		named = fmt.Sprintf("0x%X, which is not UTF-8,", rest[0])
	}
	message = strings.Replace(message, fmt.Sprintf("%#U", rest[0]), named, 1)
	switch {
	case unicode.Is(unicode.Quotation_Mark, r):
		message += `; use straight quotes, as in "text"`
	case unicode.IsSpace(r):
		message += "; use a plain space"
	}
	return line, message
}
