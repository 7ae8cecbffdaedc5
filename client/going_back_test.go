package client_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// copyFolder returns a function that puts the whole profile back as it is now, its embedded relay too.
func copyFolder(t *testing.T, u *testclient.User) (putBack func()) {
	u.Stop()
	saved := t.TempDir()
	u.Must(os.CopyFS(saved, os.DirFS(u.Options.Dir)))
	u.Open()
	return func() {
		u.Stop()
		u.Must(os.RemoveAll(u.Options.Dir))
		u.Must(os.CopyFS(u.Options.Dir, os.DirFS(saved)))
		u.Open()
	}
}

func embeddedPair(t *testing.T) (ann, ben *testclient.User) {
	t.Parallel()
	ann, ben = testclient.New(t, "Ann", ""), testclient.New(t, "Ben", "")
	ann.Befriend(ben)
	return ann, ben
}

func deliverAll(u *testclient.User, chat, prefix string, n int) (texts []string) {
	for i := range n {
		texts = append(texts, fmt.Sprint(prefix, i))
		u.Deliver(chat, texts[i])
	}
	return texts
}

func TestPositionsThatAHostUsesAgainAreReadAgain(t *testing.T) {
	for _, after := range []int{2, 8} { // fewer than were lost, and more
		t.Run(fmt.Sprint(after), func(t *testing.T) {
			ann, ben := embeddedPair(t)
			ctx := testclient.Context(t)
			news := sure(ann.CreateChannel(ctx, client.NewChannel{Name: "News"}))
			sure(ben.FollowChannel(ctx, news.Link))
			want := map[string][]string{groupOf(ann, t, ben): nil, news.ID: nil}
			for chat := range want {
				want[chat] = deliverAll(ann, chat, "kept", 1)
			}
			putBack := copyFolder(t, ann)
			for chat := range want {
				want[chat] = append(want[chat], deliverAll(ann, chat, "lost", 4)...)
				showsInTheEnd(t, chat, strings.Join(want[chat], " "), ben)
			}
			ben.Stop()
			putBack()
			for chat := range want {
				want[chat] = append(want[chat], deliverAll(ann, chat, "new", after)...)
			}
			ben.Open()
			for chat := range want {
				showsInTheEnd(t, chat, strings.Join(want[chat], " "), ben)
			}
		})
	}
}

func membersOf(t *testing.T, crew string) func(*testclient.User) string {
	return func(u *testclient.User) string {
		syncNow(u, t)
		var names []string
		for _, m := range sure(u.Group(t.Context(), crew)).Members {
			names = append(names, m.Name)
		}
		slices.Sort(names)
		return strings.Join(names, " ")
	}
}

func admit(owner *testclient.User, t *testing.T, crew string, u *testclient.User) {
	t.Helper()
	ctx := testclient.Context(t)
	sure(u.JoinGroup(ctx, sure(owner.InviteToGroup(ctx, crew, client.GroupInviteOptions{})).Link))
	owner.Must(owner.ManageGroup(ctx, crew, client.GroupApprove, u.ID))
	syncNow(u, t)
}

func TestTheMembersRecordWinsOverARestoredHost(t *testing.T) {
	for _, first := range []string{"the owner", "the one admitted"} {
		t.Run(first, func(t *testing.T) {
			host, other, alice, bob := apart(t)
			ctx := testclient.Context(t)
			cat, dee := testclient.New(t, "Cat", other.Link()), testclient.New(t, "Dee", other.Link())
			crew := groupOf(alice, t, bob)
			admit(alice, t, crew, dee)
			dee.Stop() // she sees nothing of what is lost
			restore := backUpHome(t, host)
			bob.Stop()
			alice.Must(alice.ManageGroup(ctx, crew, client.GroupRemove, bob.ID))
			admit(alice, t, crew, cat)
			alice.Stop()
			cat.Stop()
			restore()

			order := []*testclient.User{alice, cat, dee}
			if first != "the owner" {
				order = []*testclient.User{cat, dee, alice}
			}
			for _, u := range order {
				u.Open()
				agree(t, []*testclient.User{u}, "Alice Cat Dee", membersOf(t, crew))
			}
			for _, u := range []*testclient.User{alice, cat, dee} {
				u.Deliver(crew, u.Name)
			}
			for _, u := range order {
				if showsInTheEnd(t, crew, "Alice Cat Dee", u); !hasNotice(u, crew, client.NoticeGap) {
					t.Errorf("%s is not told that the host has gone back", u.Name)
				}
			}
			bob.Open()
			if syncNow(bob, t); !chatOf(bob, t, crew).ReadOnly || len(bob.Texts(crew)) > 0 {
				t.Errorf("Bob is back in, with %q", bob.Texts(crew))
			}
			alice.Must(alice.ManageGroup(ctx, crew, client.GroupRemove, dee.ID))
			agree(t, []*testclient.User{alice, cat}, "Alice Cat", membersOf(t, crew))
		})
	}
}

