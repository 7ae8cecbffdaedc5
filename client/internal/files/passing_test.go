package files_test

import (
	"slices"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func TestTextPassesALargeUpload(t *testing.T) {
	_, alice, bob := pair(t)
	ctx := testclient.Context(t)
	var up valve
	alice.Open(up.plug)
	up.left.Store(1 << 20)
	content := protocol.Random(4 << 20)
	large := must(alice.SendFiles(ctx, bob.ID, client.Outgoing{Text: "large"}, write(t, "large", content)))
	alice.await(large.ID, func(m client.Message) bool { return m.Files[0].Done > 0 })
	small := must(alice.SendFiles(ctx, bob.ID, client.Outgoing{Text: "small"}, write(t, "small", []byte("small"))))
	alice.Deliver(bob.ID, "passes")
	alice.Deliver(bob.ID, "passes too")
	reply := must(alice.Send(ctx, bob.ID, client.Outgoing{Text: "reply", ReplyTo: large.ID}))
	last := must(alice.Send(ctx, bob.ID, client.Outgoing{Text: "last"}))
	must(bob.Sync(ctx))
	read := bob.History(alice.ID)
	bob.Must(bob.MarkRead(ctx, read[len(read)-1].ID))
	for _, m := range []client.Message{large, small, reply, last} {
		if state := must(alice.Wait(ctx, m.ID, client.Queued)).State; state != client.Queued {
			t.Errorf("during the upload, %q is %s", m.Text, state)
		}
	}

	up.left.Store(1 << 40)
	must(alice.Wait(ctx, last.ID, client.TargetAccepted))
	if carried := up.carried.Load(); carried > int64(len(content))*11/10 {
		t.Errorf("the upload took %d bytes", carried)
	}
	must(bob.Sync(ctx))
	want := []string{"large", "small", "passes", "passes too", "reply", "last"}
	if got := bob.Texts(alice.ID); !slices.Equal(got, want) {
		t.Errorf("the reader has %q", got)
	}
	if unread := must(bob.Chat(ctx, alice.ID)).Unread; unread != 4 {
		t.Errorf("%d are unread", unread)
	}
	bob.reads(alice.ID, "large", content)
}

func TestTextWaitsForASmallUpload(t *testing.T) {
	_, alice, bob := pair(t)
	ctx := testclient.Context(t)
	alice.Open(offline)
	file := alice.send(bob.ID, "small", protocol.Random(1<<20))
	text := must(alice.Send(ctx, bob.ID, client.Outgoing{Text: "after"}))
	alice.Open()
	must(alice.Wait(ctx, text.ID, client.TargetAccepted))
	if state := must(alice.Wait(ctx, file, client.Queued)).State; state != client.TargetAccepted {
		t.Errorf("the text is there, and the file is %s", state)
	}
}
