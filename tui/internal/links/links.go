// Package links finds web addresses in text, and makes them clickable (OSC 8).
package links

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"runtime"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/godwit-im/godwit/internal/prose"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/theme"
)

var (
	openable = regexp.MustCompile(`(?i)^(https?://|mailto:)[!-~]+$`)
	inRow    = regexp.MustCompile(`\x1b\]8;[^;]*;([^\a\x1b]*)(?:\a|\x1b\\)`)
)

const maxLength = 2000 // terminals drop longer ones

// find returns where the addresses in a line are, without the punctuation that
// the sentence put after them.
func find(line string) (spans [][]int) {
	if !strings.Contains(line, "://") {
		return nil
	}
	for _, l := range prose.Literals(line) {
		if l.Web && l.End-l.Start <= maxLength {
			spans = append(spans, []int{l.Start, l.End})
		}
	}
	return spans
}

// Target escapes all but printable ASCII, which also unmasks look-alike hosts.
func Target(address string) string {
	var out strings.Builder
	for _, b := range []byte(address) {
		if b <= ' ' || b > '~' {
			fmt.Fprintf(&out, "%%%02X", b)
		} else {
			out.WriteByte(b)
		}
	}
	return out.String()
}

// Wrap lays inert text out in a style, with its addresses as links.
func Wrap(text string, width int, style, link theme.Style) (rows []string) {
	for line := range strings.SplitSeq(cells.Untab(text), "\n") {
		spans, at := find(line), 0
		for _, row := range cells.Wrap(line, width) {
			at += strings.Index(line[at:], row) // past the spaces at a break
			end, out := at+len(row), ""
			for _, span := range spans {
				if from, to := max(span[0], at), min(span[1], end); from < to {
					out += style.Render(line[at:from]) + ansi.SetHyperlink(Target(line[span[0]:span[1]])) + link.Render(line[from:to]) + ansi.ResetHyperlink()
					at = to
				}
			}
			rows, at = append(rows, out+style.Render(line[at:end])), end
		}
	}
	return rows
}

// InText returns the web addresses in inert text.
func InText(text string) (addresses []string) {
	for _, span := range find(text) {
		addresses = append(addresses, Target(text[span[0]:span[1]]))
	}
	return addresses
}

// In returns the links in drawn rows, each once.
func In(rows []string) (addresses []string) {
	seen := map[string]bool{}
	for _, match := range inRow.FindAllStringSubmatch(strings.Join(rows, ""), -1) {
		if address := match[1]; openable.MatchString(address) && !seen[address] {
			addresses, seen[address] = append(addresses, address), true
		}
	}
	return addresses
}

// At returns the link in column x of a drawn row, or "".
func At(row string, x int) (address string) {
	for _, match := range inRow.FindAllStringSubmatchIndex(row, -1) {
		if cells.Width(row[:match[0]]) <= x {
			address = row[match[2]:match[3]]
		}
	}
	if !openable.MatchString(address) {
		return ""
	}
	return address
}

// Open hands a web or mail address to the desktop, and nothing else.
func Open(_ context.Context, address string) error {
	if !openable.MatchString(address) {
		return errors.New("only web and mail addresses are opened")
	}
	cmd := exec.Command("xdg-open", address)
	switch runtime.GOOS {
	case "darwin":
		cmd = exec.Command("open", address)
	case "windows":
		cmd = exec.Command("rundll32", "url.dll,FileProtocolHandler", address)
	}
	if err := cmd.Start(); err != nil {
		return errors.New("no browser could be started here; copy the address instead")
	}
	go func() { _ = cmd.Wait() }() // it may run for as long as the browser does
	return nil
}
