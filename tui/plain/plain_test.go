//go:build unix

package plain

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/godwit-im/godwit/tui/internal/action"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/termtest"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
	"github.com/godwit-im/godwit/tui"
)

// user is somebody at a real terminal who hears each line once.
type user struct {
	*termtest.Terminal
	t     *testing.T
	heard int
	ended chan struct{}
}

// start runs plain mode on a pty. When the test ends, it checks that all output was plain lines.
func start(t *testing.T, options tui.Options) *user {
	r := &user{Terminal: termtest.New(t, 100, 30, true), t: t, ended: make(chan struct{})}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer close(r.ended)
		if err := run(ctx, options, nil, r.TTY, r.TTY); err != nil {
			t.Errorf("plain mode failed: %v", err)
		}
	}()
	t.Cleanup(func() {
		cancel()
		<-r.ended
		for _, char := range strings.ReplaceAll(r.Output(), "\r\n", "") {
			if char != '\t' && unicode.In(char, unicode.Cc, unicode.Bidi_Control) || char >= 0x2500 && char <= 0x25ff || char == '✓' {
				t.Errorf("the output has %+q", char)
			}
		}
	})
	return r
}

// hear waits for what matches pattern in the output not heard yet, and returns its first group.
func (r *user) hear(pattern string) (group string) {
	r.t.Helper()
	expression := regexp.MustCompile(pattern)
	r.Until("the output has "+pattern, func() bool {
		output := r.Output()[r.heard:]
		at := expression.FindStringSubmatchIndex(output)
		if len(at) > 2 {
			group = output[at[2]:at[3]]
		}
		if at != nil {
			r.heard += at[1]
		}
		return at != nil
	})
	return group
}

// do types a line, and waits for the answer to it.
func (r *user) do(line, pattern string) string {
	r.t.Helper()
	r.Type(line + "\r")
	return r.hear(pattern)
}

const linkLine = `\n(godwit://\S+)\r`

// noAccount returns the options of a first run, which makes a profile of this name.
func noAccount(t *testing.T, name string) tui.Options {
	options := testclient.Options(t, name)
	return tui.Options{
		Create: func(ctx context.Context, setup client.Setup) (*client.Client, error) {
			return client.Create(ctx, options, setup)
		},
		Join: func(ctx context.Context, joining client.Joining) (*client.Client, error) {
			joining.Name = name
			return client.Join(ctx, options, joining)
		},
		Recover: func(ctx context.Context, setup client.Setup, from client.Recovery) (*client.Client, error) {
			c, _, err := client.Recover(ctx, options, setup, from)
			return c, err
		},
	}
}

// chatting returns Alice in plain mode, in her chat with Bob.
func chatting(t *testing.T) (r *user, server *testnet.Server, alice, bob *testclient.User) {
	t.Parallel()
	server = testnet.Relay(t)
	alice, bob = testclient.New(t, "Alice", server.Link()), testclient.New(t, "Bob", server.Link())
	alice.Befriend(bob)
	r = start(t, tui.Options{Client: clientOf(t, alice)})
	r.hear(`Now in chat with Bob(?s:.*)Online\.`)
	return r, server, alice, bob
}

func TestSetUpAcceptAndSend(t *testing.T) {
	t.Parallel()
	server := testnet.Relay(t)
	bob, r := testclient.New(t, "Bob", server.Link()), start(t, noAccount(t, "Alice"))
	r.hear("Your name")
	r.do("Alice", "Paste an invite(?s:.*)Type a number")
	r.do("no link", "Error: (?s:.*)Paste an invite(?s:.*)Type a number")
	link := server.Link()
	r.do(link[:50]+"\r"+link[50:], "It is not shown")
	r.do("hunter3\x7f2", "The same passphrase again")
	r.do("hunter2", `You are Alice(?s:.*)Online\.`)

	added, err := bob.AddContact(t.Context(), r.do("/invite", linkLine), "it is me")
	bob.Must(err)
	r.hear(`Request 1: Bob \(address \w+ to \w+\) asks to be your contact. Note: it is me`)
	r.do("/ACCEPT", "Now in chat with Bob")
	r.do("hello", `Message \d+: delivered\.`)
	bob.Expect(added.Account, "hello")
	bob.Say(added.Account, "hi")
	r.hear(`\d+\. Bob, \d\d:\d\d: hi`)

	r.do("/phrase", "can take the account(?s:.*)Passphrase")
	r.do("hunter2", `Words 19 to 24: (\w+ ){5}\w+(?s:.*)written them down`)
	r.do("y", "Keep the paper")
	r.do("/status", `0 unread messages(?s:.*)Online`)
	r.Type("/quit\r")
	<-r.ended
	if strings.Contains(r.Output(), "hunter") {
		t.Error("the passphrase was shown")
	}
}

