package protocol

import (
	"slices"
	"testing"
)

func TestBodyReferences(t *testing.T) {
	attachments := []ContentReference{{Hash: Digest{1}}, {Hash: Digest{2}}}
	digest := Bytes(attachments[1].Hash[:]).String()
	uri := "ni:///sha-256;" + digest
	for _, c := range []struct {
		contentType, text string
		want              []int
	}{
		{Markdown, "![a](" + uri + ") [b](https://example.com) <" + uri + ">", []int{1, 1}},
		{"Text/Markdown; Variant=commonmark", "[a][b]\n\n[b]: NI:///%73ha-256;" + digest, []int{1}},
		{Markdown, "[a](ni:///sha-256&#59;" + digest + ")", []int{1}},
		{Markdown, "`[a](" + uri + ")` \\[a](" + uri + ")", nil},
		{PlainText, "[a](" + uri + ")", nil},
		{Markdown + "; variant=other", "[a](" + uri + ")", nil},
		{Markdown, "[a](" + uri + "?) [a](" + uri + "/b) [a](ni://host/sha-256;" + digest + ")", []int{-1, -1, -1}},
		{Markdown, "[a](ni:///SHA-256;" + digest + ") [a](ni:///sha-256%3B" + digest + ") [a](ni:)", []int{-1, -1, -1}},
		{Markdown, "[a](ni:///sha-256;" + Random(32).String() + ")", []int{-1}},
	} {
		if got := (Body{c.contentType, c.text}).References(attachments); !slices.Equal(got, c.want) {
			t.Errorf("%s %q: got %v, want %v", c.contentType, c.text, got, c.want)
		}
	}
}
