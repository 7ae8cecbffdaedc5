package prose

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Literal is where an address or a path lies in a text. Nothing in it is Markdown.
type Literal struct {
	Start, End int
	// Web is set for an http or https address.
	Web bool
}

const (
	ordinary = `[^\s<>"\x60\[\]\pC\pZ。、，]`
	// A bracket closes only what the literal has opened, as it may end the label of a link.
	inLiteral = `(?:\[` + ordinary + `*\]|` + ordinary + `|\[)`
	inName    = `[\pL\pN_.-]`
	// lookBack is how many bytes before a literal are searched for emphasis that its end may close.
	lookBack = 1000
)

var literal = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:https?://|www\.|[a-z]{2,12}://)` + inLiteral + `+` +
		// A path from a drive, a share, a variable, the home folder, this folder or the root.
		`|(?:\b[a-z]:[\\/]|\\\\\w|%\w+%\\|(?:~|\.\.?)[\\/][\w.*]|/[\w.])` + inLiteral + `*` +
		// A relative one. A backslash before other punctuation is an escape.
		`|(?:[a-z0-9][\w.-]*|__\w+__)(?:/` + inName + `+|/\*\*?[./][\w*./-]*|\\(?:\.?\pL|\pN|__\w+__)` + inName + `*)+` +
		`|__\w+__\.[a-z][\w.-]*`)
})

// Literals finds the addresses and paths in text, without what the sentence put after them.
func Literals(text string) (found []Literal) {
	if !strings.ContainsAny(text, `/\`) && !strings.Contains(text, "www.") && !strings.Contains(text, "__.") {
		return nil
	}
	for at := 0; at < len(text); {
		match := literal().FindStringIndex(text[at:])
		if match == nil {
			break
		}
		start, end := at+match[0], at+match[1]
		word := trimLiteral(text[start:end], unclosed(text[max(0, start-lookBack):start]))
		at = start + max(len(word), 1)
		if lower := strings.ToLower(word); word != "" {
			found = append(found, Literal{start, at, strings.HasPrefix(lower, "http://") || strings.HasPrefix(lower, "https://")})
		}
	}
	return found
}

// unclosed returns the marks of emphasis that are still open at the end of text.
func unclosed(text string) (open string) {
	text = text[strings.LastIndexByte(text, '\n')+1:] + "x"
	for i := 0; i < len(text); i++ {
		if text[i] != '*' && text[i] != '_' {
			continue
		}
		rest := strings.TrimLeft(text[i:], text[i:i+1])
		run := text[i : len(text)-len(rest)]
		before, _ := utf8.DecodeLastRuneInString(text[:i])
		switch {
		case strings.HasSuffix(open, run) && !unicode.IsSpace(before) && (run[0] == '*' || !inWord(rune(rest[0]))):
			open = strings.TrimSuffix(open, run)
		case !inWord(before) && before != '/' && before != '=' && rest[0] != ' ':
			open += run
		}
		i += len(run) - 1
	}
	return open
}

func inWord(r rune) bool { return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)) }

// trimLiteral takes off a word's end the punctuation, and what closes brackets or emphasis that began before it.
func trimLiteral(word, open string) string {
	parens := strings.Count(word, ")") - strings.Count(word, "(")
	for ; word != ""; word = word[:len(word)-1] {
		switch last := word[len(word)-1:]; {
		case strings.Contains(`.,;:!?'`, last):
		case last == ")" && parens > 0:
			parens--
		case strings.Contains(open, last):
			open = strings.Replace(open, last, "", 1)
		default:
			return word
		}
	}
	return ""
}