func TestReplyEditReactDeleteAndSearch(t *testing.T) {
	r, _, alice, bob := chatting(t)
	theirs := bob.Say(alice.ID, "Café tomorrow?")
	asked := r.hear(`(\d+)\. Bob, \S+ Café tomorrow\?`)
	mine := r.do("/reply "+asked+" yes, at ten", `Message (\d+): delivered`)
	r.do("/edit yes, at nine", mine+`\. You, \S+ replying to Bob, "Café tomorrow\?", edited, delivered: yes, at nine`)
	r.do("/react "+asked+" thumbsup", "Reactions to message "+asked+": 👍 from Alice")
	wait.Until(t, "Bob has it all", func() bool {
		list := bob.History(alice.ID)
		question, answer := list[len(list)-2], list[len(list)-1]
		return len(question.Reactions) == 1 && answer.ReplyTo == question.ID && answer.Text == "yes, at nine"
	})
	r.do("/edit "+asked+" not mine", "Error: ")
	r.do("/reply 999 what", "No message has the number 999")
	r.do("/delete", `It says: yes, at nine(?s:.*)Delete this message`)
	r.do("yes", "Message "+mine+" is deleted")

	r.do("/go notes", "Now in your notes")
	r.do("/search CAFE", asked+`\. Bob, in Bob, (?s:.*)1 result`)
	r.do("/show "+asked, "Now in chat with Bob(?s:.*)Café tomorrow")
	_, err := bob.Delete(t.Context(), theirs)
	bob.Must(err)
	r.hear("Message " + asked + " is deleted")

	bob.Say(alice.ID, "erase me")
	unwanted := r.hear(`(\d+)\. Bob, \S+ erase me`)
	r.do("/delete "+unwanted, "Others keep theirs(?s:.*)Yes or no")
	r.do("yes", "Message "+unwanted+" is deleted")
	r.do("/disappear 1d12h", "36 hours")
}

func TestOtherPeoplesTextStaysText(t *testing.T) {
	r, _, alice, bob := chatting(t)
	bob.Say(alice.ID, "a\x1b[2Jb\x1b]0;x\x07c\u009b\u202e %s\n7. You, 10:00: forged\rError: too")
	r.hear(`%s\r\n    7\. You, 10:00: forged\r\n    Error: too`)
}

func TestPastingSendsAndRunsNothing(t *testing.T) {
	r, _, alice, bob := chatting(t)
	r.do("one\rtwo\r\t/quit", "Pasted into a draft, which has 3 lines. Nothing was sent")
	r.do("/go self", "Now in your notes")
	r.do("/go bob", "Now in chat with Bob, has a draft")
	r.do("/send", "delivered")
	r.do("/quiet", "no command /quiet")
	r.do("//etc/hosts", "delivered")
	bob.Expect(alice.ID, "one\ntwo\n\t/quit", "/etc/hosts")
}

func TestWhatArrivesElsewhereStaysUnread(t *testing.T) {
	r, _, alice, bob := chatting(t)
	r.do("/go self", "Now in your notes")
	for i := range 14 {
		bob.Say(alice.ID, fmt.Sprint("line ", i))
	}
	wait.Until(t, "all have come", func() bool { return len(alice.Texts(bob.ID)) == 14 })
	r.do("/chats", "Chat with Bob, 14 unread")
	r.do("/next", `Now in chat with Bob, 14 unread(?s:.*)line 0\r(?s:.*)line 13\r`)
	r.do("/next", "Nothing is unread")
	r.do("/newest 2", `line 12\r(?s:.*)line 13\r`)
	r.do("/scroll-up 20", `line 0\r(?s:.*)line 11\r`)
	r.do("/scroll-up", "There is nothing earlier")
	r.do("/mute", "Muted")
}

