//go:build linux

package notify

import (
	"bufio"
	"os/exec"
	"strings"
	"testing"

	"github.com/godbus/dbus/v5"

	"github.com/godwit-im/godwit/internal/env"
)

const attack = "4;<b>\x1b\\\x1b[2J\a\u009c"

func TestEscapeCannotBeLeft(t *testing.T) {
	for term, want := range map[string]string{"xterm-kitty": "\x1b]99;;Godwit: ", "foot": "\x1b]777;notify;Godwit;", "xterm": "\x1b]9;Godwit: "} {
		if got := Escape(env.Env{"TERM=" + term}, attack); got != want+"4;<b>�\\�[2J��\x1b\\" {
			t.Errorf("%s: %q", term, got)
		}
	}
}

type server chan string

func (s server) Notify(_ string, _ uint32, _, _, body string, _ []string, _ map[string]dbus.Variant, _ int32) (uint32, *dbus.Error) {
	s <- body
	return 1, nil
}

func TestDesktopOnAPrivateBus(t *testing.T) {
	daemon := exec.CommandContext(t.Context(), "dbus-daemon", "--session", "--print-address", "--address=unix:dir="+t.TempDir())
	out, err := daemon.StdoutPipe()
	if err != nil || daemon.Start() != nil {
		t.Skip("needs dbus-daemon")
	}
	t.Cleanup(func() { _ = daemon.Wait() })
	address, _ := bufio.NewReader(out).ReadString('\n')
	address = strings.TrimSpace(address)
	bus, err := dbus.Connect(address)
	if err != nil {
		t.Fatal(err)
	}
	defer bus.Close()
	bodies := make(server, 1)
	if err := bus.Export(bodies, "/org/freedesktop/Notifications", "org.freedesktop.Notifications"); err != nil {
		t.Fatal(err)
	}
	if _, err := bus.RequestName("org.freedesktop.Notifications", 0); err != nil {
		t.Fatal(err)
	}
	if err := Desktop(t.Context(), env.Env{"DBUS_SESSION_BUS_ADDRESS=" + address}, attack); err != nil {
		t.Fatal(err)
	}
	if got := <-bodies; got != "4;&lt;b&gt;�\\�[2J��" {
		t.Errorf("the desktop got %q", got)
	}
}
