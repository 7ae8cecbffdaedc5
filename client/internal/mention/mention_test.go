package mention

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/godwit-im/godwit/protocol"
)

var crew = []Member{
	{Account: "n:ann1111", Name: "Ann"}, {Account: "n:ann2222", Name: "ann"}, {Account: "n:bob", Name: "Bob Lee"},
	{Account: "n:cat", Name: "Kitty", Others: []string{"Cat"}}, {Account: "n:dan1", Name: "Dan Wu"}, {Account: "n:dan2", Name: "Dan Ng"},
	{Account: "n:eve", Name: "Eve", Others: []string{"Kitty"}}, {Account: "n:fake", Name: "Ann#1111"}, {Account: "n:mall", Name: "all"},
}

func roster() []Member { return crew }

func TestResolve(t *testing.T) {
	for text, want := range map[string]string{
		"hi @BOB LEE!": "[n:bob]", "@bob, @kitty": "[n:bob n:cat]", "@Cat": "[n:cat]", "Bob: lunch?": "[n:bob]", "@all": "[all]",
		"@Ann": "[]", "@Ann#1111 hi": "[n:ann1111]", "ann#2222: hi": "[n:ann2222]", "@Dan": "[]", "@Dan Ng": "[n:dan2]", "@Eve#9999": "[]",
		"bob@bob.org": "[]", "@bobby": "[]", "ask Bob: he knows": "[]", "Bob://x": "[]", "all: done": "[]", "Bob is here": "[]",
	} {
		if got := fmt.Sprint(slices.Sorted(maps.Values(Resolve(text, "n:me", roster, nil)))); got != want {
			t.Errorf("%q mentions %s, want %s", text, got, want)
		}
	}
	if got := Resolve("@Ann", "n:ann1111", roster, nil); got["ann"] != "n:ann2222" {
		t.Errorf("one Ann addresses %v", got)
	}
	if got := Resolve("@Kitty, edited", "n:me", roster, Resolved{"kitty": "n:eve"}); got["kitty"] != "n:eve" {
		t.Errorf("an edit addresses %v", got)
	}
}

func TestEachHandleNamesItsMemberAlone(t *testing.T) {
	for account, handle := range Handles(crew) {
		if got := slices.Collect(maps.Values(Resolve("@"+handle+" hi", "n:me", roster, nil))); !slices.Equal(got, []string{string(account)}) {
			t.Errorf("@%s mentions %v, want %s", handle, got, account)
		}
	}
}

func TestOnlyACandidateReadsTheRoster(t *testing.T) {
	reader := Reader{"n:bob", func() []string { return []string{"On Call", ""} }}
	unread := func() []Member { t.Error("the roster was read"); return nil }
	for text, want := range map[string]bool{"who is ON call?": true, "on calls": false, "a@b.org at 12:30 @ https://x": false} {
		if reader.Mentioned(text, "n:me", nil, unread) != want {
			t.Errorf("%q: want %t", text, want)
		}
	}
	if reader.Mentioned("@Bob", "n:me", Decode(Encode(Resolved{"bob": ""})), unread) || Decode(protocol.Doc(`{"a":1}`)) != nil {
		t.Error("the sender's word is misread")
	}
}
