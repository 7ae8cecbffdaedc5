package theme

import (
	"hash/fnv"
	"io"
	"slices"
)

// Names gives the people of one chat their colours. Each keeps the one that they were given, and
// no two share one while another is free.
type Names struct {
	styles []Style
	given  map[string]int // by account
	uses   []int          // of each style
}

// NameColors returns how many people can have a colour of their own.
func (t *Theme) NameColors() int { return len(t.names) }

// Names returns the colours for a chat. Those of members do not depend on who is drawn first.
func (t *Theme) Names(members ...string) *Names {
	n := &Names{styles: t.names, given: map[string]int{}, uses: make([]int, len(t.names))}
	for _, id := range slices.Sorted(slices.Values(members)) {
		n.Of(id)
	}
	return n
}

// Of returns an account's style. The search starts at a hash of the ID, so most people look the same in every chat.
func (n *Names) Of(id string) Style {
	i, ok := n.given[id]
	if !ok {
		h := fnv.New32a()
		_, _ = io.WriteString(h, id)
		i = int(h.Sum32() % uint32(len(n.styles)))
		for least := slices.Min(n.uses); n.uses[i] > least; {
			i = (i + 1) % len(n.styles)
		}
		n.given[id] = i
		n.uses[i]++
	}
	return n.styles[i]
}