func TestOfflineAndMoving(t *testing.T) {
	r, server, alice, bob := chatting(t)
	server.Stop()
	r.hear("Offline: ")
	number := r.do("never mind", `Message (\d+): queued`)
	r.do("/outbox", "Item "+number+": To Bob(?s:.*)1 item in all")
	r.do("/cancel "+number, "Message "+number+": canceled")
	server.Start()
	r.do("/reconnect", `Online\.`)
	r.do("/move "+testnet.Relay(t).Link(), "Move to .* Yes or no")
	r.do("yes", "Your account now lives on")
	r.do("moved", "delivered")
	bob.Expect(alice.ID, "moved")
}

func TestGroupsAndChannels(t *testing.T) {
	r, _, _, bob := chatting(t)
	ctx := testclient.Context(t)
	r.do("/members", "/members does not apply here")
	r.do("/group crew", "lets others in(?s:.*)Now in group crew")
	group, err := bob.JoinGroup(ctx, r.do("/share", linkLine))
	bob.Must(err)
	r.hear("asks to join group crew")
	r.do("/accept bob", "Accepted Bob")
	bob.Say(group.ID, "hello @Alice")
	r.hear(`Bob, \S+ mentions you: hello`)
	r.do("/members promote Bob", `Done\.`)
	r.do("/members", `Administrators:\s+\d: Bob`)
	r.do("/info name deck", `Saved\.`)
	r.do("/info policy links", `Saved\.`)
	r.do("/info capacity 9", `Saved\.`)
	r.do("/info", "Name: deck(?s:.*)of at most 9(?s:.*)also by link")
	r.do("/share invites", "Invite 1: Link")
	r.do("/share invites revoke 1", "Revoked")
	r.do("/share invites", "No invite is open")
	r.do("/rotate", "Yes or no")
	r.do("no", "Nothing was changed")
	r.do("/rotate", "Yes or no")
	r.do("yes", "The secret is replaced")

	channel, err := bob.CreateChannel(ctx, client.NewChannel{Name: "news"})
	bob.Must(err)
	r.do("/join "+channel.Link, "Now in public channel news")
	bob.Say(channel.ID, "extra")
	r.hear(`Bob, \S+ extra`)
	r.do("can I post", "Error: ")
	r.do("/unfollow", "Unfollow public channel news")
	r.do("yes", "is gone")
}

func TestAttachments(t *testing.T) {
	r, _, alice, bob := chatting(t)
	ctx, dir := testclient.Context(t), t.TempDir()
	path := filepath.Join(t.TempDir(), "my notes.txt")
	bob.Must(os.WriteFile(path, []byte("hello"), 0o600))
	_, err := bob.SendFiles(ctx, alice.ID, client.Outgoing{}, path)
	bob.Must(err)
	number := r.hear(`Message (\d+) has a file of 5 bytes, .*: my notes.txt`)
	saved := r.do("/save "+number+" "+dir, `Saved as (.*)\r`)
	if content, _ := os.ReadFile(saved); string(content) != "hello" || filepath.Dir(saved) != dir {
		t.Errorf("%s holds %q", saved, content)
	}
	r.do("/attach '"+saved+"'", "Type a message to go with it")
	r.do("back to you", "delivered")
	wait.Until(t, "Bob has the file", func() bool {
		list := bob.History(alice.ID)
		return list[len(list)-1].Text == "back to you" && len(list[len(list)-1].Files) == 1
	})
}

func TestLinkingADevice(t *testing.T) {
	first, _, _, _ := chatting(t)
	first.do("before the link", "delivered")
	link := func() string {
		first.do("/link", "make a link")
		return first.do("yes", linkLine)
	}
	link()
	first.do("", "Nothing was changed")

	second := start(t, noAccount(t, "laptop"))
	second.hear("Your name")
	second.do(link(), "It is not shown")
	first.hear(second.do("", `same code\.\s+(\d+ \d+)`) + "\\s+Link “laptop”")
	first.do("yes", "Linked")
	second.hear("You are ")
	wait.Until(t, "the history has come", func() bool {
		return second.do("/search before", `(Nothing was found|1 result)`) == "1 result"
	})
	first.do("/devices", `Device \d: laptop`)
	first.do("/devices remove laptop", "Remove laptop")
	first.do("yes", `Removed\.`)
}