func TestAMemberGivesAnOwnerWhoWentBackHerOwnOperations(t *testing.T) {
	ann, ben := embeddedPair(t)
	ctx, cat := testclient.Context(t), testclient.New(t, "Cat", "")
	crew := groupOf(ann, t, ben)
	admit(ann, t, crew, cat)
	cat.Stop()
	putBack := copyFolder(t, ann)
	ann.Must(ann.ManageGroup(ctx, crew, client.GroupRemove, cat.ID))
	ann.Deliver(crew, "lost")
	showsInTheEnd(t, crew, "lost", ben)
	putBack()
	agree(t, []*testclient.User{ben}, "false", func(u *testclient.User) string {
		syncNow(u, t)
		return fmt.Sprint(!hasNotice(u, crew, client.NoticeGap))
	})
	agree(t, []*testclient.User{ben, ann}, "Ann Ben", membersOf(t, crew))
	ann.Deliver(crew, "new")
	showsInTheEnd(t, crew, "lost new", ben)
}

func TestAProfileThatWasPutBackIsReadInOrder(t *testing.T) {
	for _, lost := range []int{1, 5} {
		t.Run(fmt.Sprint(lost), func(t *testing.T) {
			now, forward := jump()
			_, alice, bob := pair(t)
			alice.Open(withClock(now))
			putBack := copyFolder(t, alice)
			want := deliverAll(alice, bob.ID, "lost", lost)
			bob.Expect(alice.ID, want...)
			syncNow(bob, t)
			bob.Stop()
			forward(2 * time.Second)
			putBack()
			want = append(want, deliverAll(alice, bob.ID, "new", 3)...)
			bob.Open()
			showsInTheEnd(t, alice.ID, strings.Join(want, " "), alice, bob)
			wait.Until(t, "Alice is told", func() bool {
				syncNow(bob, t)
				return hasNotice(alice, bob.ID, client.NoticeGap)
			})
		})
	}
}

func TestRepairStartsNewSessionsForAnOlderDatabase(t *testing.T) {
	_, alice, bob := pair(t)
	alice.Deliver(bob.ID, "a")
	alice.Stop()
	path := filepath.Join(alice.Options.Dir, "profile.db")
	older := sure(os.ReadFile(path))
	for range 2 { // each stop destroys the key of what the sessions were
		alice.Open()
		alice.Deliver(bob.ID, "b")
		alice.Stop()
	}
	alice.Must(os.WriteFile(path, older, 0o600))
	alice.Open(withClock(func() time.Time { return time.Now().Add(2 * time.Second) }))
	if got, said := faults(t, alice, true); !slices.Contains(got, "profile") || !strings.Contains(said, "repaired") {
		t.Fatal(said)
	}
	alice.Deliver(bob.ID, "c")
	showsInTheEnd(t, alice.ID, "a b b c", alice, bob)
	bob.Deliver(alice.ID, "d")
	showsInTheEnd(t, bob.ID, "a c d", bob, alice)
}

func TestQueuedMessagesKeepTheOrderWritten(t *testing.T) {
	server, alice, bob := pair(t)
	ctx := testclient.Context(t)
	chats := []string{groupOf(alice, t, bob), sure(alice.CreateChannel(ctx, client.NewChannel{Name: "News"})).ID}
	server.Stop()
	alice.Open(offline)
	want := strings.Fields("a b c d e f")
	for _, chat := range chats {
		for _, text := range want {
			if id := alice.Say(chat, text); text == "b" {
				sure(alice.Cancel(ctx, id))
			}
		}
	}
	server.Start()
	alice.Open(online)
	for _, chat := range chats {
		wait.Until(t, "all have gone", func() bool {
			if got := alice.Texts(chat); !slices.Equal(got, want) {
				t.Fatalf("the chat shows %q", got)
			}
			return len(sure(alice.Outbox(ctx))) == 0
		})
		showsInTheEnd(t, chat, "a b c d e f", alice)
	}
}

func TestAContactWhomAnOlderCopyLacksComesBack(t *testing.T) {
	server := newForgetful(t)
	alice, bob := server.user(t, "Alice"), server.user(t, "Bob")
	putBack := copyFolder(t, alice)
	alice.Befriend(bob)
	alice.Deliver(bob.ID, "hello")
	bob.Expect(alice.ID, "hello")
	syncNow(bob, t)
	syncNow(alice, t)
	alice.Stop()
	bob.Stop()
	server.expireAll(t) // so that his request is not read again
	putBack()
	bob.Open()
	bob.Deliver(alice.ID, "still there?")
	alice.AwaitContact(bob.ID)
	showsInTheEnd(t, bob.ID, "still there?", bob, alice)
}

func TestARestoredMailboxIsFilledAgain(t *testing.T) {
	_, his, alice, bob := apart(t)
	restore := backUpHome(t, his)
	bob.Stop()
	alice.Deliver(bob.ID, "the first ever")
	restore()
	bob.Open()
	showsInTheEnd(t, alice.ID, "the first ever", alice, bob)
}
