package files

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/internal/env"
)

const (
	start  = `['"]?(?:/|~/|\.\.?/|file://|[A-Za-z]:\\)`
	quoted = `'(?:'\\''|'"'"'|[^'])*'|"(?:\\["\\]|[^"])*"`
	// backslashes escape, unless they part folders.
	backslashes = filepath.Separator == '/'
)

var (
	pathStart = regexp.MustCompile(`^` + start)
	// firstPath ends at its closing quote, or else at a line break or at spaces before another path.
	firstPath = regexp.MustCompile(`^(?:(` + quoted + `)(?:\s|$)|((?:\\.|.)+?)(?:\s+` + start + `|\r?\n|$))`)

	escaped       = regexp.MustCompile(`\\(.|$)`)
	special       = regexp.MustCompile(`[\s\\'"]`)
	escapedInside = regexp.MustCompile("\\\\([\"\\\\$`])")
	specialInside = regexp.MustCompile(`["\\]`)
	apostrophes   = strings.NewReplacer(`'\''`, "'", `'"'"'`, "'")
)

// LooksLikePath reports whether each line of text starts as a path does.
func LooksLikePath(text string) bool {
	return !slices.ContainsFunc(strings.Split(strings.TrimSpace(text), "\n"), func(line string) bool { return !pathStart.MatchString(line) })
}

// Split parts the paths of files that were dropped together, each still as it was typed. The name of
// a file that exists is never cut.
func Split(environ env.Env, typed string) (paths []string) {
	if path, err := Path(environ, typed); err != nil || exists(path) {
		return []string{typed}
	}
	for rest := strings.TrimSpace(typed); rest != ""; {
		match := firstPath.FindStringSubmatch(rest)
		path := match[1] + match[2]
		paths, rest = append(paths, strings.TrimSpace(path)), strings.TrimSpace(rest[len(path):])
	}
	return paths
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// LastPath returns the path in which a line ends, with any spaces in it, or "".
func LastPath(line string) string {
	for i := len(line) - 1; i >= 0; i-- {
		if (i == 0 || line[i-1] == ' ' || line[i-1] == '\t') && pathStart.MatchString(line[i:]) {
			return line[i:]
		}
	}
	return ""
}

// quoting is how a path was typed: bare, or with the character that protects its spaces.
type quoting string

const (
	bare         quoting = ""
	backslash    quoting = `\`
	singleQuotes quoting = `'`
	doubleQuotes quoting = `"`
)

// unquote also takes a path whose quote has yet to be closed.
func unquote(typed string) (string, quoting) {
	for _, form := range []quoting{singleQuotes, doubleQuotes} {
		inside, opened := strings.CutPrefix(typed, string(form))
		inside, closed := strings.CutSuffix(inside, string(form))
		switch {
		case !opened || !closed && !pathStart.MatchString(typed):
		case form == singleQuotes:
			return apostrophes.Replace(inside), form
		case backslashes:
			return escapedInside.ReplaceAllString(inside, "$1"), form
		default:
			return inside, form
		}
	}
	if backslashes && strings.Contains(typed, `\`) {
		return escaped.ReplaceAllString(typed, "$1"), backslash
	}
	return typed, bare
}

// spell undoes [unquote]. It closes the quotes of a path that is whole.
func (form quoting) spell(path string, whole bool) string {
	switch {
	case form == singleQuotes:
		path = strings.ReplaceAll(path, "'", `'\''`)
	case form == doubleQuotes && backslashes:
		path = specialInside.ReplaceAllString(path, `\$0`)
	case form == doubleQuotes:
	case form == backslash || backslashes && strings.Contains(path, `\`):
		return special.ReplaceAllString(path, `\$0`)
	}
	if whole {
		path += string(form)
	}
	return string(form) + path
}

// fromAddress returns the path in a file:// address, and anything else as it is.
func fromAddress(address string) string {
	rest, ok := strings.CutPrefix(address, "file://")
	if !ok {
		return address
	}
	_, path, _ := strings.Cut(rest, "/") // after the host
	if unescaped, err := url.PathUnescape(path); err == nil {
		path = unescaped
	}
	if filepath.VolumeName(path) != "" {
		return path
	}
	return "/" + path
}
