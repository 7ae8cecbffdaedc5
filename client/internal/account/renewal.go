package account

import (
	"cmp"
	"context"
	"time"

	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/storage/profile"
)

// startsRenewal reports whether a renewal is to take the place of the plan. Neither a stopped move nor
// an earlier refusal may keep the account from being renewed.
func (m *Machine) startsRenewal(plan Plan, stored bool) bool {
	now, s := m.Now(), m.State()
	due := s.Promoted || min(s.Route.ExpiresAt, s.Certificate.ExpiresAt) < now.Add(renewWithin).Unix()
	return due && s.Home.ID != "" && m.First() && !s.Dropped && (!stored || plan.Stopped && now.Sub(plan.StartedAt) > 24*time.Hour)
}

// overtaken reports whether a renewal has lost its point, as another device has taken this one's place.
func (m *Machine) overtaken(plan Plan) bool {
	s := m.State()
	return plan.onlyRenews() && !plan.Arrived() && (!m.First() || s.Dropped || plan.To.ID != s.Home.ID)
}

// AwaitPlan lets a move or a renewal that is under way or due get as far as it can.
func (m *Machine) AwaitPlan(ctx context.Context) error {
	return m.Changed.Until(ctx, func() (bool, error) {
		plan, stored, err := m.stored()
		busy := stored && !plan.Stopped && m.Failure() == nil
		return !busy && !m.startsRenewal(plan, stored), err
	})
}

// AwaitRenewal waits while the certificate or the route has run out and this device is about to
// renew it. It returns why that has failed, if it has.
func (m *Machine) AwaitRenewal(ctx context.Context) error {
	return m.Changed.Until(ctx, func() (bool, error) {
		s := m.State()
		if !m.First() || s.Dropped || s.Home.ID == "" || min(s.Route.ExpiresAt, s.Certificate.ExpiresAt) > m.Now().Unix() {
			return true, nil
		}
		plan, stored, err := m.stored()
		switch {
		case err != nil:
			return false, err
		case m.startsRenewal(plan, stored):
			m.Retry() // its timer stands still while the computer sleeps
			return false, nil
		case stored && plan.Goal != Renew:
			return true, nil
		case plan.Stopped:
			return false, fault.New(fault.Refused, "the account could not be renewed: %s", plan.Problem)
		}
		if failure := m.Failure(); failure != nil { // without the refusal, which is not of the caller's call
			return false, fault.New(cmp.Or(fault.CodeOf(failure), fault.Unreachable), "%s", plan.Problem)
		}
		return false, nil
	})
}

// AwaitArrival waits until the account has no unfinished plan. It fails if the plan stops.
func (m *Machine) AwaitArrival(ctx context.Context) error {
	return m.Changed.Until(ctx, func() (done bool, err error) {
		err = m.Store.View(func(tx *profile.Tx) error {
			plan, ok := m.Plan(tx)
			failure := m.Failure()
			done = !ok || plan.Step == Done
			switch {
			case done:
			case fault.CodeOf(failure) == fault.BadRelay && m.State().Home.ID == "", plan.Stopped && failure != nil:
				return failure
			case plan.Stopped:
				return fault.New(fault.Refused, "%s", plan.Problem)
			}
			return nil
		})
		return done, err
	})
}
