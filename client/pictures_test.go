package client_test

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
	"github.com/godwit-im/godwit/test/testnet/testphoto"
)

func fileWith(t *testing.T, name string, content []byte) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestPicturesArriveWithoutTheirMetadata(t *testing.T) {
	t.Parallel()
	ctx, server := testclient.Context(t), testnet.Relay(t)
	alice, bob := testclient.New(t, "Alice", server.Link()), testclient.New(t, "Bob", server.Link())
	alice.Befriend(bob)
	photo, video := fileWith(t, "notes.txt", testphoto.JPEG()), fileWith(t, "clip.jpg", []byte(testphoto.Video))
	lastOf := func(u *testclient.User, chat string, count int) (contents [][]byte) {
		var m client.Message
		wait.Until(t, "the files arrive", func() bool {
			return slices.ContainsFunc(u.History(chat), func(each client.Message) bool { m = each; return len(m.Files) == count })
		})
		for i := range m.Files {
			contents = append(contents, sure(u.ReadFile(ctx, m.ID, i)))
		}
		return contents
	}
	cleaned := func(content []byte) bool {
		return !bytes.Contains(content, []byte(testphoto.Secret)) && bytes.HasSuffix(content, testphoto.Bare()[2:])
	}

	group, channel := sure(alice.CreateGroup(ctx, client.NewGroup{Name: "crew"})).ID, sure(alice.CreateChannel(ctx, client.NewChannel{Name: "news"})).ID
	for _, chat := range []string{bob.ID, group, channel} {
		if _, err := alice.SendFiles(ctx, chat, client.Outgoing{}, photo, video); client.ErrorCode(err) != client.CodeCannotClean {
			t.Fatalf("a video gives %v", err)
		}
		sent := sure(alice.SendFiles(ctx, chat, client.Outgoing{}, photo))
		sure(alice.Wait(ctx, sent.ID, client.TargetAccepted))
		if !cleaned(lastOf(alice, chat, 1)[0]) {
			t.Errorf("the picture in %s is not cleaned", chat)
		}
	}
	if !cleaned(lastOf(bob, alice.ID, 1)[0]) {
		t.Error("Bob's picture is not cleaned")
	}

	sure(alice.SendAttachments(ctx, bob.ID, client.Outgoing{},
		client.Attachment{Path: photo}, client.Attachment{Path: photo, Original: true}, client.Attachment{Path: video, Original: true}))
	if got := lastOf(bob, alice.ID, 3); !cleaned(got[0]) || !bytes.Equal(got[1], testphoto.JPEG()) || string(got[2]) != testphoto.Video {
		t.Errorf("Bob has %q", got)
	}
	if !bytes.Equal(sure(os.ReadFile(photo)), testphoto.JPEG()) {
		t.Error("the sender's own file was changed")
	}
}

func TestCleaningTakesNoCopy(t *testing.T) {
	const size = 32 << 20
	bare := testphoto.Bare()
	file := client.Attachment{Path: fileWith(t, "large.jpg", slices.Insert(bare, len(bare)-2, make([]byte, size)...))}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := file.Check()
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; err != nil || used > size/8 {
		t.Errorf("reading and cleaning %d bytes takes %d: %v", size, used, err)
	}
}
