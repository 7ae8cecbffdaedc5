package channels_test

import (
	"fmt"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/hostwire"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func TestOnlyChannelsWithNewsAreRead(t *testing.T) {
	t.Parallel()
	host := testnet.Relay(t)
	alice, bob := testclient.New(t, "Alice", host.Link()), testclient.New(t, "Bob", host.Link())
	var writers, readers []member
	for i := range 5 {
		writers = append(writers, create(t, alice))
		writers[i].post("old")
		readers = append(readers, writers[i].followedBy(bob))
	}
	bob.Stop()
	writers[2].post("new")
	var calls testclient.Calls
	bob.Open(calls.Watch)
	readers[2].sees("old", "new")
	writers[4].post("live")
	readers[4].sees("old", "live")
	if surveys, others := calls.Of(hostwire.SurveyChannels), calls.Of(channel.MethodRead, channel.MethodSubscribe); surveys != 1 || others != 2 {
		t.Errorf("%d surveys, and %d other calls", surveys, others)
	}
}

func TestPostsGoInWindows(t *testing.T) {
	t.Parallel()
	host := testnet.Relay(t)
	alice := create(t, testclient.New(t, "Alice", host.Link()))
	bob := alice.followedBy(testclient.New(t, "Bob", host.Link()))
	alice.Open(func(o *client.Options) { o.Offline = true })
	var texts []string
	for i := range 70 {
		texts = append(texts, fmt.Sprint("post ", i))
		alice.Say(alice.id, texts[i])
	}
	var calls testclient.Calls
	alice.Open(calls.Watch, func(o *client.Options) { o.Offline = false })
	bob.sees(texts...)
	alice.sees(texts...)
	wait.Until(t, "there were two windows", func() bool { return calls.Of(hostwire.PostToChannel) == 2 })
	if singles := calls.Of(channel.MethodPost); singles != 0 {
		t.Errorf("%d single posts", singles)
	}
}
