package engine

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/fault"
	"github.com/godwit-im/godwit/client/internal/reach"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/embedding"
	"github.com/godwit-im/godwit/internal/tor"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
)

// embedded starts the profile's own relay when something first needs it.
type embedded struct {
	start func(lan bool) (embedding.Relay, error)
	dir   string

	// mu is held while the relay starts or stops, or its reach is chosen.
	mu      sync.Mutex
	running atomic.Pointer[reach.Keeper]
}

// use calls fn if the relay is running.
func (m *embedded) use(fn func(embedding.Relay)) {
	if k := m.running.Load(); k != nil {
		fn(k.Relay)
	}
}

func (m *embedded) descriptor() (d protocol.Descriptor) {
	m.use(func(r embedding.Relay) { d = r.Descriptor() })
	return d
}

func (m *embedded) pending() (n int) {
	m.use(func(r embedding.Relay) { n = r.Pending() })
	return n
}

// markCopied has the relay, if there is one, skip ahead at its next start.
func (m *embedded) markCopied() error {
	if err := os.WriteFile(filepath.Join(m.dir, embedding.CopiedMark), nil, 0o600); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

func (m *embedded) stop() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	k := m.running.Swap(nil)
	if k == nil {
		return nil
	}
	k.Close()
	return k.Relay.Close()
}

// CanEmbed reports whether the account could live on the embedded relay.
func (e *Engine) CanEmbed() bool { return e.embedded.start != nil && e.Network == protocol.OpenNetwork }

// Locate starts the embedded relay if that is meant, and fills in where this computer finds it, and
// a token that admits the account.
func (e *Engine) Locate(to account.Destination) (account.Destination, error) {
	if !to.Embedded && (to.ID == "" || to.ID != e.Standing().EmbeddedID && to.ID != e.embedded.descriptor().RelayID) {
		return to, nil
	}
	k, err := e.startEmbedded()
	if err != nil {
		return to, err
	}
	l, err := link.ParseRelay(k.Relay.Link(), protocol.OpenNetwork)
	return account.Destination{Home: account.Home{Target: session.TargetOf(l.RelayHint), Embedded: true}, Token: l.Token}, err
}

func (e *Engine) startEmbedded() (*reach.Keeper, error) {
	m := &e.embedded
	m.mu.Lock()
	defer m.mu.Unlock()
	switch k := m.running.Load(); {
	case k != nil:
		return k, nil
	case e.ctx.Err() != nil: // the profile's keys may no longer be lent
		return nil, e.ctx.Err()
	case e.Network != protocol.OpenNetwork:
		return nil, fault.New(fault.NotAllowed, "there is no embedded relay on %s", e.Network.Name())
	case m.start == nil:
		return nil, fault.New(fault.NotAllowed, "this program cannot run the embedded relay").Try("use a relay link")
	}
	s := e.Standing()
	relay, err := m.start(s.Chosen().Direct())
	if err != nil {
		return nil, fault.New(fault.Failed, "the embedded relay could not start: %w", err)
	}
	k := reach.NewKeeper(reach.Config{Relay: relay, Way: e.Dialer.Way, Log: e.Log, Changed: e.ReachChanged.Fire, PeersChanged: func() {
		e.peersChanged.Fire()
		e.ReachChanged.Fire()
	}})
	if err := k.Set(s.Chosen(), tor.Key(s.OnionKey)); err != nil {
		e.Log.Warn("the embedded relay may not be reachable", "error", err)
	}
	m.running.Store(k)
	e.ReachChanged.Fire()
	return k, nil
}
