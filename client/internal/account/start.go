package account

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client/internal/reach"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

// Destination is a relay to live on, and the token that admits the account there.
type Destination struct {
	Home
	Token []byte
}

// Seed is a new device's account, before any relay has it.
type Seed struct {
	Network protocol.Network
	NeoRPC  string
	Key     *neo.Key
	Phrase  string
	Name    string
	Recover bool
	Reach   reach.Choice
	To      Destination
}

// Save writes a new profile's account, and the plan that establishes or recovers it.
func (s Seed) Save(tx *profile.Tx, now time.Time) protocol.AccountID {
	id := s.Network.Account(s.Key.Public().ScriptHash())
	secrets.Put(tx, Secrets{
		Network: s.Network, NeoRPC: s.NeoRPC, Account: id, Phrase: s.Phrase, AccountKey: s.Key.Bytes(),
		SigningSeed: protocol.Key32(protocol.Random(32)), EncryptionKey: protocol.Key32(protocol.Random(32)),
	})
	first := State{Name: s.Name, PhraseSaved: s.Recover}
	first.Choose(s.Reach)
	storedState.Put(tx, first)
	plan := Plan{Goal: Establish, Step: Stage, To: s.To.Home, Token: s.To.Token, StartedAt: now}
	if s.Recover {
		plan.Goal, plan.Override = Recover, true
	}
	plans.Put(tx, plan)
	return id
}

// KeepToTor has a profile that is being made connect through Tor alone.
func KeepToTor(tx *profile.Tx) { storedState.Edit(tx, func(s *State) { s.Choose(reach.Onion) }) }

// welcomes returns the refusal that a newcomer with this token can expect from a relay, if any.
func welcomes(conn *session.Conn, token []byte) error {
	var reason protocol.Reason
	switch info := conn.Info; {
	case info.Registration == protocol.RegistrationClosed:
		reason = protocol.ReasonClosed
	case info.Full:
		reason = protocol.ReasonFull
	case info.Registration == protocol.RegistrationLink && len(token) == 0:
		reason = protocol.ReasonNeedsLink
	default:
		return nil
	}
	return session.Fault(protocol.Errorf(protocol.Forbidden, "not admitted").Because(reason))
}

// Inspect connects to a relay and checks that it would take the account. The caller closes the connection.
func (m *Machine) Inspect(ctx context.Context, to Destination) (*session.Conn, error) {
	conn, err := m.Dialer.Connect(ctx, to.Target)
	if err != nil {
		return nil, err
	}
	s := m.State()
	if s.Home.ID == to.ID || slices.ContainsFunc(s.Former, func(f Former) bool { return f.ID == to.ID }) {
		return conn, nil // it has admitted the account before
	}
	if err := welcomes(conn, to.Token); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// StartMove stores the plan for a move, once the relay has agreed to take the account.
// also runs in the transaction that stores a new plan.
func (m *Machine) StartMove(ctx context.Context, to Destination, also func(*profile.Tx)) error {
	if !m.First() {
		return m.followTo(ctx, to.Target)
	}
	plan, stored, err := m.stored()
	if err != nil {
		return err
	}
	if start, err := m.mayMove(plan, stored, to); !start {
		if err == nil && stored && plan.To.ID == to.ID {
			err = m.resume(to.Token, plan.Override)
		}
		if home := m.State().Home; err == nil && home.ID == to.ID && !home.Embedded && to.Endpoint != "" && !home.Equal(to.Target) {
			return m.readdress(ctx, to.Target)
		}
		return err
	}
	conn, err := m.Inspect(ctx, to)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := Admit(ctx, conn, m.HeldKey(), to.Token); err != nil {
		return session.Fault(err)
	}
	to.Home = Home{conn.Target(), conn.Info.Name, to.Embedded, conn.Info.Limits.MessageRetention}
	return m.replace(func(plan Plan, stored bool) (*Plan, func(*profile.Tx), error) {
		if start, err := m.mayMove(plan, stored, to); !start {
			return nil, nil, err
		}
		next := Plan{Goal: Move, Step: Drain, To: to.Home, Token: to.Token, StartedAt: m.Now(), Override: m.State().Misplaced()}
		if m.State().Home.ID == "" { // it has no home to leave, and only tries another relay
			next.Goal, next.Step, next.Override = plan.Goal, Stage, plan.Override
		}
		return &next, also, nil
	})
}

// mayMove reports whether a new move is to start. A move renews too, so it replaces a renewal.
func (m *Machine) mayMove(plan Plan, stored bool, to Destination) (bool, error) {
	switch {
	case stored && plan.To.ID == to.ID:
		return false, nil
	case stored && plan.Goal != Renew && m.State().Home.ID != "":
		return false, fault.New(fault.NotAllowed, "the move to %s is not finished", plan.To.Name).
			Try("let it finish, or abandon it first")
	}
	return m.State().Home.ID != to.ID || m.State().Misplaced(), nil
}

// Resume makes a stopped plan go on, whatever the route says now.
func (m *Machine) Resume() error { return m.resume(nil, true) }

var errNoMove = fault.New(fault.NotAllowed, "no move is under way")

func (m *Machine) resume(token []byte, override bool) error {
	return m.replace(func(plan Plan, stored bool) (*Plan, func(*profile.Tx), error) {
		if !stored {
			return nil, nil, nil
		}
		if token != nil {
			plan.Token = token
		}
		plan.Stopped, plan.Problem, plan.Stagings, plan.Override = false, "", 0, override
		return &plan, nil, nil
	})
}

// Abandon gives up a move that has not arrived.
func (m *Machine) Abandon() error {
	return m.replace(func(plan Plan, stored bool) (*Plan, func(*profile.Tx), error) {
		switch {
		case !stored || plan.Goal != Move:
			return nil, nil, errNoMove
		case plan.Arrived():
			return nil, nil, fault.New(fault.NotAllowed, "the account already lives on %s", plan.To.Name).
				Try("let the move finish, then move back")
		case plan.Draft.IsZero():
			return &Plan{Step: Done}, nil, nil
		}
		// The target may have published the route unheard. A newer one for the present home
		// overrules it, and whatever reached the target meanwhile is fetched from there.
		stay := Plan{Goal: Renew, Step: Stage, To: m.State().Home, StartedAt: m.Now(), Override: true}
		return &stay, func(tx *profile.Tx) {
			former := plan.To.asFormer(m.Now())
			m.Edit(tx, func(s *State) { s.Leave(former) })
			m.env.Left(tx, former)
		}, nil
	})
}

// DestinationOf returns the relay in a link, with its token.
func DestinationOf(l link.Relay) Destination {
	return Destination{Home: Home{Target: session.TargetOf(l.RelayHint)}, Token: l.Token}
}

// ParseDestination reads a relay link, or a relay ID, which a registry or an earlier visit resolves.
// network may be empty, and the link's is returned.
func ParseDestination(text string, network protocol.Network) (Destination, protocol.Network, error) {
	var to Destination
	if to.ID.UnmarshalText([]byte(strings.ToLower(strings.TrimSpace(text)))) == nil {
		return to, network, nil
	}
	l, err := link.ParseRelay(text, network)
	return DestinationOf(l), l.Network, err
}
