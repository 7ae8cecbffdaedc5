package timeline

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/godwit-im/godwit/tui/internal/theme"
)

// Calls finds what calls the user in a text: their names, @all and their keywords.
type Calls struct {
	Names, Keywords []string

	pattern *regexp.Regexp // compiled for the first mention
}

func (c *Calls) compile() *regexp.Regexp {
	all := slices.Concat([]string{"@all"}, c.Names, c.Keywords)
	for _, name := range c.Names {
		first, _, _ := strings.Cut(name, " ")
		all = append(all, first)
	}
	all = slices.DeleteFunc(all, func(word string) bool { return word == "" })
	slices.SortFunc(all, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for i, word := range all {
		all[i] = regexp.QuoteMeta(strings.ToValidUTF8(word, "\ufffd"))
	}
	return regexp.MustCompile(`(?i)@?(?:` + strings.Join(all, "|") + `)(?:#[0-9a-z]{4,})?`)
}

// find returns where the calls in a plain row are, as whole words.
func (c *Calls) find(plain string) [][]int {
	if c.pattern == nil {
		c.pattern = c.compile()
	}
	return slices.DeleteFunc(c.pattern.FindAllStringIndex(plain, -1), func(span []int) bool {
		before, _ := utf8.DecodeLastRuneInString(plain[:span[0]])
		after, _ := utf8.DecodeRuneInString(plain[span[1]:])
		return inWord(before) || inWord(after)
	})
}

// inWord leaves out the scripts that are written without spaces.
func inWord(r rune) bool {
	return (unicode.In(r, unicode.L, unicode.Nd, unicode.M) || r == '_') &&
		!unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// mark restyles the calls in a drawn row, and keeps its other styles and its links.
func (c *Calls) mark(row string, style theme.Style) string {
	const reset = "\x1b[0m"
	spans := c.find(ansi.Strip(row))
	var out strings.Builder
	at, active := 0, "" // the place in the plain row, and the styles in force there
	for row != "" && len(spans) > 0 {
		n := strings.IndexByte(row+"\x1b", '\x1b')
		switch from, to := spans[0][0], spans[0][1]; {
		case n == 0:
			var sequence string
			sequence, _, n, _ = ansi.DecodeSequence(row, ansi.NormalState, nil)
			if sequence == reset {
				active = ""
			} else if ansi.HasCsiPrefix(sequence) {
				active += sequence
			}
			out.WriteString(sequence)
		case at < from:
			n = min(n, from-at)
			out.WriteString(row[:n])
			at += n
		default:
			n = min(n, to-at)
			out.WriteString(reset + style.Render(row[:n]) + active)
			at += n
			if at == to {
				spans = spans[1:]
			}
		}
		row = row[n:]
	}
	return out.String() + row
}
