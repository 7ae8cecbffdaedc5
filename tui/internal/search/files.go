package search

import (
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// detail is a hit's excerpt, after the names of the files that matched, or of all if there is no text.
func detail(hit client.Hit) (line string, marks []string) {
	line, marks = excerpt(hit)
	var names []string
	for i, spans := range hit.FileMatches {
		name := hit.Message.Files[i].Name
		if len(spans) > 0 || hit.Message.Text == "" && !slices.ContainsFunc(hit.FileMatches, func(s []client.Span) bool { return len(s) > 0 }) {
			names = append(names, "▤ "+name)
		}
		for _, span := range spans {
			marks = append(marks, name[span.Start:span.End])
		}
	}
	if len(names) == 0 {
		return line, marks
	}
	return strings.TrimSpace(cells.Clip(words.Gist(strings.Join(names, " ")), width-4) + "\n" + line), marks
}
