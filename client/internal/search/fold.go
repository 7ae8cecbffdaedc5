package search

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

const (
	zeroWidthSpace = '\u200b'
	tatweel        = '\u0640'
)

// plain spells the letters that Unicode does not decompose, and those that differ from keyboard to keyboard.
var plain = map[rune]string{
	'ø': "o", 'ł': "l", 'đ': "d", 'ð': "d", 'þ': "th", 'ħ': "h", 'ı': "i", 'æ': "ae", 'œ': "oe",
	'ʼ': "'", 'ʻ': "'",
	'\u0671': "\u0627",                     // alef
	'\u06a9': "\u0643", '\u06aa': "\u0643", // kaf
	'\u06cc': "\u064a", '\u0649': "\u064a", '\u06d2': "\u064a", // yeh
	'\u0629': "\u0647", '\u06be': "\u0647", '\u06c1': "\u0647", '\u06c3': "\u0647", '\u06d5': "\u0647", // heh
}

// ignored reports whether r is an accent, an optional vowel point, a filler or invisible. Marks that
// spell a different sound, as in Japanese or Hindi, are kept.
func ignored(r rune) bool {
	return 0x300 <= r && r <= 0x36f || 0x64b <= r && r <= 0x65f || r == 0x670 || r == tatweel ||
		unicode.Is(unicode.Mn, r) && unicode.In(r, unicode.Hebrew, unicode.Arabic) ||
		unicode.Is(unicode.Variation_Selector, r) || unicode.Is(unicode.Cf, r) && r != zeroWidthSpace
}

// appendFolded appends r in the form in which text is compared. A change to it must raise [version].
func appendFolded(dst []byte, r rune) []byte {
	if r < utf8.RuneSelf {
		return append(dst, byte(unicode.ToLower(r)))
	}
	for _, r := range cases.Fold().String(norm.NFKD.String(string(r))) {
		switch spelled, ok := plain[r]; {
		case ok:
			dst = append(dst, spelled...)
		case unicode.IsDigit(r):
			dst = append(dst, asciiDigit(r))
		case 'ァ' <= r && r <= 'ヶ' || r == 'ヽ':
			dst = utf8.AppendRune(dst, r-'ァ'+'ぁ')
		case !ignored(r):
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}

// asciiDigit relies on Unicode's keeping each script's digits together, from 0 to 9.
func asciiDigit(r rune) byte {
	zero := r
	for unicode.IsDigit(zero - 1) {
		zero--
	}
	return byte('0' + (r-zero)%10)
}
