package client

import (
	"context"
	"reflect"
	"slices"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/storage/profile"
)

var (
	statusOp    = define("status", (*owner).nextStatus)
	reconnectOp = defineDo("reconnect", func(o *owner, _ context.Context, _ none) error {
		o.Retry()
		return nil
	})
)

func (o *owner) nextStatus(ctx context.Context, last *Status) (Status, error) {
	for {
		committed, connected, reached, tor := o.Committed.C(), o.Pool.Changed.C(), o.ReachChanged.C(), o.Dialer.Way.Changed.C()
		status, err := profile.Read(o.Store, o.status)
		if err != nil || last == nil || !reflect.DeepEqual(status.comparable(), last.comparable()) {
			return status, err
		}
		select {
		case <-committed:
		case <-connected:
		case <-reached:
		case <-tor:
		case <-ctx.Done():
			return status, ctx.Err()
		}
	}
}

// comparable drops what a trip through JSON changes about a time or a list.
func (s Status) comparable() Status {
	s.RetryAt, s.LastSync = s.RetryAt.UTC(), s.LastSync.UTC()
	// An empty list comes back as one that is not nil.
	s.Unreached, s.Reach.Addresses, s.Reach.Problems = slices.Concat(s.Unreached), slices.Concat(s.Reach.Addresses), slices.Concat(s.Reach.Problems)
	if s.Move != nil {
		s.Move = new(*s.Move)
		s.Move.StartedAt = s.Move.StartedAt.UTC()
	}
	return s
}

func (o *owner) status(tx *profile.Tx) Status {
	standing, health, counts := o.Standing(), o.Health(), outbox.GetCounts(tx)
	status := Status{
		Connection: Offline, LastSync: health.LastSync, Queued: counts.Unsent, Failed: counts.Failed,
		Fault: describe(health.CommitErr), RetireTo: standing.RetireTo,
		Transfer: o.transfer(tx), Removed: o.removal(), Reencryption: o.reencryption(tx),
	}
	o.describeNetwork(tx, &status)
	switch link := o.Pool.State(standing.Home.ID); {
	case link.Conn != nil:
		status.Connection = Online
		if status.Fault == "" && health.FetchErr != nil {
			status.Fault = "messages cannot be fetched: " + describe(health.FetchErr)
		}
	case link.Err != nil:
		status.Reason, status.RetryAt = describe(link.Err), link.RetryAt
	case health.Online:
		status.Connection = Connecting
	}
	switch plan, ok := o.Machine.Plan(tx); {
	case ok && plan.Goal != account.Renew:
		status.Move = o.moveOf(plan)
	case ok && plan.Stopped && status.Fault == "":
		status.Fault = "the account could not be renewed: " + plan.Problem
	case standing.Misplaced() && status.Fault == "":
		status.Fault = "the account has moved to a relay that this device cannot find; give `godwit migrate` the link of the one that it is to live on"
	}
	return status
}