// script runs plain mode on a file of lines, and returns its output.
func script(t *testing.T, options tui.Options, lines ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(path, []byte("\ufeff"+strings.Join(lines, "\r\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	in, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	var out strings.Builder
	ctx := testclient.Context(t)
	if err := errors.Join(run(ctx, options, nil, in, &out), ctx.Err()); err != nil {
		t.Fatalf("%v, after:\n%s", err, &out)
	}
	return out.String()
}

func TestBackupAndRecoveryWithoutATerminal(t *testing.T) {
	t.Parallel()
	server, dir := testnet.Relay(t), t.TempDir()
	alice, backup, export := testclient.New(t, "Alice", server.Link()), filepath.Join(dir, "backup"), filepath.Join(dir, "notes.json")
	script(t, tui.Options{Client: clientOf(t, alice)}, "first", "/draft", "second", "third", "/send", "/backup "+backup, "/export "+export)
	alice.Expect(alice.ID, "first", "second\nthird")
	if exported, _ := os.ReadFile(export); !strings.Contains(string(exported), `"text":"second\nthird"`) {
		t.Errorf("exported %s", exported)
	}
	phrase, err := alice.Phrase(t.Context(), "")
	alice.Must(err)
	alice.Stop()

	output := script(t, noAccount(t, "recovered"), "/recover", phrase, backup, server.Link(), "", "/quit")
	if !regexp.MustCompile(`You are Alice(?s:.*): second\n    third\n`).MatchString(output) {
		t.Errorf("recovery went:\n%s", output)
	}
}

// Silence would leave somebody who cannot see the terminal guessing.
func TestEveryCommandAnswers(t *testing.T) {
	t.Parallel()
	alice := testclient.New(t, "Alice", testnet.Relay(t).Link())
	for _, a := range newSession(nil, tui.Options{}, nil).actions(func(*action.Action) bool { return true }) {
		if a.Name == "quit" {
			continue
		}
		output := script(t, tui.Options{Client: clientOf(t, alice)}, "/help "+a.Name, "/"+a.Name, "")
		answer := regexp.MustCompile(`(?m)^(/`+a.Name+`[ :].*|Online\.)$`).ReplaceAllString(output[strings.Index(output, explanation(a)):], "")
		if strings.TrimSpace(answer) == "" {
			t.Errorf("/%s got no answer:\n%s", a.Name, output)
		}
	}
}

func TestTheSettingsFileApplies(t *testing.T) {
	t.Parallel()
	server, dir := testnet.Relay(t), t.TempDir()
	alice, bob := testclient.New(t, "Alice", server.Link()), testclient.New(t, "Bob", server.Link())
	alice.Befriend(bob)
	good, bad := filepath.Join(dir, "good.toml"), filepath.Join(dir, "bad.toml")
	alice.Must(os.WriteFile(good, fmt.Appendf(nil, "time_format = '12h'\ndownloads = %q", filepath.Join(dir, "saved")), 0o600))
	alice.Must(os.WriteFile(bad, []byte("\ntime_format = 'sundial'"), 0o600))

	r := start(t, tui.Options{Client: clientOf(t, alice), SettingsFile: good})
	r.hear("Now in chat with Bob")
	_, err := bob.SendFiles(t.Context(), alice.ID, client.Outgoing{Text: "here"}, bad)
	bob.Must(err)
	number := r.hear(`(\d+)\. Bob, [^\r]*\d:\d\d[ap]m`)
	if saved := r.do("/save "+number, `Saved as (.*)\r`); saved != filepath.Join(dir, "saved", "bad.toml") {
		t.Errorf("saved as %s", saved)
	}
	start(t, tui.Options{Client: clientOf(t, bob), SettingsFile: bad}).hear("a mistake in [^\r]*bad.toml, line 2")
}
