package client

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client/internal/history"
)

// candidate is something that a user may mean by a name.
type candidate struct{ id, alias, name string }

func (c candidate) label() string { return cmp.Or(c.alias, c.name, c.id) }

// choose returns the ID of the one candidate that text names: by ID, else by alias, else by name.
// what is the kind of thing sought, for the error.
func choose(what, text string, candidates []candidate) (string, error) {
	id, folded := strings.TrimSpace(text), history.Fold(text)
	for _, matches := range []func(candidate) bool{
		func(c candidate) bool { return c.id == id },
		func(c candidate) bool { return c.alias != "" && history.Fold(c.alias) == folded },
		func(c candidate) bool { return c.name != "" && history.Fold(c.name) == folded },
	} {
		found := slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool { return !matches(c) })
		if len(found) == 1 {
			return found[0].id, nil
		}
		if len(found) > 1 {
			list := listOf(found, func(c candidate) string { return c.label() + " (" + c.id + ")" })
			return "", &Error{Code: CodeAmbiguous, Message: fmt.Sprintf("%.60q could be %s", text, list), Hint: "use the ID, or give one an alias"}
		}
	}
	err := &Error{Code: CodeNotFound, Message: fmt.Sprintf("no %s is called %.60q", what, text)}
	near := slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool { return !strings.Contains(history.Fold(c.label()), folded) })
	if len(near) == 0 {
		near = candidates
	}
	if len(near) > 0 {
		err.Hint = "it could be " + listOf(near, candidate.label)
	}
	return "", err
}

func listOf(candidates []candidate, label func(candidate) string) string {
	const most = 10
	var labels []string
	for _, c := range candidates[:min(len(candidates), most)] {
		labels = append(labels, label(c))
	}
	if more := len(candidates) - most; more > 0 {
		labels = append(labels, fmt.Sprintf("one of %d more", more))
	}
	last := len(labels) - 1
	if last == 0 {
		return labels[0]
	}
	return strings.Join(labels[:last], ", ") + " or " + labels[last]
}
