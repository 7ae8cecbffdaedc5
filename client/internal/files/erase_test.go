package files_test

import (
	"context"
	"io"
	"net"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/upload"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/storage/profile"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// stopped closes the user's client, and looks into the profile.
func (u user) stopped(look func(*profile.Tx)) {
	u.t.Helper()
	u.Stop()
	store := must(must(profile.UnlockContext(u.t.Context(), u.Options.Dir, nil)).Open())
	u.Must(protocol.First(store.Update(func(tx *profile.Tx) error { look(tx); return nil }), store.Close()))
}

// address returns where a message says that its file is. It restarts the client.
func (u user) address(id string, opts ...testclient.Option) (ref protocol.ContentReference) {
	u.t.Helper()
	u.stopped(func(tx *profile.Tx) {
		m, _ := history.Get(tx, id)
		ref = m.Attachments[0]
	})
	u.Open(opts...)
	if !served(u.t, ref) {
		u.t.Fatalf("%s is not served", ref.URI)
	}
	return ref
}

// served reports whether a relay still hands out an upload.
func served(t *testing.T, ref protocol.ContentReference) bool {
	t.Helper()
	err := upload.Fetch(t.Context(), upload.Source{Dial: new(net.Dialer).DialContext}, ref.URI, 0, ref.StoredSize(), io.Discard, nil)
	if err != nil && protocol.CodeOf(err) != protocol.NotFound {
		t.Fatal(err)
	}
	return err == nil
}

func awaitUnserved(t *testing.T, ref protocol.ContentReference) {
	t.Helper()
	wait.Until(t, "the relay has dropped the file", func() bool { return !served(t, ref) })
}

func (u user) awaitEmptyFolder() {
	u.t.Helper()
	wait.Until(u.t, u.Name+"'s folder is empty", func() bool { return len(u.folder()) == 0 })
}

// wantNoFiles stops the client, and wants nothing left of any file.
func (u user) wantNoFiles() {
	u.t.Helper()
	u.stopped(func(tx *profile.Tx) {
		for _, table := range []profile.Table[struct{}]{"files", "file_wants", "file_resends", "file_uploads", "file_removals", "message_files_dropped"} {
			if table.FirstKey(tx, profile.Range{}) != nil {
				u.t.Errorf("%s has a record in %s", u.Name, table)
			}
		}
	})
	if left := u.folder(); len(left) > 0 {
		u.t.Errorf("%s has %v", u.Name, left)
	}
}

func (u user) delivered(chat, name string, content []byte) string {
	u.t.Helper()
	id := u.send(chat, name, content)
	must(u.Wait(testclient.Context(u.t), id, client.TargetAccepted))
	return id
}

func (u user) groupWith(other user) string {
	ctx := testclient.Context(u.t)
	group := must(u.CreateGroup(ctx, client.NewGroup{Name: "crew"})).ID
	must(other.JoinGroup(ctx, must(u.InviteToGroup(ctx, group, client.GroupInviteOptions{})).Link))
	wait.Until(u.t, "the member is approved", func() bool { return u.ManageGroup(ctx, group, client.GroupApprove, other.ID) == nil })
	return group
}

func TestADeletedMessageTakesItsFileFromEverywhere(t *testing.T) {
	for name, chats := range map[string]func(alice, bob user) (hers, his string){
		"direct": func(alice, bob user) (string, string) { return bob.ID, alice.ID },
		"group": func(alice, bob user) (string, string) {
			group := alice.groupWith(bob)
			return group, group
		},
		"channel": func(alice, bob user) (string, string) {
			channel := must(alice.CreateChannel(testclient.Context(alice.t), client.NewChannel{Name: "news"}))
			must(bob.FollowChannel(testclient.Context(bob.t), channel.Link))
			return channel.ID, channel.ID
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, alice, bob := pair(t)
			hers, his := chats(alice, bob)
			ctx, content := testclient.Context(t), protocol.Random(1000)
			id := alice.delivered(hers, "f", content)
			bob.reads(his, "f", content)
			ref := alice.address(id, offline)

			// As a command does it, which exits at once.
			if sent := must(alice.Delete(ctx, id)); sent != "" {
				must(alice.Wait(ctx, sent, client.TargetAccepted))
			}
			if alice.wantNoFiles(); served(t, ref) {
				t.Error("the relay still has the file")
			}
			bob.awaitEmptyFolder()
			bob.wantNoFiles()
		})
	}
}

func TestErasingLeavesTheFileToOthers(t *testing.T) {
	_, alice, bob := pair(t)
	content := protocol.Random(1000)
	id := alice.delivered(bob.ID, "f", content)
	alice.send(bob.ID, "same content", content)
	alice.Must(alice.Erase(t.Context(), id))
	if alice.Stop(); len(alice.folder()) != 1 {
		t.Errorf("Alice has %v", alice.folder())
	}
	bob.reads(alice.ID, "f", content)
	bob.Open(offline)
	bob.Must(bob.Erase(t.Context(), bob.received(alice.ID, "f").ID))
	bob.wantNoFiles()
}

func TestTheRelayIsToldLater(t *testing.T) {
	server, alice, bob := pair(t)
	id := alice.delivered(bob.ID, "f", protocol.Random(1000))
	ref := alice.address(id)
	server.Stop()
	must(alice.Delete(t.Context(), id))
	alice.awaitEmptyFolder()
	alice.Stop()
	server.Start()
	alice.Open()
	awaitUnserved(t, ref)
}

