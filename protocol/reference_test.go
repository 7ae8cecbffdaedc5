package protocol_test

import (
	"slices"
	"testing"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/internal/markdowntest"
)

func TestBodyReferences(t *testing.T) {
	attachments := []protocol.ContentReference{{Hash: protocol.Digest{1}}, {Hash: protocol.Digest{2}}}
	digest := protocol.Bytes(attachments[1].Hash[:]).String()
	uri := "ni:///sha-256;" + digest
	for _, c := range []struct {
		contentType, text string
		want              []int
	}{
		{protocol.Markdown, "![a](" + uri + ") [b](https://example.com) <" + uri + ">", []int{1, 1}},
		{"Text/Markdown; Variant=commonmark", "[a][b]\n\n[b]: NI:///%73ha-256;" + digest, []int{1}},
		{protocol.Markdown, "[a](ni:///sha-256&#59;" + digest + ")", []int{1}},
		{protocol.Markdown, "`[a](" + uri + ")` \\[a](" + uri + ")", nil},
		{protocol.PlainText, "[a](" + uri + ")", nil},
		{protocol.Markdown + "; variant=other", "[a](" + uri + ")", nil},
		{protocol.Markdown, "[a](" + uri + "?) [a](" + uri + "/b) [a](ni://host/sha-256;" + digest + ")", []int{-1, -1, -1}},
		{protocol.Markdown, "[a](ni:///SHA-256;" + digest + ") [a](ni:///sha-256%3B" + digest + ") [a](ni:)", []int{-1, -1, -1}},
		{protocol.Markdown, "[a](ni:///sha-256;" + protocol.Random(32).String() + ")", []int{-1}},
	} {
		if got := markdowntest.References(protocol.Body{ContentType: c.contentType, Text: c.text}, attachments); !slices.Equal(got, c.want) {
			t.Errorf("%s %q: got %v, want %v", c.contentType, c.text, got, c.want)
		}
	}
}
