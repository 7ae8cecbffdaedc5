//go:build linux

package e2e

import (
	"bytes"
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/internal/testkit/lab"
	"github.com/godwit-im/godwit/internal/testkit/wait"
)

// town is a world in which each person has a computer in the lab, named after them.
type town struct {
	*world
	*lab.Lab
	hosts map[string]*lab.Host
}

func newTown(t *testing.T) *town {
	t.Helper()
	w := newWorld(t)
	return townOn(w, lab.New(t))
}

// part is a town for a subtest, on the same internet.
func (w *town) part(t *testing.T) *town {
	t.Helper()
	return townOn(newWorld(t), w.For(t))
}

func townOn(w *world, l *lab.Lab) *town {
	town := &town{w, l, map[string]*lab.Host{}}
	w.elsewhere = func(person string, args ...string) *exec.Cmd {
		h := town.hosts[person]
		cmd := h.Command(w.binary, args...)
		cmd.Env = append(slices.Clone(cmd.Env), "GODWIT_HOME="+filepath.Join(h.Dir, "godwit"), "TERM=xterm-256color", "LANG=C.UTF-8")
		return cmd
	}
	return town
}

// house gives people computers on one LAN.
func (w *town) house(home *lab.Home, people ...string) *lab.Home {
	for _, person := range people {
		w.hosts[person] = home.Computer(strings.ToLower(person))
	}
	return home
}

// server starts a relay on a public host of that name, which is reached at port 443 alone.
func (w *town) server(name string, flags ...string) *relay {
	w.t.Helper()
	if w.hosts[name] == nil {
		w.hosts[name] = w.Server(name)
		w.hosts[name].OpenOnly(443)
	}
	return w.serveAs(name, name, append([]string{"--listen", "0.0.0.0:443"}, flags...)...)
}

// try returns a command's exit code, and all that it has printed.
func (w *town) try(person string, args ...string) (int, string) {
	w.t.Helper()
	cmd := w.command(person, args...)
	output, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		w.check(err)
	}
	return cmd.ProcessState.ExitCode(), string(output)
}

func (w *town) expect(code int, text, person string, args ...string) {
	w.t.Helper()
	if got, output := w.try(person, args...); got != code || !strings.Contains(output, text) {
		w.t.Errorf("godwit %s: want exit %d and %q, got %d:\n%s", strings.Join(args, " "), code, text, got, output)
	}
}

type reachRecord struct {
	Chosen    string   `json:"chosen"`
	Reach     string   `json:"reach"`
	Addresses []string `json:"addresses"`
}

func (w *town) reach(person string, args ...string) (r reachRecord) {
	w.t.Helper()
	w.check(json.Unmarshal([]byte(w.run(person, append([]string{"reach", "--json"}, args...)...)), &r))
	return r
}

// stay keeps people's Godwit running.
func (w *town) stay(people ...string) {
	w.t.Helper()
	for _, person := range people {
		w.start(w.command(person, "watch"))
	}
}

// meet has guest take host's invite, while both are running.
func (w *town) meet(host, guest string) {
	w.t.Helper()
	w.run(guest, "contact", "add", w.run(host, "invite"), "--wait", "delivered", "--timeout", "4m")
	wait.Until(w.t, host+" accept "+guest, func() bool {
		code, _ := w.try(host, "contact", "accept", guest, "--wait", "delivered")
		return code == 0
	})
	w.tell(guest, host, "hello from "+guest)
	w.tell(host, guest, "hello from "+host)
}

// tell sends a message to someone whose Godwit is running.
func (w *town) tell(from, to, text string) {
	w.t.Helper()
	w.run(from, "send", to, text, "--wait", "delivered", "--timeout", "4m")
	w.await(to, from, text)
}

func (w *town) await(person, chat, text string) {
	w.t.Helper()
	wait.Until(w.t, person+" get "+text, func() bool {
		_, output := w.try(person, "read", chat)
		return strings.Contains(output, text)
	})
}

// gather has people join a new group of its owner's, by a link.
func (w *town) gather(group, owner string, members ...string) {
	w.t.Helper()
	w.run(owner, "group", "create", group)
	link := w.run(owner, "group", "invite", group)
	for _, member := range members {
		w.run(member, "group", "join", link, "--timeout", "4m")
		wait.Until(w.t, owner+" admit "+member, func() bool {
			code, _ := w.try(owner, "group", "approve", group, member)
			return code == 0
		})
		w.run(member, "send", group, member+" is in", "--wait", "delivered", "--timeout", "4m")
		w.await(owner, group, member+" is in")
	}
}

