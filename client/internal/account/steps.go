package account

import (
	"context"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// drainTimeout is how long a move waits for the old relay.
const drainTimeout = 8 * time.Second

// step does the network part of the plan's step. It may store signed requests in plan on the way.
// commit, if not nil, is written together with the plan's advance.
func (m *Machine) step(ctx context.Context, plan *Plan) (commit func(*profile.Tx), err error) {
	switch plan.Step {
	case Drain:
		timed, cancel := context.WithTimeout(ctx, drainTimeout)
		defer cancel()
		if m.env.Drain(timed) == nil { // a dead relay must not hold the account
			_ = m.RefreshDevices(timed)
			m.env.Leaving(timed, plan.To)
		}
		return nil, ctx.Err()
	case Stage:
		return nil, m.stage(ctx, plan)
	case Publish:
		return m.publish(ctx, plan)
	case SignIn:
		m.hangUp()
		m.Pool.Retry()
		return nil, m.RefreshDevices(ctx)
	case Profile:
		return nil, m.PublishProfile(ctx)
	case Tell:
		return nil, m.env.Tell(ctx)
	}
	return nil, m.env.CatchUp(ctx)
}

// admitted returns an account session at the plan's target, which has agreed to take the account.
func (m *Machine) admitted(ctx context.Context, plan *Plan) (*session.Conn, error) {
	if m.conn != nil && m.conn.Err() == nil {
		return m.conn, nil
	}
	to, err := m.env.Locate(Destination{plan.To, plan.Token})
	if err != nil {
		return nil, err
	}
	m.conn, err = m.Dialer.ConnectAs(ctx, m.Account, to.Target)
	if err != nil {
		return nil, err
	}
	return m.conn, Admit(ctx, m.conn, m.HeldKey(), to.Token)
}

// Admit signs in with the account key, and has the relay agree to take the account.
func Admit(ctx context.Context, conn *session.Conn, key *neo.Key, token []byte) error {
	params, asks := protocol.AdmitParams{Token: token}, conn.Descriptor.Has(protocol.CapAdmission)
	if asks {
		conn.SendWithSignIn(session.NewRequest(protocol.AccountAdmit, params))
	}
	if err := conn.SignInAccount(ctx, key); err != nil || !asks {
		return err
	}
	_, err := session.Call[protocol.None](ctx, conn, protocol.AccountAdmit, params)
	return err
}

func (m *Machine) stage(ctx context.Context, plan *Plan) error {
	// A home that was off, as on a device that was lost, does not know that the account has left it.
	if plan.onlyRenews() && plan.Devices.IsZero() && m.HasOtherDevices() && !m.State().Promoted {
		m.env.Search(ctx)
		if m.overtaken(*plan) {
			return errReplaced
		}
	}
	conn, err := m.admitted(ctx, plan)
	if err != nil {
		return err
	}
	if plan.Devices.IsZero() {
		// Staging on the account's present home takes effect at once, so look before signing.
		if err := m.survey(ctx, conn, plan); err != nil {
			return err
		}
		plan.Devices, err = m.signDevices(plan.Goal)
		if err != nil {
			return err
		}
		if err := m.saveSigned(*plan, plan.Devices.Revision); err != nil {
			return err
		}
	}
	if plan.Goal != Renew { // the relay will say how long it stages them by its own clock
		conn.SendAhead(session.NewRequest(protocol.RelayInfo, protocol.None{}))
	}
	asked := m.Now()
	result, err := session.Call[protocol.PublishResult](ctx, conn, protocol.DeviceStatePublish, plan.Devices)
	plan.StagedUntil = time.Time{}
	if err != nil || result.Status == protocol.StateAccepted {
		return err
	}
	info, err := session.Call[protocol.Info](ctx, conn, protocol.RelayInfo, protocol.None{})
	left := min(result.StagedUntil-info.ServerTime, 24*60*60)
	plan.StagedUntil = asked.Add(time.Duration(left) * time.Second)
	return err
}

func (m *Machine) saveSigned(plan Plan, revision int64) error {
	return m.save(plan, func(tx *profile.Tx) {
		m.Edit(tx, func(s *State) { s.Revision = max(s.Revision, revision) })
	})
}

// signDevices signs the next device state. It has every device that is not being removed, and at
// their head this one, with a fresh certificate if it is new, due or upgraded.
func (m *Machine) signDevices(goal Goal) (protocol.DeviceState, error) {
	s, now := m.State(), m.Now()
	var certs []protocol.Certificate
	if goal != Recover {
		// The old relay may have shut such a device out, and it must not come back.
		certs = slices.DeleteFunc(slices.Clone(s.Devices.Certificates), func(c protocol.Certificate) bool {
			return slices.Contains(s.Removing, c.ID(m.Network))
		})
	}
	var own protocol.Certificate
	if i := slices.IndexFunc(certs, m.isOwn); i >= 0 {
		own, certs = certs[i], slices.Concat(certs[:i], certs[i+1:])
	}
	if RenewalDue(own, now) || len(undeclared(own, m.Device.Features)) > 0 {
		var err error
		own, err = m.renewOwn(own)
		if err != nil {
			return protocol.DeviceState{}, err
		}
	}
	if goal == Recover { // the newest list may be unknown here, and signed by a clock that ran ahead
		now = now.Add(protocol.ClockTolerance)
	}
	revision, err := protocol.NextRevision(s.Revision, now)
	if err != nil {
		return protocol.DeviceState{}, err
	}
	return protocol.NewDeviceState(m.Network, m.HeldKey(), revision, slices.Insert(certs, 0, own))
}

func (s *Self) isOwn(c protocol.Certificate) bool {
	return c.DeviceIdentity == s.Device.Identity(s.Account)
}

// survey asks the target what it knows of the account, so that what is signed next is newer. It
// fails if the account has meanwhile gone somewhere that this device does not know of, or has
// another first device.
func (m *Machine) survey(ctx context.Context, conn *session.Conn, plan *Plan) error {
	s := m.State()
	account := protocol.AccountParams{Account: m.Account}
	routes := []*session.Conn{conn}
	if home := m.Pool.State(s.Home.ID).Conn; home != nil && s.Home.ID != plan.To.ID {
		routes = append(routes, home)
	}
	conn.SendAhead(session.NewRequest(protocol.DeviceStateResolve, account))
	highest := s.Revision
	for _, via := range routes {
		timed, cancel := context.WithTimeout(ctx, drainTimeout)
		route, err := session.Call[protocol.Route](timed, via, protocol.RouteResolve, account)
		cancel()
		// "Could not tell" is not "no route", which matters for a key that may be in use elsewhere.
		if err != nil && protocol.CodeOf(err) != protocol.NotFound && plan.Goal == Establish && m.Phrase == "" {
			return err
		}
		if err != nil || route.Account != m.Account || route.VerifyDraft(m.Network, m.Now()) != nil {
			continue
		}
		highest = max(highest, route.Revision)
		if plan.Override || !s.Route.IsZero() && route.Revision <= s.Route.Revision {
			continue
		}
		if plan.Goal == Establish && route.Revision > s.Revision {
			return fault.New(fault.AccountExists, "this account already lives on relay %s", route.RelayID).
				Try("recover it instead; its other devices will lose access").From(errOtherRelay)
		}
		if route.RelayID != s.Home.ID && route.RelayID != plan.To.ID {
			return fault.New(fault.Refused, "the account was meanwhile moved to a third relay, %s", route.RelayID).From(errOtherRelay)
		}
	}
	state, err := session.Call[protocol.DeviceState](ctx, conn, protocol.DeviceStateResolve, account)
	if code := protocol.CodeOf(err); plan.Goal == Renew && err != nil && (code == "" || code.Temporary()) {
		return err // or an older list might be signed anew
	}
	if err != nil || state.Account != m.Account || state.Verify(m.Network) != nil {
		state = protocol.DeviceState{}
	}
	established := plan.Goal == Move || plan.Goal == Renew
	news := established && state.Revision > s.Devices.Revision
	dropped := news && !plan.Override && !slices.ContainsFunc(state.Certificates, m.isOwn)
	highest = max(highest, state.Revision)
	if highest > s.Revision || news {
		if err := m.Store.Update(func(tx *profile.Tx) error {
			m.Edit(tx, func(next *State) {
				next.Revision, next.Removed, next.Dropped = max(next.Revision, highest), next.Removed || dropped, next.Dropped || dropped
			})
			if plan.Goal != Recover && !dropped {
				m.adopt(tx, state) // so that no device is dropped
			}
			return nil
		}); err != nil {
			return err
		}
	}
	if established && !plan.Override && (m.State().Dropped || !m.First()) {
		return fault.New(fault.Refused, "another device has taken this one's place as the account's first").From(errReplaced)
	}
	return ctx.Err()
}

func (m *Machine) publish(ctx context.Context, plan *Plan) (func(*profile.Tx), error) {
	conn, err := m.admitted(ctx, plan)
	if err != nil {
		return nil, err
	}
	if !plan.Draft.IsZero() && plan.Draft.ExpiresAt <= m.Now().Unix() {
		return nil, errLapsed
	}
	if plan.Draft.IsZero() {
		if err := m.signRoute(ctx, conn, plan); err != nil {
			return nil, err
		}
	}
	route, err := session.Call[protocol.Route](ctx, conn, protocol.RoutePublish, plan.Draft)
	if err != nil {
		return nil, err
	}
	if err := session.InvalidAnswer(protocol.RoutePublish, protocol.First(
		protocol.Require(route.Completes(plan.Draft), "it is not the route that was sent"),
		route.Verify(m.Network, conn.Descriptor.Key, m.Now()),
	)); err != nil {
		return nil, err
	}
	home := Home{conn.Target(), conn.Info.Name, plan.To.Embedded, conn.Info.Limits.MessageRetention}
	return func(tx *profile.Tx) {
		Remember(tx, conn)
		if plan.Goal == Move || plan.Goal == Renew {
			m.adopt(tx, plan.Devices) // for what follows from a removal
		}
		var left Home
		var returned bool
		m.Edit(tx, func(s *State) {
			left, returned = s.Home, s.Misplaced()
			s.arrive(home, route, plan.Devices, m.Now())
			s.Promoted, s.Removed, s.Dropped = false, false, false
			s.Certificate = plan.Devices.Certificates[slices.IndexFunc(plan.Devices.Certificates, m.isOwn)]
		})
		if left.ID != "" && left.ID != home.ID {
			m.env.Left(tx, left.asFormer(m.Now()))
			m.env.Moved(tx)
		} else if returned {
			m.env.Moved(tx)
		}
		tx.OnCommit(func() { m.Pool.Reset(home.ID) })
	}, nil
}

func (m *Machine) signRoute(ctx context.Context, conn *session.Conn, plan *Plan) error {
	if plan.Goal == Move || plan.onlyRenews() {
		if err := m.survey(ctx, conn, plan); err != nil {
			return err
		}
	}
	s, now := m.State(), m.Now()
	if !plan.stagedLongEnough(now) || s.Devices.Revision > plan.Devices.Revision {
		return errLapsed
	}
	revision, err := protocol.NextRevision(s.Revision, now)
	if err != nil {
		return err
	}
	// Routes are public and last long. Private addresses are not public, nor is that of somebody's computer.
	hint := protocol.RelayHint{Key: conn.Descriptor.Key}
	for _, endpoint := range conn.Descriptor.HTTPS() {
		if hint.Endpoint == "" && !conn.Info.Embedded && addrguard.ClassifyEndpoint(endpoint) >= addrguard.Onion {
			hint.Endpoint = endpoint
		}
	}
	plan.Draft, err = protocol.NewRoute(m.Network, m.HeldKey(), revision, hint, now, now.Add(life))
	if err != nil {
		return err
	}
	return m.saveSigned(*plan, revision)
}

// arrive makes home the account's home.
func (s *State) arrive(home Home, route protocol.Route, devices protocol.DeviceState, now time.Time) {
	if s.Home.ID != home.ID {
		s.Leave(s.Home.asFormer(now))
		s.RetireTo = ""
	}
	s.Former = slices.DeleteFunc(s.Former, func(f Former) bool { return f.ID == home.ID })
	s.Home, s.Route, s.Devices = home, route, devices
	if home.Embedded {
		s.EmbeddedID = home.ID
	}
}

func (h Home) asFormer(now time.Time) Former {
	const year = 365 * 24 * 60 * 60
	return Former{h, now.Add(time.Duration(min(h.Retention, year)) * time.Second)}
}

// Leave remembers a relay that may still hold messages for the account.
func (s *State) Leave(former Former) {
	if former.ID != "" {
		s.Former = append(slices.DeleteFunc(s.Former, func(f Former) bool { return f.ID == former.ID }), former)
	}
}
