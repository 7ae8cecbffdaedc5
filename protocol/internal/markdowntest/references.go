// Package markdowntest finds the references in a Markdown body, as the test vectors list them.
package markdowntest

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/godwit-im/godwit/protocol"
)

// References resolves the ni: links and images of a Markdown body, in order. Each result is an
// index into attachments, or -1 if the reference is malformed or names none of them.
func References(b protocol.Body, attachments []protocol.ContentReference) []int {
	if !b.IsMarkdown() {
		return nil
	}
	var found []int
	source := []byte(b.Text)
	root := goldmark.DefaultParser().Parse(text.NewReader(source))
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // the walker never fails
		if uri := linkTarget(node, source); entering && len(uri) >= 3 && strings.EqualFold(uri[:3], "ni:") {
			hash, ok := protocol.ParseHashURI(uri)
			found = append(found, slices.IndexFunc(attachments, func(a protocol.ContentReference) bool { return ok && a.Hash == hash }))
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
