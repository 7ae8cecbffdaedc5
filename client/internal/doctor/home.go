package doctor

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// driftLimit is a difference of clocks that works, but is too near to one that does not.
	driftLimit = protocol.ClockTolerance / 2
	// expiryNear is long after renewal should have happened by itself.
	expiryNear = 30 * 24 * time.Hour

	setClock = "set this computer's date and time, and turn on its time synchronisation"
	renew    = "keep Godwit online for a minute on the device that holds the account key, which renews it"
)

func date(unix int64) string { return time.Unix(unix, 0).UTC().Format(time.DateOnly) }

// home checks the clock, the relay, the route and the certificates, on a connection of its own.
func (x exam) home(ctx context.Context) []Finding {
	s := x.State()
	if s.Home.ID == "" {
		plan, _ := profile.Read(x.Store, x.plan)
		const advice, detail = "keep Godwit running until it is, or move to another relay", "the account is not set up on a relay yet"
		return []Finding{
			good("clock", "not compared, as there is no relay yet"), bad("relay", advice, "%s", cmp.Or(plan.Problem, detail)),
			bad("route", advice, detail), bad("certificates", advice, detail),
		}
	}
	var conn *session.Conn
	home, err := x.Own.Locate(account.Destination{Home: s.Home})
	if err == nil {
		known, _ := profile.Read(x.Store, func(tx *profile.Tx) account.Known { // further addresses can be done without
			known, _ := account.KnownRelay(tx, home.ID)
			return known
		})
		conn, err = x.Dialer.Connect(ctx, home.Target, known.Descriptor.HTTPS()...)
	}
	clock := x.clock(s, conn, err)
	if err == nil {
		defer conn.Close()
		err = conn.SignInDevice(ctx, x.Device, s.Certificate)
		if err != nil {
			return []Finding{clock, x.relay(s, conn, err), x.route(ctx, s, nil), x.certificates(ctx, s, nil)}
		}
	}
	return []Finding{clock, x.relay(s, conn, err), x.route(ctx, s, conn), x.certificates(ctx, s, conn)}
}

func (x exam) plan(tx *profile.Tx) account.Plan {
	plan, _ := x.Machine.Plan(tx)
	return plan
}

func (x exam) clock(s account.State, conn *session.Conn, err error) Finding {
	const check = "clock"
	now := x.Now()
	switch {
	case fault.CodeOf(err) == fault.WrongClock:
		return bad(check, setClock+"; if they are right, tell the relay's operator", "%s", session.Explain(err))
	case now.Add(protocol.ClockTolerance).Unix() < s.Route.UpdatedAt:
		return bad(check, setClock, "it shows a time before the account's route was signed, on %s", date(s.Route.UpdatedAt))
	case conn == nil:
		return good(check, "plausible, but not compared, as the relay did not answer")
	case s.Home.Embedded:
		return good(check, "plausible, but not compared, as the relay runs on this computer")
	}
	drift := now.Sub(time.Unix(conn.Info.ServerTime, 0)).Abs().Truncate(time.Second)
	if drift > driftLimit {
		return bad(check, setClock, "%s from the relay's; beyond %s nothing can be sent", drift, protocol.ClockTolerance)
	}
	return good(check, "within %s of the relay's", drift+time.Second)
}

