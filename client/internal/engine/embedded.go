package engine

import (
	"errors"
	"sync"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/fault"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
)

// Relay is a relay running in this process.
type Relay interface {
	Link() string
	Pending() int
	Close() error
}

// embedded starts the profile's own relay when something first needs it.
type embedded struct {
	start func(lan bool) (Relay, error)

	mu    sync.Mutex
	relay Relay
	id    protocol.RelayID
}

func (m *embedded) is(id protocol.RelayID) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return id == m.id
}

// locate returns where the relay is, and a token that admits the account.
func (m *embedded) locate(lan bool) (account.Destination, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.start == nil {
		return account.Destination{}, fault.New(fault.NotAllowed, "this program cannot run the embedded relay").Try("use a relay link")
	}
	if m.relay == nil {
		relay, err := m.start(lan)
		if err != nil {
			return account.Destination{}, fault.New(fault.Failed, "the embedded relay could not start: %w", err)
		}
		m.relay = relay
	}
	l, err := link.ParseRelay(m.relay.Link(), protocol.OpenNetwork)
	m.id = l.Key.RelayID()
	return account.Destination{Home: account.Home{Target: session.TargetOf(l.RelayHint), Embedded: true}, Token: l.Token}, err
}

func (m *embedded) pending() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.relay == nil {
		return 0
	}
	return m.relay.Pending()
}

func (m *embedded) stop() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	relay := m.relay
	if m.relay = nil; relay == nil {
		return nil
	}
	return relay.Close()
}

// CanEmbed reports whether the account could live on the embedded relay.
func (e *Engine) CanEmbed() bool { return e.embedded.start != nil && e.Network == protocol.OpenNetwork }

// Locate starts the embedded relay if that is meant, and fills in where it is now.
func (e *Engine) Locate(to account.Destination) (account.Destination, error) {
	s := e.Standing()
	if !to.Embedded && (to.ID != s.EmbeddedID || to.ID == "") {
		return to, nil
	}
	if e.Network != protocol.OpenNetwork {
		return to, fault.New(fault.NotAllowed, "there is no embedded relay on %s", e.Network.Name())
	}
	return e.embedded.locate(s.LAN)
}

// ShareOnLAN restarts the embedded relay on the local network, or on loopback alone.
func (e *Engine) ShareOnLAN(share bool) error {
	s := e.Standing()
	if !s.Home.Embedded {
		return fault.New(fault.NotAllowed, "the account does not live on the embedded relay")
	}
	if s.LAN == share {
		return nil
	}
	if err := e.Update(func(s *account.Standing) { s.LAN = share }); err != nil {
		return err
	}
	if err := e.embedded.stop(); err != nil {
		return err
	}
	to, err := e.Locate(account.Destination{Home: s.Home})
	if err != nil {
		return errors.Join(err, e.Update(func(next *account.Standing) { next.LAN = s.LAN }))
	}
	e.Pool.Reset(to.ID)
	return e.Update(func(s *account.Standing) { s.Home.Target = to.Target })
}
