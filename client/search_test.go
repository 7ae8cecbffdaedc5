package client_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func TestFileNamesAndSendersAreFoundInWhatEveryVersionStored(t *testing.T) {
	t.Parallel()
	for _, path := range archivesIn(t, "testdata/formats") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			ctx, alice := testclient.Context(t), unpack(t, path).open(t, "alice", offline)
			hits := sure(alice.Search(ctx, client.Query{Words: "NOTES order"}))
			if len(hits) != 1 || !slices.Equal(hits[0].Matches, []client.Span{{Start: 4, End: 9}}) ||
				!slices.Equal(hits[0].FileMatches[0], []client.Span{{End: 5}}) {
				t.Fatalf("the search found %+v", hits)
			}
			order := hits[0].Message
			wantTexts := func(query client.Query, want ...string) {
				t.Helper()
				var got []string
				for _, hit := range sure(alice.Search(ctx, query)) {
					got = append(got, hit.Message.Text)
				}
				if !slices.Equal(got, want) {
					t.Errorf("%+v found %q, want %q", query, got, want)
				}
			}
			wantTexts(client.Query{Chat: order.Chat}, "The order", "Café at nine?")
			wantTexts(client.Query{Chat: order.Chat, From: order.Chat}, "The order")
			wantTexts(client.Query{Chat: order.Chat, Words: "?"})
			wantTexts(client.Query{})
		})
	}
}