func TestAKillAfterTheDeletionLosesNothing(t *testing.T) {
	_, alice, bob := pair(t)
	id := alice.delivered(bob.ID, "f", protocol.Random(1000))
	ref := alice.address(id)
	alice.stopped(func(tx *profile.Tx) { history.Retract(tx, bob.ID, id) })
	alice.Open()
	awaitUnserved(t, ref)
	alice.wantNoFiles()
}

func TestDeletingStopsTransfers(t *testing.T) {
	const size = 2 << 20
	_, alice, bob := pair(t, func(o *relay.Options) { o.UploadSpace = size * 3 / 2 })
	var up, down valve
	ctx, content := testclient.Context(t), protocol.Random(size)
	begun := func(m client.Message) bool { return m.Files[0].Done > size/4 }
	alice.Open(up.plug)
	up.left.Store(size / 2)
	id := alice.send(bob.ID, "first", content)
	alice.await(id, begun)
	must(alice.Delete(ctx, id))
	alice.wantNoFiles()

	bob.Open(down.plug)
	alice.Open(up.plug)
	id = alice.delivered(bob.ID, "second", content) // for which the relay has room only without the first
	m := bob.received(alice.ID, "second")
	down.left.Store(size / 2)
	stopped := make(chan error)
	go func() { stopped <- refusal(bob.ReadFile(context.Background(), m.ID, 0)) }()
	bob.await(m.ID, begun)
	must(alice.Delete(ctx, id))
	wantError(t, <-stopped, client.CodeNotFound, "has been deleted")
	bob.wantNoFiles()
}

func TestAFileStaysWhileAnotherMessageHasIt(t *testing.T) {
	_, alice, bob := pair(t)
	content := protocol.Random(1000)
	id, again := alice.delivered(bob.ID, "f", content), history.NewID()
	ref := alice.address(id)
	alice.stopped(func(tx *profile.Tx) { // as when a message that may have arrived is retried
		m, _ := history.Get(tx, id)
		m.ID, m.LocalID, m.Seq = again, again, m.Seq+1
		history.Append(tx, m, time.Now())
	})
	alice.Open()
	must(alice.ReadFile(t.Context(), again, 0))
	must(alice.Delete(t.Context(), again))
	if alice.Stop(); len(alice.folder()) != 1 || !served(t, ref) {
		t.Fatalf("the file has gone with one of its messages; Alice has %v", alice.folder())
	}
	alice.Open()
	must(alice.Delete(t.Context(), id))
	awaitUnserved(t, ref)
	alice.wantNoFiles()
}

func TestAnotherDeviceDeletesTheFile(t *testing.T) {
	_, alice, bob := pair(t)
	laptop := user{alice.Link("Laptop").AwaitHistory(), t}
	id := alice.delivered(bob.ID, "f", protocol.Random(1000))
	ref := alice.address(id)
	alice.Stop()
	must(laptop.Delete(t.Context(), laptop.received(bob.ID, "f").ID))
	awaitUnserved(t, ref)
	alice.Open()
	alice.awaitEmptyFolder()
}

func TestAModeratorDeletesTheFileOfAnAbsentAuthor(t *testing.T) {
	_, alice, bob := pair(t)
	ctx := testclient.Context(t)
	channel := must(alice.CreateChannel(ctx, client.NewChannel{Name: "news"}))
	must(bob.FollowChannel(ctx, channel.Link))
	alice.Must(alice.SetChannelModerator(ctx, channel.ID, bob.ID, true))
	wait.Until(t, "Bob may post", func() bool { return !must(bob.Chat(ctx, channel.ID)).ReadOnly })
	ref := alice.address(alice.delivered(channel.ID, "f", protocol.Random(1000)))
	alice.Stop()
	must(bob.Delete(ctx, bob.received(channel.ID, "f").ID))
	awaitUnserved(t, ref)
}

func TestAFileGoesFromItsReadersRelay(t *testing.T) {
	t.Parallel()
	alice, laptop := newUser(t, "Alice", testnet.Relay(t).Link()), newUser(t, "Carol", "")
	alice.Befriend(laptop.User)
	id := laptop.delivered(alice.ID, "f", protocol.Random(1000))
	ref := alice.address(alice.received(laptop.ID, "f").ID)
	laptop.Open()
	must(laptop.Delete(t.Context(), id))
	awaitUnserved(t, ref)
}

func TestAFileThatWasUploadedAgainGoesToo(t *testing.T) {
	alice, bob, expire := expiring(t)
	content := protocol.Random(1000)
	id := alice.delivered(bob.ID, "f", content)
	his := bob.received(alice.ID, "f").ID
	expire()
	bob.reads(alice.ID, "f", content)
	ref := bob.address(his, offline)
	must(alice.Delete(t.Context(), id))
	awaitUnserved(t, ref)
	alice.awaitEmptyFolder()
}

func TestADisappearingFileWaitsForEachOfItsReadersDevices(t *testing.T) {
	_, alice, bob := pair(t)
	ctx, content := testclient.Context(t), protocol.Random(1000)
	laptop := user{bob.Link("Laptop").AwaitHistory(), t}
	expire := func(u user) {
		u.stopped(func(tx *profile.Tx) { history.Expire(tx, false, time.Now()) })
		u.Open()
		u.awaitEmptyFolder()
		must(u.Sync(ctx))
	}
	must(alice.SetDisappearing(ctx, bob.ID, time.Hour))
	laptop.Stop()
	ref := alice.address(alice.delivered(bob.ID, "f", content))
	expire(alice)
	bob.reads(alice.ID, "f", content)
	expire(bob)
	must(alice.Sync(ctx))

	laptop.Open()
	laptop.reads(alice.ID, "f", content)
	expire(laptop)
	awaitUnserved(t, ref)
	alice.wantNoFiles()
}
