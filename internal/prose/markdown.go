package prose

import (
	"bufio"
	"bytes"
	"html"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	gmhtml "github.com/yuin/goldmark/renderer/html"
	gmtext "github.com/yuin/goldmark/text"
)

// maxMarks bounds the characters that can open a construct. Parsing some runs of them takes
// quadratic time, so a text with more is plain text.
const maxMarks = 3000

var (
	commonMark = sync.OnceValue(func() parser.Parser { return goldmark.New(goldmark.WithExtensions(extension.Linkify)).Parser() })
	// markup matches what is plainly meant as Markdown.
	markup = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(?m)^```|`[^`\\n]+`|" + `\[[^\]\n]+\]\(https?://|(^|\s)(\*\*?|_|~~)[\pL\pN][^*_~\n]*(\*\*?|_|~~)($|[\s.,;:!?])`)
	})
)

// Document is parsed CommonMark in which addresses and paths stand as they were typed.
type Document struct {
	// Root is nil for a text that would be slow to parse.
	Root     ast.Node
	Source   []byte
	literals []Literal
}

// Parse reads text as Markdown.
func Parse(text string) Document {
	d := Document{Source: []byte(text)}
	if marks(text) > maxMarks {
		return d
	}
	// The target of a link is the parser's to read.
	d.literals = slices.DeleteFunc(Literals(text), func(l Literal) bool {
		before := text[:l.Start]
		return strings.HasSuffix(before, "](") || strings.HasSuffix(before, "]: ") || strings.HasSuffix(before, "<")
	})
	masked := d.masked()
	d.Root = commonMark().Parse(gmtext.NewReader(masked))
	copy(masked, d.Source) // the targets of links are slices of it
	return d
}

// masked returns the source with letters in the place of each literal, so that all offsets hold.
func (d Document) masked() []byte {
	masked := bytes.Clone(d.Source)
	for _, l := range d.literals {
		copy(masked[l.Start:], strings.Repeat("x", l.End-l.Start))
	}
	return masked
}

func marks(text string) (n int) {
	for _, mark := range []string{"[", "]", "<", ">", "*", "_", "`", "- ", "+ ", ". ", ") "} {
		n += strings.Count(text, mark)
	}
	return n
}

// Run is a piece of text as it is to be read, and the web address that it is, if it is one.
type Run struct{ Text, Address string }

// Runs returns what a text node says.
func (d Document) Runs(node *ast.Text) (runs []Run) {
	if node.IsRaw() {
		return []Run{{Text: string(node.Value(d.Source))}}
	}
	at, end := node.Segment.Start, node.Segment.Stop
	first, _ := slices.BinarySearchFunc(d.literals, at+1, func(l Literal, at int) int { return l.End - at })
	for _, l := range d.literals[first:] {
		if l.Start >= end {
			break
		}
		from, to := max(l.Start, at), min(l.End, end)
		run := Run{Text: string(d.Source[from:to])}
		if whole := string(d.Source[l.Start:l.End]); l.Web {
			run.Address = whole
		} else if strings.HasPrefix(whole, "www.") {
			run.Address = "http://" + whole
		}
		runs, at = append(runs, Run{Text: Decode(d.Source[at:from])}, run), to
	}
	return append(runs, Run{Text: Decode(d.Source[at:end])})
}

// Decode resolves backslash escapes and entities in one pass, as goldmark does for HTML.
func Decode(source []byte) string {
	if !bytes.ContainsAny(source, `\&`) {
		return string(source)
	}
	var escaped strings.Builder
	w := bufio.NewWriterSize(&escaped, 64)
	gmhtml.DefaultWriter.Write(w, source)
	_ = w.Flush() // a builder takes everything
	return html.UnescapeString(escaped.String())
}

// Plain returns the document's words without their marks. Of a link it keeps the label.
func (d Document) Plain() string {
	var out strings.Builder
	if d.Root != nil {
		d.writePlain(&out, d.Root)
	}
	if plain := strings.TrimSpace(out.String()); plain != "" {
		return plain
	}
	return string(d.Source)
}

func (d Document) writePlain(out *strings.Builder, parent ast.Node) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.Text:
			for _, run := range d.Runs(node) {
				out.WriteString(run.Text)
			}
			if node.SoftLineBreak() || node.HardLineBreak() {
				out.WriteByte('\n')
			}
		case *ast.AutoLink:
			out.Write(node.Label(d.Source))
		case *ast.RawHTML:
			out.Write(node.Segments.Value(d.Source))
		case *ast.FencedCodeBlock, *ast.CodeBlock, *ast.HTMLBlock:
			out.Write(node.Lines().Value(d.Source))
		default:
			d.writePlain(out, node)
		}
		if node.Type() == ast.TypeBlock && !strings.HasSuffix(out.String(), "\n") {
			out.WriteByte('\n')
		}
	}
}

// IsMarkdown reports whether typed text is to be sent as Markdown. It is not unless it is plainly
// meant so, which lets a*b*c, snake_case and a pasted log arrive as they were typed. Nor is it if
// another client's CommonMark would change an address or a path in it.
func IsMarkdown(text string) bool {
	if !strings.ContainsAny(text, "`[*_~") {
		return false
	}
	ours := Parse(text)
	if !markup().Match(ours.masked()) {
		return false
	}
	if ours.Root == nil || len(ours.literals) == 0 {
		return true
	}
	theirs := Document{Root: goldmark.DefaultParser().Parse(gmtext.NewReader(ours.Source)), Source: ours.Source}
	return theirs.Plain() == ours.Plain()
}