func (x exam) relay(s account.State, conn *session.Conn, err error) Finding {
	const check = "relay"
	if errors.Is(err, context.DeadlineExceeded) {
		err = fault.New(fault.Unreachable, "it did not answer in time")
	}
	advice := "check the network; if the relay is gone for good, move to another"
	if e, ok := errors.AsType[*fault.Error](session.Fault(err)); ok && e.Hint != "" && e.Code != fault.Unreachable {
		advice = e.Hint
	}
	switch {
	case err != nil && conn != nil && session.Lasting(err):
		return bad(check, "if this device was removed or the account recovered elsewhere, link this device anew; else move to another relay",
			"%s answers, but does not let this device sign in: %s", s.Home.ID, session.Explain(err))
	case err != nil:
		return bad(check, advice, "%s: %s", s.Home.ID, session.Explain(session.Fault(err)))
	case !conn.Info.Retirement.IsZero():
		return bad(check, "move to another relay soon", "%s is being retired by its operator", s.Home.ID)
	case !conn.Pushes():
		return good(check, "signed in at %s, in %s; without WebSocket, messages come a little later", s.Home.ID, conn.RoundTrip.Round(time.Millisecond))
	}
	return good(check, "signed in at %s, which answers in %s", s.Home.ID, max(conn.RoundTrip.Round(time.Millisecond), time.Millisecond))
}

// route compares the stored route with the published one, if conn is not nil.
func (x exam) route(ctx context.Context, s account.State, conn *session.Conn) Finding {
	const check = "route"
	plan, _ := profile.Read(x.Store, x.plan) // a damaged profile has its own finding
	switch left := time.Unix(s.Route.ExpiresAt, 0).Sub(x.Now()); {
	case left <= 0:
		return bad(check, renew, "it expired on %s, so other relays cannot find the account", date(s.Route.ExpiresAt))
	case left < expiryNear:
		return bad(check, renew, "it expires on %s, and has not been renewed", date(s.Route.ExpiresAt))
	case plan.Stopped:
		return bad(check, "resume or abandon the move", "the %s has stopped: %s", plan.Goal, plan.Problem)
	case conn == nil:
		return good(check, "valid until %s; not compared with the relay's", date(s.Route.ExpiresAt))
	}
	published, err := session.Call[protocol.Route](ctx, conn, protocol.RouteResolve, protocol.AccountParams{Account: x.Account})
	if err == nil {
		err = protocol.First(protocol.Require(published.Account == x.Account, "it is another account's"), published.VerifyDraft(x.Network, x.Now()))
	}
	switch {
	case err != nil:
		return bad(check, "try again; if it stays so, move to another relay", "the relay gives no valid route for the account: %s", session.Explain(err))
	case published.RelayID != s.Home.ID:
		return bad(check, "if you did not move or recover the account elsewhere, somebody else has its key", "it names another relay, %s", published.RelayID)
	case published.Revision < s.Route.Revision:
		return bad(check, "tell the relay's operator, or move to another relay", "the relay gives an older route than this device has")
	}
	return good(check, "published, and valid until %s", date(published.ExpiresAt))
}

// certificates looks at the relay's list of devices if conn is not nil, and else at the stored one.
func (x exam) certificates(ctx context.Context, s account.State, conn *session.Conn) Finding {
	const check = "certificates"
	state := s.Devices
	if conn != nil {
		var err error
		state, err = session.Call[protocol.DeviceState](ctx, conn, protocol.DeviceStateResolve, protocol.AccountParams{Account: x.Account})
		if err == nil {
			err = protocol.First(protocol.Require(state.Account == x.Account, "it is another account's"), state.Verify(x.Network), state.Follows(s.Devices))
		}
		if err != nil {
			return bad(check, "try again; if it stays so, move to another relay", "the relay gives no valid list of devices: %s", session.Explain(err))
		}
	}
	first, listed := s.Certificate.ExpiresAt, false
	for _, cert := range state.Certificates {
		first, listed = min(first, cert.ExpiresAt), listed || cert.ID(x.Network) == x.DeviceID
	}
	switch left := time.Unix(first, 0).Sub(x.Now()); {
	case !listed:
		return bad(check, "link this device anew", "this device is not one of the account's")
	case left <= 0:
		return bad(check, renew+"; remove a device that is no longer in use", "a device's certificate expired on %s", date(first))
	case left < expiryNear:
		return bad(check, renew+"; remove a device that is no longer in use", "a device's certificate expires on %s", date(first))
	}
	return good(check, "%s, valid until %s", count(len(state.Certificates), "device", "devices"), date(first))
}
