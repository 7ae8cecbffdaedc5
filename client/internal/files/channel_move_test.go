package files_test

import (
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func TestFilesMoveWithTheirChannel(t *testing.T) {
	_, alice, bob := pair(t)
	ctx, old := testclient.Context(t), testnet.Relay(t, func(o *relay.Options) { o.VisitorsCreate = true })
	news := must(alice.CreateChannel(ctx, client.NewChannel{Name: "News", Relay: old.Link()}))
	must(bob.FollowChannel(ctx, news.Link))
	must(alice.Wait(ctx, alice.send(news.ID, "before.txt", []byte("before")), client.TargetAccepted))
	bob.received(news.ID, "before.txt")
	old.Stop()
	alice.send(news.ID, "queued.txt", []byte("queued"))
	moved := must(alice.MoveChannel(ctx, news.ID, client.HostMove{}))
	must(bob.FollowChannel(ctx, moved.Link))
	bob.reads(news.ID, "before.txt", []byte("before"))
	bob.reads(news.ID, "queued.txt", []byte("queued"))
}
