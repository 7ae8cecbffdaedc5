package search

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxWord is how many bytes of a word are indexed. The rest is compared in the text itself.
const maxWord = 32

// token is a word, a symbol, or one character of a script that is written without spaces. Its text
// is folded; start and end are offsets in the original.
type token struct {
	text       string
	start, end int
	class      class
}

type class uint8

const (
	separator class = iota
	letter
	unspaced
	symbol
	mark
)

func classOf(r rune) class {
	switch {
	case r < utf8.RuneSelf:
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return letter
		}
	case unicode.IsMark(r) || 0x1160 <= r && r <= 0x11ff || 0xd7b0 <= r && r <= 0xd7ff: // or the rest of a Hangul syllable
		return mark
	case r == 'ー' || unicode.In(r, unicode.Han, unicode.Hangul, unicode.Bopomofo, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar):
		return unspaced
	case unicode.IsLetter(r) || unicode.IsNumber(r):
		return letter
	case unicode.Is(unicode.So, r):
		return symbol
	}
	return separator
}

// loneJamo reports whether r is a Hangul letter that is typed by itself, as in ㅠㅠ.
func loneJamo(r rune) bool { return 0x3131 <= r && r <= 0x318e || 0xffa0 <= r && r <= 0xffdc }

func tokenize(text string) []token {
	var tokens []token
	var open token
	var word, folded []byte
	flush := func() {
		open.text = string(word)
		if open.class != separator {
			tokens = append(tokens, open)
		}
		word = word[:0]
	}
	for at := 0; at < len(text); {
		original, size := utf8.DecodeRuneInString(text[at:])
		folded = appendFolded(folded[:0], original)
		if original == zeroWidthSpace && open.class == unspaced { // which some keyboards put between words, unseen
			folded = folded[:0]
		}
		for _, r := range string(folded) {
			c := classOf(r)
			if loneJamo(original) {
				c = unspaced
			}
			if c != mark && (c != letter || open.class != letter) {
				flush()
				open = token{start: at, class: c}
			}
			word, open.end = utf8.AppendRune(word, r), at+size
		}
		at += size
		open.end = at
	}
	flush()
	return tokens
}

// joined reports whether tokens[i] runs on into the next, with no space between.
func joined(tokens []token, i int) bool {
	return i+1 < len(tokens) && tokens[i].class == unspaced && tokens[i+1].class == unspaced && tokens[i+1].start <= tokens[i].end
}

// indexed returns the word under which tokens[i] is found. Text without spaces goes by pairs of characters.
func indexed(tokens []token, i int) string {
	word := tokens[i].text
	if joined(tokens, i) {
		word += tokens[i+1].text
	}
	return word[:min(len(word), maxWord)]
}

// Words returns what to index for a text.
func Words(text string) []string {
	tokens := tokenize(text)
	words := make([]string, len(tokens))
	for i := range tokens {
		words[i] = indexed(tokens, i)
	}
	return words
}

// Tag returns a word for a property of a document, such as its chat. It matches only itself.
func Tag(property, value string) string { return "\x00" + property + "=" + value + "\x00" }

// Query is what a person typed. Each word of it must start some word of a text.
type Query struct {
	// phrases holds each word alone, and each run of characters without spaces together.
	phrases [][]token
}

// Parse reads a query.
func Parse(text string) Query {
	var q Query
	tokens, start := tokenize(text), 0
	for i := range tokens {
		if !joined(tokens, i) {
			q.phrases, start = append(q.phrases, tokens[start:i+1]), i+1
		}
	}
	return q
}

// Prefixes returns what to look up in the index. It is empty if the query has no word.
func (q Query) Prefixes() []string {
	var prefixes []string
	for _, phrase := range q.phrases {
		for i := range max(len(phrase)-1, 1) {
			prefixes = append(prefixes, indexed(phrase, i))
		}
	}
	return prefixes
}

// Span is a part of a text, in bytes.
type Span struct{ Start, End int }

// Match returns the parts of text that the query matches, in order and apart, or nil unless all of it does.
func (q Query) Match(text string) []Span {
	if spans, all := q.match(text); all {
		return spans
	}
	return nil
}

// Parts returns the parts of text that any word of the query matches, in order and apart.
func (q Query) Parts(text string) []Span {
	spans, _ := q.match(text)
	return spans
}

func (q Query) match(text string) (spans []Span, all bool) {
	tokens, found, missing := tokenize(text), make([]bool, len(q.phrases)), len(q.phrases)
	for i := range tokens {
		for p, phrase := range q.phrases {
			if !startsWith(tokens[i:], phrase) {
				continue
			}
			if !found[p] {
				found[p], missing = true, missing-1
			}
			span := Span{tokens[i].start, tokens[i+len(phrase)-1].end}
			if last := len(spans) - 1; last >= 0 && span.Start <= spans[last].End {
				spans[last].End = max(spans[last].End, span.End)
			} else {
				spans = append(spans, span)
			}
		}
	}
	return spans, missing == 0
}

func startsWith(tokens, phrase []token) bool {
	last := len(phrase) - 1
	for i := range last {
		if !joined(tokens, i) || tokens[i].text != phrase[i].text {
			return false
		}
	}
	return strings.HasPrefix(tokens[last].text, phrase[last].text)
}
