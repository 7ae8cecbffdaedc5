package mention

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/godwit-im/godwit/client/internal/history"
)

// hasWord reports whether text has one of words, whole, in any letter case.
func hasWord(text string, words []string) bool {
	if len(words) == 0 {
		return false
	}
	text = history.Fold(text)
	for _, word := range words {
		word = history.Fold(word)
		for at := 0; word != ""; at++ {
			i := strings.Index(text[at:], word)
			if i < 0 {
				break
			}
			at += i
			if startsWord(text, at) && endsWord(text, at+len(word)) {
				return true
			}
		}
	}
	return false
}

func startsWord(text string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	return !inWord(before)
}

func endsWord(text string, at int) bool {
	after, _ := utf8.DecodeRuneInString(text[at:])
	return !inWord(after)
}

// inWord leaves out the scripts that are written without spaces, where a word has no visible end.
func inWord(r rune) bool {
	return (unicode.In(r, unicode.L, unicode.Nd, unicode.Mc) || r == '_') &&
		!unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}
