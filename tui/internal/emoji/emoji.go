// Package emoji finds emoji by their :names:.
package emoji

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	names "github.com/kyokomi/emoji/v2"
)

// Emoji is one with its name, which has no colons.
type Emoji struct{ Text, Name string }

// all is sorted by the length of the name, which puts the common ones first.
var all = sync.OnceValue(func() (list []Emoji) {
	for name, text := range names.CodeMap() {
		if !strings.Contains(name, "_tone") {
			list = append(list, Emoji{strings.TrimSpace(text), strings.ToLower(strings.Trim(name, ":"))})
		}
	}
	slices.SortFunc(list, func(a, b Emoji) int {
		return cmp.Or(len(a.Name)-len(b.Name), strings.Compare(a.Name, b.Name), strings.Compare(a.Text, b.Text))
	})
	return list
})

// Find returns up to limit emoji, each once: those whose name starts with
// prefix, and then those with a later word that does.
func Find(prefix string, limit int) (found []Emoji) {
	prefix = strings.ToLower(prefix)
	seen := map[string]bool{}
	for _, matches := range []func(string) bool{
		func(name string) bool { return strings.HasPrefix(name, prefix) },
		func(name string) bool { return strings.Contains(name, "_"+prefix) },
	} {
		for _, e := range all() {
			if len(found) < limit && matches(e.Name) && !seen[e.Text] {
				found, seen[e.Text] = append(found, e), true
			}
		}
	}
	return found
}
