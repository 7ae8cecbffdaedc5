package protocol

import (
	"net/url"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// IsMarkdown reports whether the text is CommonMark. Any other format is shown as plain text.
func (b Body) IsMarkdown() bool {
	name, _, _ := strings.Cut(b.ContentType, ";")
	params, err := parseMediaType(b.ContentType)
	variant, given := params["variant"]
	return err == nil && strings.EqualFold(strings.TrimSpace(name), Markdown) &&
		(!given || strings.EqualFold(variant, "CommonMark"))
}

// References resolves the ni: links and images of a Markdown body, in order. Each result is an
// index into attachments, or -1 if the reference is malformed or names none of them.
func (b Body) References(attachments []ContentReference) []int {
	if !b.IsMarkdown() {
		return nil
	}
	var found []int
	source := []byte(b.Text)
	root := goldmark.DefaultParser().Parse(text.NewReader(source))
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // the walker never fails
		if uri := linkTarget(node, source); entering && len(uri) >= 3 && strings.EqualFold(uri[:3], "ni:") {
			hash, ok := parseHashURI(uri)
			found = append(found, slices.IndexFunc(attachments, func(a ContentReference) bool { return ok && a.Hash == hash }))
		}
		return ast.WalkContinue, nil
	})
	return found
}

func linkTarget(node ast.Node, source []byte) string {
	var target []byte
	switch node := node.(type) {
	case *ast.Link:
		target = node.Destination
	case *ast.Image:
		target = node.Destination
	case *ast.AutoLink:
		return string(node.URL(source))
	}
	return string(util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations(target))))
}

// parseHashURI reads "ni:///sha-256;<digest>". Its parts are split before they are percent-decoded.
func parseHashURI(uri string) (hash Digest, ok bool) {
	path, ok := strings.CutPrefix(uri[len("ni:"):], "///")
	name, digest, _ := strings.Cut(path, ";")
	name, nameErr := url.PathUnescape(name)
	digest, digestErr := url.PathUnescape(digest)
	err := First(nameErr, digestErr, readFixed(hash[:], "", []byte(digest)))
	return hash, ok && err == nil && name == "sha-256"
}
