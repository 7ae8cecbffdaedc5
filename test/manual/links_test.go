package manual

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	checkout := os.DirFS("../..")
	pages := []string{"README.md"}
	err := fs.WalkDir(checkout, "docs", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".md" {
			pages = append(pages, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range pages {
		for _, link := range brokenLinks(t, checkout, name) {
			t.Errorf("%s: the link to %s is broken", name, link)
		}
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	files := fstest.MapFS{
		"docs/a.md": {Data: []byte("# Top\n[1](#top) [2](../b.md#a-members-keyv1) [3](../b.md#twice-1) " +
			"[4](https://example.org/x) `[5](code.md)`\n\n" +
			"| [6](gone.md) | [7](../b.md#comment) | ![8](gone.gif) | [9](#twice) |\n")},
		"b.md": {Data: []byte("## A member's `key.v1`\n## Twice\n## Twice\n```sh\n# comment\n```\n")},
	}
	want := []string{"gone.md", "../b.md#comment", "gone.gif", "#twice"}
	if got := brokenLinks(t, files, "docs/a.md"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// brokenLinks returns a page's relative links that name a missing file or heading.
func brokenLinks(t *testing.T, files fs.FS, name string) (broken []string) {
	t.Helper()
	from, err := readPage(files, name)
	if err != nil {
		t.Fatal(err)
	}
	for _, link := range from.links {
		if !resolves(files, name, link) {
			broken = append(broken, link)
		}
	}
	return broken
}

func resolves(files fs.FS, from, link string) bool {
	address, err := url.Parse(link)
	if err != nil {
		return false
	}
	if address.IsAbs() {
		return true
	}
	target := from
	if address.Path != "" {
		target = path.Join(path.Dir(from), address.Path)
	}
	if address.Fragment == "" {
		_, err := fs.Stat(files, target)
		return err == nil
	}
	to, err := readPage(files, target)
	return err == nil && slices.Contains(to.anchors, address.Fragment)
}

type page struct{ links, anchors []string }

func readPage(files fs.FS, name string) (page, error) {
	source, err := fs.ReadFile(files, name)
	if err != nil {
		return page{}, err
	}
	var p page
	document := goldmark.DefaultParser().Parse(text.NewReader(source))
	err = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			p.addHeading(string(node.Lines().Value(source)))
		}
		return ast.WalkContinue, nil
	})
	return p, err
}

var punctuation = regexp.MustCompile(`[^\pL\pN _-]`)

// addHeading adds the anchor that GitHub gives a heading.
func (p *page) addHeading(heading string) {
	base := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	anchor := base
	for n := 1; slices.Contains(p.anchors, anchor); n++ {
		anchor = fmt.Sprintf("%s-%d", base, n)
	}
	p.anchors = append(p.anchors, anchor)
}
