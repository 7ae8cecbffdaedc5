//go:build unix

package admin

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/termtest"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

type operator struct {
	*termtest.Terminal
	ended chan error
}

func sit(t *testing.T, dir string) operator {
	o := operator{termtest.New(t, 80, 24, false), make(chan error, 1)}
	go func() {
		o.ended <- run(t.Context(), dir, []string{"TERM=xterm-256color"}, o.TTY, o.TTY)
		close(o.ended)
	}()
	t.Cleanup(func() {
		if err := <-o.ended; err != nil && !errors.Is(err, context.Canceled) {
			t.Errorf("the menu ended with: %v", err)
		}
	})
	o.See("Registration links")
	return o
}

// press types keys and waits for what they bring up.
func (o operator) press(keys string, then ...string) {
	o.Type(keys)
	o.See(then...)
}

// next goes back to the menu and opens the entry below.
func (o operator) next(entry string, then ...string) {
	o.press("\x1b", "Address")
	o.press("\x1b[B", "▌ "+entry)
	o.press("\r", then...)
}

func paste(text string) string { return "\x1b[200~" + text + "\x1b[201~" }

func TestEveryEntryOfTheMenu(t *testing.T) {
	r, far, ctx := testnet.Relay(t), testnet.Relay(t), t.Context()
	o := sit(t, r.Dir())
	o.press("\r", "No accounts.")
	alice, bob := testclient.New(t, "Alice\x1b]0;owned\a", r.Link()), testclient.New(t, "Bob", far.Link())
	o.See("Alice", "1 device")
	o.press("s", "out, and keep it")
	o.press("y", "suspended")
	o.press("r", "Let N")
	o.press("y", "1 device")
	if o.Title() != "Godwit relay" {
		t.Errorf("a name set the title to %q", o.Title())
	}
	alice.Stop()
	alice.Open()
	alice.Befriend(bob)
	alice.Deliver(bob.ID, "hello")

	o.next("Peers", string(far.ID()))
	o.press("d", "Deny this relay?")
	o.press("y", "denied")
	o.press("l", "Lift the rule on")
	o.press("y", "  connected")

	o.next("Waiting deliveries", "Nothing waits")
	far.Stop()
	alice.Say(bob.ID, "later")
	o.See("1 conversation waiting")
	far.Start()
	o.See("Nothing waits")

	o.next("Registration links", "Main link")
	o.press("n", "New link")
	o.press(paste("Grandma"), "Grandma")
	o.Type("\t\t")
	o.press("\r", "godwit://relay/")
	o.press("\x1b", "0 of 1 used")
	links, err := relay.ListLinks(ctx, r.Dir())
	alice.Must(err)
	grandma := testclient.New(t, "Grandma", links[1].Link)
	o.See("ended, 1 of 1 used")
	o.press("\x1b[B", "▌ Grandma")
	o.press("l", "Limit Grandma")
	o.press("0", "10")
	o.Type("\t")
	o.press("\r", "1 of 10 used")
	o.press("r", "Revoke this link?")
	o.press("y", "Revoked.")
	o.Gone("Grandma")
	_, err = grandma.Invite(ctx, client.InviteOptions{Admit: true})
	alice.Must(err)
	o.See("Invite by Grandma")
	o.press("\x1b[B", "▌ Invite by Grandma")
	o.press("r", "Revoke this invite")
	o.Type("y")
	o.Gone("Revoke this invite")
	o.See("Main link")
	o.Gone("Grandma")

	o.next("Channel reports", "No reports.")
	news, err := alice.CreateChannel(ctx, client.NewChannel{Name: "news"})
	alice.Must(err)
	alice.Deliver(news.ID, "Buy now")
	_, err = grandma.FollowChannel(ctx, news.Link)
	alice.Must(err)
	grandma.Expect(news.ID, "Buy now")
	posts := grandma.History(news.ID)
	alice.Must(grandma.ReportPost(ctx, posts[len(posts)-1].ID, "It is spam"))
	o.See("It is spam")
	o.press("\r", "Buy now")
	o.press("d", "No reports.")

	o.next("Groups and channels", "channel  news", "open, ", "Alice")
	club, err := alice.CreateGroup(ctx, client.NewGroup{Name: "club"})
	alice.Must(err)
	o.See("group    club", "open, 1 member")

	o.next("Back up", "private keys")
	backup := filepath.Join(t.TempDir(), "b")
	o.press("\x15"+paste(filepath.Join(backup, "no", "folder")), "folder")
	o.press("\r", "directory")
	o.Type("\x15" + paste(backup))
	o.Gone("folder")
	o.press("\r", "Backed up")
	if info, err := os.Stat(backup); err != nil || info.Mode().Perm() != 0o600 || info.Size() == 0 {
		t.Errorf("the backup: %v, %v", info, err)
	}

	o.press("\x1b[B", "▌ Retire")
	o.press("\r", "Must move")
	o.Type(paste(far.Link()))
	o.press("\r", "Ask 2 accounts, 1 group and 1 channel")
	o.press("y", "still here")
	err = grandma.Move(ctx, far.Link())
	alice.Must(err)
	o.See("1 account, 1 group and 1 channel", "moved")
	alice.Must(alice.Move(ctx, far.Link()))
	alice.Must(alice.WaitMove(ctx))
	_, err = alice.MoveGroup(ctx, club.ID, client.HostMove{})
	alice.Must(err)
	o.See("0 accounts, 0 groups and 1 channel", "Keep the relay running")
	alice.Must(alice.CloseChannel(ctx, news.ID))
	o.See("safe to switch off")

	r.Stop()
	o.press("\x1b", "not running")
	o.Type("\x1b")
	alice.Must(<-o.ended)
	o.Gone("Registration")
}

func TestNeedsARelaysFolder(t *testing.T) {
	if err := Run(t.Context(), t.TempDir()); !errors.Is(err, relay.ErrNoRelay) {
		t.Errorf("got %v", err)
	}
}
