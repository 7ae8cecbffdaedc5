//go:build unix

package tui

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet"
)

func newcomer(t *testing.T, link string) *user {
	u := &user{t: t, dir: t.TempDir()}
	u.welcome(link)
	return u
}

func TestWelcomePhraseAndRecovery(t *testing.T) {
	t.Parallel()
	u := newcomer(t, "")
	u.do("\r", "Type a name first")
	u.do("Zoë\r", "Someone whose link I have")
	u.do(down+"\r", "Passphrase")
	u.do("sesame\r", "again")
	u.do("sesam\r", "The two differ")
	u.do("sesame\r", "Welcome, Zoë.", "invite someone", "Recovery phrase unsaved", "online")
	u.do("/settings\r", "under your passphrase")
	account := regexp.MustCompile(`neo:\S+`).FindString(u.Text())
	u.do("p", "show the words")
	u.do("wrong\r", "not the profile's passphrase")
	u.do("sesame\r", "I have written them down")
	words := make([]string, 24)
	for i := range words {
		words[i] = regexp.MustCompile(`\b` + strconv.Itoa(i+1) + ` ([a-z]+)`).FindStringSubmatch(u.Text())[1]
	}
	u.do("y", "Written down")
	u.Gone("Recovery phrase unsaved")
	if strings.Contains(u.Output(), "sesame") {
		t.Error("the passphrase was shown")
	}
	u.back("Settings")

	file := filepath.Join(t.TempDir(), "invite")
	u.do("/invite\r", "this computer only")
	link := strings.Join(strings.Fields(u.link()), "")
	u.do("s"+ctrlU+paste(file)+"\r", "Saved as")
	if saved := string(must(os.ReadFile(file))); saved != link+"\n" {
		t.Errorf("the file holds %q, and the screen %q", saved, link)
	}
	u.quit()

	u = newcomer(t, "")
	u.do(ctrlR, "Recovery phrase")
	u.do(paste(strings.ToUpper(strings.Join(words[:23], "\r\n")))+"\r", "Enter continue")
	u.do("\r", "23")
	u.do(" "+words[23]+"\r", "Enter continue")
	u.do("\r", "Someone whose link I have")
	u.do(down+"\r", "Passphrase")
	u.do("\r", "online")
	u.do("/settings\r", account)
}

func TestWelcomeWithAnInviteNeedsOnlyAName(t *testing.T) {
	_, alice, _ := friends(t)
	alice.sit().do("/invite\r", "let a newcomer use my relay")
	alice.do("n", "open an account on your relay")
	bob := newcomer(t, alice.link())
	bob.do("Bob\r", "Message Alice")
	alice.See("Bob wants to be your contact")
	alice.do(ctrlR+"a", "Message Bob")
	bob.do("hello\r", "✓✓")
	alice.See("│ hello")
}

func TestWelcomeSurvivesABadLinkAndADeadRelay(t *testing.T) {
	t.Parallel()
	home := testnet.Relay(t)
	home.Stop()
	u := newcomer(t, "")
	u.do("Alice\r", "Someone whose link I have")
	u.do("\r", "godwit://…")
	link := home.Link()
	u.do(paste(link[:60])+"\r", "cut off or mistyped")
	u.do(paste("\r\n> "+link[60:])+"\r", "Passphrase")
	u.do("\r", "No relay is running")
	home.Start()
	u.do("\r", "online")
}

func TestMoveToAKnownRelayAndOnRetirement(t *testing.T) {
	t.Parallel()
	old, next := testnet.Relay(t), testnet.Relay(t)
	alice := newUser(t, "Alice", old).sit()
	home := func() client.Relay { return must(alice.c.Account(t.Context())).Home }
	alice.do("/move "+paste(old.Link())+"\r", "lives there already")
	alice.back("Move to another relay")

	alice.check(relay.Retire(t.Context(), old.Dir(), next.Link()))
	alice.See("Your relay is closing")
	alice.do(ctrlG, "Moved to", "Your account now lives on")
	alice.back("Moved to")
	alice.Gone("Your relay is closing")
	if home().ID != string(next.ID()) {
		t.Fatalf("the account lives on %v", home())
	}

	alice.do("/move\r", "The relay on this computer")
	alice.pick("The relay on this computer")
	alice.do("\r", "there and back", "stay on their hosts", "only while Godwit is running")
	if alice.do("\r", "Moved to the relay on this computer"); !home().Embedded {
		t.Errorf("the account lives on %v", home())
	}
}

func TestChecklistResumesAfterARestart(t *testing.T) {
	t.Parallel()
	old, next := testnet.Relay(t), testnet.Relay(t)
	alice := newUser(t, "Alice", old)
	alice.check(alice.c.Close())
	stuck := alice.options()
	stuck.Hooks.Step = func(string) error { return errors.New("held up") }
	alice.c = must(client.Open(t.Context(), stuck))
	alice.sit().do("/move "+paste(next.Link())+"\r", "there and back")
	alice.do("\r", "Moving to", "eld up", "give it up")

	alice.quit()
	alice.check(alice.c.Close())
	release := make(chan struct{})
	stuck.Hooks.Step = func(string) error {
		select {
		case <-release:
		case <-t.Context().Done():
		}
		return nil
	}
	alice.c = must(client.Open(t.Context(), stuck))
	alice.sit().See("Moving to", "moving, step 1")
	close(release)
	alice.See("Moved to")
}