// newFile puts a file of random bytes on a person's computer.
func (w *town) newFile(person, name string, size int) (path string, content []byte) {
	w.t.Helper()
	path, content = filepath.Join(w.hosts[person].Dir, name), make([]byte, size)
	_, _ = rand.Read(content)
	w.check(os.WriteFile(path, content, 0o600))
	return path, content
}

// expectFile saves the newest file in a chat.
func (w *town) expectFile(person, chat, name string, content []byte) {
	w.t.Helper()
	w.await(person, chat, name)
	var id string
	for line := range strings.Lines(w.run(person, "read", chat, "--json")) {
		var message struct {
			ID string `json:"id"`
		}
		if w.check(json.Unmarshal([]byte(line), &message)); strings.Contains(line, name) {
			id = message.ID
		}
	}
	folder := w.t.TempDir()
	w.run(person, "save", id, folder, "--timeout", "4m")
	if got, err := os.ReadFile(filepath.Join(folder, name)); err != nil || !bytes.Equal(got, content) {
		w.t.Errorf("%s has %d bytes of %s, of %d: %v", person, len(got), name, len(content), err)
	}
}

// The answers to the welcome's question, by how far down the list they are.
const (
	onThisNetwork = 2 + iota
	anywhere
	throughTor
)

// newcomer answers the welcome of someone who has no link.
func (w *town) newcomer(name string, answer int) *screen {
	w.t.Helper()
	s := w.open(name)
	s.See("Your name")
	s.answer(name, "Who do you want to talk to?")
	for range answer {
		s.press(down)
	}
	s.press(enter, "Passphrase")
	s.press(enter, "Notes to self")
	return s
}

var deviceLink = regexp.MustCompile(`(?s)godwit://device/[a-z0-9\s]+?\n\s*\n`)

// talkOnScreens is all that two newcomers do with one link: Ann invites, Ben takes it, and they
// exchange messages, files and a group. Then Ann links Laptop.
func (w *town) talkOnScreens(answer int, caution string) {
	w.t.Helper()
	ann := w.newcomer("Ann", answer)
	w.reach("Ann", "--timeout", "5m")
	ann.answer("/invite", caution)
	link := ann.copyLink()
	ann.Resize(80, 40)
	ann.press("q", "▄")
	if strings.Contains(ann.Text(), "needs a window") {
		w.t.Errorf("the QR code does not fit:\n%s", ann.Text())
	}
	ann.Resize(120, 40)
	ann.press(esc, "Send this link")
	ann.press(esc, "Notes to self")

	ben := w.open("Ben", link)
	ben.See("Your name")
	ben.answer("Ben", "while Godwit is running")
	ann.See("Ben wants")
	ann.press(ctrlR, "accept")
	ann.press("a")
	ann.Gone("Ben wants")
	ann.answer("hello Ben")
	ann.seeState("hello Ben", "✓✓")
	ben.See("hello Ben")
	ben.answer("hello Ann")
	ann.See("hello Ann")

	for _, send := range []struct {
		screen   *screen
		from, to string
	}{{ann, "Ann", "Ben"}, {ben, "Ben", "Ann"}} {
		_, content := w.newFile(send.from, send.from+".bin", 700_000)
		send.screen.answer("/attach " + send.from + ".bin")
		send.screen.Gone("/attach")
		send.screen.press(enter)
		w.expectFile(send.to, send.from, send.from+".bin", content)
	}

	ann.answer("/group crew", "New private group")
	ann.press(tab)
	ann.press(tab)
	ann.press(enter, "1 member")
	ann.answer("/invite", "A link to this group")
	ann.press(enter)
	link = ann.copyLink()
	ann.press(esc, "1 member")
	ben.answer("/join", "Join a group")
	ben.paste(link)
	ben.press(enter, "pending")
	ann.See("Ben asks to join")
	ann.press(ctrlR, "accept")
	ann.press("a", "2 members")
	ben.See("2 members")
	ben.answer("glad to be here")
	ann.See("glad to be here")

	ann.answer("/link", "Link a new device")
	ann.press(enter, "Waiting for the new device")
	laptop := w.open("Laptop", strings.TrimSpace(deviceLink.FindString(ann.Text())))
	laptop.See("Passphrase")
	laptop.press(enter, "Approve on your first device")
	ann.See("the codes match")
	ann.press("y")
	laptop.See("crew", "Ben")
	w.await("Laptop", "Ben", "hello Ann")
	w.run("Laptop", "send", "Ben", "from the laptop", "--wait", "delivered", "--timeout", "4m")
	w.await("Ben", "Ann", "from the laptop")
}
