//go:build linux

package notify

import (
	"testing"

	"github.com/godwit-im/godwit/internal/env"
	"github.com/godwit-im/godwit/internal/testkit/desktoptest"
)

const attack = "4;<b>\x1b\\\x1b[2J\a\u009c"

func TestEscapeCannotBeLeft(t *testing.T) {
	for term, want := range map[string]string{"xterm-kitty": "\x1b]99;;Godwit: ", "foot": "\x1b]777;notify;Godwit;", "xterm": "\x1b]9;Godwit: "} {
		if got := Escape(env.Env{"TERM=" + term}, attack); got != want+"4;<b>�\\�[2J��\x1b\\" {
			t.Errorf("%s: %q", term, got)
		}
	}
}

func TestDesktopOnAPrivateBus(t *testing.T) {
	variable, bodies := desktoptest.Start(t)
	if err := Desktop(t.Context(), PlaceOf(env.Env{variable}), attack); err != nil {
		t.Fatal(err)
	}
	if got := <-bodies; got != "4;&lt;b&gt;�\\�[2J��" {
		t.Errorf("the desktop got %q", got)
	}
}
