package history

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Fold returns a name in the form in which names are compared: letter case, the way accents were
// typed and stray spaces make no difference.
func Fold(name string) string {
	return strings.Join(strings.Fields(cases.Fold().String(norm.NFC.String(name))), " ")
}

// Mentions reports whether text has an @ before one of names, as a whole word, in any letter case.
func Mentions(text string, names ...string) bool {
	if !strings.Contains(text, "@") {
		return false
	}
	text = Fold(text)
	for _, name := range names {
		mention := "@" + Fold(name)
		for at := 0; len(mention) > 1; at++ {
			i := strings.Index(text[at:], mention)
			if i < 0 {
				break
			}
			at += i
			before, _ := utf8.DecodeLastRuneInString(text[:at])
			after, _ := utf8.DecodeRuneInString(text[at+len(mention):])
			if !inWord(before) && !inWord(after) {
				return true
			}
		}
	}
	return false
}

// inWord leaves out the scripts that are written without spaces, where a name has no visible end.
func inWord(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_') &&
		!unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}
