package input

import (
	"context"
	"strings"
)

const maxListFile = 1 << 20

// List returns the values of a repeated flag, with each "@FILE" replaced by that file's lines. In a
// file, blank lines and everything from "#" on are left out.
func List(ctx context.Context, values []string) (entries []string, err error) {
	for _, value := range values {
		if path, isFile := strings.CutPrefix(value, "@"); isFile {
			value, err = File(ctx, path, maxListFile)
			if err != nil {
				return nil, err
			}
		}
		for _, line := range strings.FieldsFunc(value, isLineBreak) {
			line, _, _ = strings.Cut(line, "#")
			if entry := strings.TrimSpace(line); entry != "" {
				entries = append(entries, entry)
			}
		}
	}
	return entries, nil
}

func isLineBreak(r rune) bool { return r == '\n' || r == '\r' }
