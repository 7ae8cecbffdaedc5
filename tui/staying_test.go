//go:build unix

package tui

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/godwit-im/godwit/client"
)

// pretendService is a service that starts no process.
type pretendService struct {
	passphrase  atomic.Pointer[string]
	on, offered atomic.Bool
}

func (s *pretendService) State(context.Context) (ServiceState, error) {
	return ServiceState{Installed: s.on.Load(), Running: s.on.Load(), Summary: "running", Lasts: "It lasts."}, nil
}

func (s *pretendService) TurnOn(_ context.Context, passphrase string) error {
	if passphrase != *s.passphrase.Load() {
		return &client.Error{Code: client.CodeWrongPassphrase, Message: "the passphrase is wrong"}
	}
	s.on.Store(true)
	return nil
}

func (s *pretendService) TurnOff(context.Context) error {
	s.on.Store(false)
	return nil
}

func (s *pretendService) Share(_ context.Context, passphrase string) { s.passphrase.Store(&passphrase) }
func (s *pretendService) FirstOffer() bool                           { return !s.offered.Swap(true) }

func TestStayingOnIsOfferedAndSwitched(t *testing.T) {
	t.Parallel()
	alice, service := &user{t: t, dir: t.TempDir()}, &pretendService{}
	alice.c = must(client.Create(t.Context(), alice.options(), client.Setup{Name: "Alice"}))
	t.Cleanup(func() { alice.c.Close() })
	alice.start(Options{Client: alice.c, Service: service})
	alice.See("To stay online when you close this, type /stay")
	alice.do("/passphrase\r", "New passphrase")
	alice.do("sesame\r", "Enter save")
	alice.do("sesame\r", "The passphrase is set.")
	alice.do("/settings\r", "under your passphrase")
	alice.back("under your passphrase")

	alice.do("/stay\r", "Off: nothing arrives")
	alice.do("y", "Your passphrase is not stored")
	alice.do("barley\r", "passphrase is wrong")
	alice.do("sesame\r", "Godwit stays on when you close this. It lasts.")
	alice.do("\x03", "Godwit stays on in the background.")
	alice.quit()
	alice.check(alice.c.ChangePassphrase(t.Context(), "sesame", ""))

	alice.start(Options{Client: alice.c, Service: service})
	alice.See("Notes to self")
	alice.do("/stay\r", "On: the service is running.")
	alice.do("o", "Godwit now goes offline")
	if asGuest {
		alice.do("\x03", "Godwit stays on while it runs elsewhere")
	} else {
		alice.do("\x03", "Godwit is off until you open it again.")
	}
	if strings.Contains(alice.Output(), "To stay online") {
		t.Error("it was offered again")
	}
}
