package markdown

import (
	"regexp"
	"strings"
	"time"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
	"github.com/yuin/goldmark/ast"

	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/theme"
)

// A lexer is a set of backtracking patterns, and the screen waits for it. So code is highlighted
// only up to a size, and the blocks of one text share a time after which the rest stays plain.
const (
	maxHighlighted = 16 << 10
	highlightTime  = 300 * time.Millisecond
)

var languageName = regexp.MustCompile(`^[\w+#.-]{1,32}$`)

// code keeps every space, and breaks a long line rather than cut it.
func (r renderer) code(language string, node ast.Node, width int) []string {
	spans := r.highlight(language, strings.TrimSuffix(string(node.Lines().Value(r.source)), "\n"))
	bar := r.th.Rule.Render("│ ")
	return indent(bar, bar, width, func(width int) []string { return arrange(spans, width, cells.Split) })
}

func (r renderer) highlight(language, code string) (spans []span) {
	if languageName.MatchString(language) && len(code) <= maxHighlighted && time.Now().Before(r.deadline) {
		// What is shown is always cut from the code itself, whatever a lexer makes of it.
		for token := range tokens(language, code) {
			rest, follows := strings.CutPrefix(code, token.Value)
			if !follows || time.Now().After(r.deadline) {
				break
			}
			spans, code = append(spans, span{text: token.Value, style: r.styleOf(token.Type)}), rest
		}
	}
	return append(spans, span{text: code, style: r.th.Text})
}

func tokens(language, code string) func(yield func(chroma.Token) bool) {
	return func(yield func(chroma.Token) bool) {
		defer func() { _ = recover() }() // a lexer panics on a state that its rules do not cover; the rest stays plain
		lexer := lexers.Get(language)
		if lexer == nil {
			return
		}
		next, err := lexer.Tokenise(nil, code)
		for err == nil {
			if token := next(); token == chroma.EOF || !yield(token) {
				return
			}
		}
	}
}

// styleOf uses the theme's own colours, so that code is readable wherever the rest is.
func (r renderer) styleOf(kind chroma.TokenType) theme.Style {
	switch {
	case kind.InCategory(chroma.Comment):
		return r.th.Dim
	case kind.InCategory(chroma.Keyword), kind == chroma.NameTag, kind == chroma.NameBuiltin:
		return r.th.Accent
	case kind.InSubCategory(chroma.LiteralString), kind == chroma.GenericInserted:
		return r.th.Good
	case kind.InCategory(chroma.Literal):
		return r.th.Warn
	case kind == chroma.GenericDeleted:
		return r.th.Bad
	case kind == chroma.NameFunction, kind == chroma.NameClass, kind == chroma.GenericHeading:
		return r.th.Strong
	}
	return r.th.Text
}
