package markdown

import (
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark/ast"

	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/internal/prose"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/links"
	"github.com/godwit-im/godwit/tui/internal/theme"
)

const (
	bold   theme.Style = "\x1b[1m"
	italic theme.Style = "\x1b[3m"

	// shownPath is how many cells of an address are shown after its host.
	shownPath = 40
)

// openable matches the only addresses that become links. It is too slow to compile at every start.
var openable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^(https?://|mailto:)[!-~]{1,999}$`) })

// span is a run of text in one style, and the address that it leads to, if any.
type span struct {
	text  string
	style theme.Style
	link  string
}

func (s span) with(text string) span {
	s.text = text
	return s
}

// inlines appends the spans of a node's children, which take their style and link from outer.
func (r renderer) inlines(spans []span, parent ast.Node, outer span) []span {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		inner := outer
		switch node := node.(type) {
		case *ast.Text:
			for _, run := range r.doc.Runs(node) {
				spans = append(spans, r.run(run, node, outer)...)
			}
			// In a chat, a line that was ended is meant to end.
			if node.SoftLineBreak() || node.HardLineBreak() {
				spans = append(spans, outer.with("\n"))
			}
		case *ast.String:
			spans = append(spans, outer.with(inert.Line(string(node.Value))))
		case *ast.RawHTML:
			spans = append(spans, outer.with(string(node.Segments.Value(r.source))))
		case *ast.CodeSpan:
			inner.style += r.th.Warn
			if r.th.Warn == r.th.Text { // without colour, only the marks tell it apart
				spans = append(r.inlines(append(spans, outer.with("`")), node, inner), outer.with("`"))
			} else {
				spans = r.inlines(spans, node, inner)
			}
		case *ast.Emphasis:
			if node.Level > 1 && !strings.Contains(string(inner.style), string(bold)) {
				inner.style += bold
			} else if node.Level == 1 && !strings.Contains(string(inner.style), string(italic)) {
				inner.style += italic
			}
			spans = r.inlines(spans, node, inner)
		case *ast.AutoLink:
			address := string(node.URL(r.source))
			if node.AutoLinkType == ast.AutoLinkEmail && !strings.HasPrefix(strings.ToLower(address), "mailto:") {
				address = "mailto:" + address
			}
			spans = append(spans, r.link([]span{outer.with(inert.Line(string(node.Label(r.source))))}, address)...)
		case *ast.Link:
			spans = append(spans, r.link(r.inlines(nil, node, outer), prose.Decode(node.Destination))...)
		case *ast.Image:
			label := append(r.inlines([]span{outer.with("[image: ")}, node, outer), outer.with("]"))
			spans = append(spans, r.link(label, prose.Decode(node.Destination))...)
		default:
			spans = r.inlines(spans, node, outer)
		}
	}
	return spans
}

// run draws a piece of text. An address is a link of its own, unless it is in the label of another.
func (r renderer) run(run prose.Run, node *ast.Text, outer span) []span {
	if !node.IsRaw() {
		run.Text = prose.NameLinks(run.Text, r.now)
	}
	label := []span{outer.with(inert.Line(run.Text))}
	for parent := node.Parent(); parent != nil && run.Address != ""; parent = parent.Parent() {
		if parent.Kind() == ast.KindLink || parent.Kind() == ast.KindImage {
			return label
		}
	}
	return r.link(label, run.Address)
}

// link makes a label lead to an address, and says after it where that is unless the label does.
func (r renderer) link(label []span, address string) []span {
	target := links.Target(address) // all in ASCII, which unmasks look-alike hosts
	u, err := url.Parse(target)
	if err != nil { // a % that escapes nothing is the server's to judge
		u, err = url.Parse(strings.ReplaceAll(target, "%", "%25"))
	}
	switch {
	case address == "":
		return label
	case err == nil && u.Scheme == "ni":
		return append(label, span{text: " (" + r.attachment(address) + ")", style: r.th.Dim})
	case err != nil || !openable().MatchString(target):
		return append(label, span{text: " (" + cells.Clip(inert.Line(address), shownPath) + ")", style: r.th.Dim})
	}
	var text string
	for i := range label {
		text += label[i].text
		label[i].style, label[i].link = label[i].style+r.th.Link, target
	}
	// Whatever stands before an @ is not the host, and is left out.
	head, tail := u.Scheme+"://"+url.PathEscape(u.Host), strings.TrimPrefix(u.RequestURI(), "/")
	if u.Scheme == "mailto" {
		head, tail = "mailto:"+u.Opaque, ""
	}
	if u.User == nil && isASCII(u.Host) && (text == address || "mailto:"+text == target || "http://"+text == address) {
		return label
	}
	if tail != "" {
		head += "/" + cells.Clip(tail, shownPath)
	}
	return append(label, span{text: " (", style: r.th.Dim}, span{head, r.th.Dim, target}, span{text: ")", style: r.th.Dim})
}

func isASCII(text string) bool { return links.Target(text) == text }

// layOut wraps spans for reading.
func layOut(spans []span, width int) []string { return arrange(spans, width, cells.Wrap) }

// arrange breaks each line of the spans' text with split, whose rows are parts of that line in
// order, and puts the styles and links back.
func arrange(spans []span, width int, split func(line string, width int) []string) (rows []string) {
	var all strings.Builder
	ends := make([]int, len(spans))
	for i, s := range spans {
		all.WriteString(cells.Untab(s.text))
		ends[i] = all.Len()
	}
	text, start, current := all.String(), 0, 0
	for line := range strings.SplitSeq(text, "\n") {
		at := start
		for _, plain := range split(line, width) {
			at += strings.Index(text[at:], plain) // past the spaces at a break
			var row strings.Builder
			for end := at + len(plain); at < end; {
				for ends[current] <= at {
					current++
				}
				s, to := spans[current], min(ends[current], end)
				if s.link == "" {
					row.WriteString(s.style.Render(text[at:to]))
				} else {
					row.WriteString(ansi.SetHyperlink(s.link) + s.style.Render(text[at:to]) + ansi.ResetHyperlink())
				}
				at = to
			}
			rows = append(rows, row.String())
		}
		start += len(line) + 1
	}
	return rows
}

// attachment says which of the message's files an ni: address refers to.
func (r renderer) attachment(address string) string {
	hash, ok := protocol.ParseHashURI(address)
	for _, file := range r.files {
		if ok && file.Hash == hash {
			return "attached: " + inert.Line(file.Name)
		}
	}
	return "not attached"
}
