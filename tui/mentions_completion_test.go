package tui

import (
	"testing"

	"github.com/godwit-im/godwit/client"
)

func TestTabChoosesOneOfTwoNamesakesAlsoPastASpace(t *testing.T) {
	_, alice, others := friends(t, "Sam Reed", "Sam Reed")
	ctx := t.Context()
	group := must(alice.c.CreateGroup(ctx, client.NewGroup{Name: "crew"})).ID
	for _, sam := range others {
		must(alice.c.InviteToGroup(ctx, group, client.GroupInviteOptions{Contact: sam.id}))
		sam.await(func() bool { return len(must(sam.c.Requests(ctx))) == 1 })
		must(sam.c.Accept(ctx, must(sam.c.Requests(ctx))[0].ID))
	}
	alice.sit().open("crew")
	alice.See("3 members")
	alice.do("@Sam R\t", "││ @Sam Reed#")
	alice.Type("ready?\r")
	mentions := 0
	for _, sam := range others {
		sam.await(func() bool { return must(sam.c.Chat(ctx, group)).Unread > 0 })
		if must(sam.c.Chat(ctx, group)).Mentioned {
			mentions++
		}
	}
	if mentions != 1 {
		t.Errorf("%d are mentioned", mentions)
	}
}
