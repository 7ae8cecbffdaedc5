// Package desktoptest is a desktop on a private bus.
package desktoptest

import (
	"bufio"
	"os/exec"
	"strings"
	"testing"

	"github.com/godbus/dbus/v5"
)

type server chan string

func (s server) Notify(_ string, _ uint32, _, _, body string, _ []string, _ map[string]dbus.Variant, _ int32) (uint32, *dbus.Error) {
	s <- body
	return 1, nil
}

// Start returns the environment variable that leads to a new desktop, and the notifications that it gets.
func Start(t testing.TB) (variable string, shown <-chan string) {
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
	t.Cleanup(func() { _ = bus.Close() })
	bodies := make(server, 100)
	if err := bus.Export(bodies, "/org/freedesktop/Notifications", "org.freedesktop.Notifications"); err != nil {
		t.Fatal(err)
	}
	if _, err := bus.RequestName("org.freedesktop.Notifications", 0); err != nil {
		t.Fatal(err)
	}
	return "DBUS_SESSION_BUS_ADDRESS=" + address, bodies
}
