package words

import (
	"fmt"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/client"
)

func TestSecrecyNamesWhoHoldsAChatBack(t *testing.T) {
	var members []client.GroupMember
	var everyone []string
	for i := range 200 {
		everyone = append(everyone, fmt.Sprint("id", i))
		members = append(members, client.GroupMember{Account: everyone[i], Name: fmt.Sprint("Ann ", i)})
	}
	members[3].Name, members[4].Name = "Eve\x1b[2J"+strings.Repeat("e", 99), "Your other device"
	group := func(holders ...string) client.Chat { return client.Chat{Kind: client.Group, HeldBackBy: holders} }
	for want, chat := range map[string]client.Chat{
		"":                             group(),
		"forward secret, post-quantum": {ForwardSecret: true, PostQuantum: true},
		"forward secret; not post-quantum, held back by Bob":           {Kind: client.Direct, Name: "Bob", ForwardSecret: true, HeldBackBy: []string{"bob"}},
		"not forward secret, held back by Ann 1":                       group("id1"),
		"not forward secret, held back by Ann 1 and Ann 2":             group("id1", "id2"),
		"not forward secret, held back by Ann 0 and 199 more":          group(everyone...),
		"not forward secret, held back by your other device and Ann 1": group("id1", "me"),
		"not forward secret, held back by " + client.ShortID("id4"):    group("id4"),
	} {
		if got := append(ChatSecrecy(chat, "me", members).Labels(), "")[0]; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if who := ChatSecrecy(group("id3"), "me", members).who(); strings.Contains(who, "\x1b") || len([]rune(who)) > holderWidth {
		t.Errorf("a hostile name is shown as %q", who)
	}
}
