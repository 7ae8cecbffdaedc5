package client

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/sending"
	"github.com/godwit-im/godwit/storage/profile"
)

// Connection is the state of the link to the home relay.
type Connection string

// The states of the connection.
const (
	Offline    Connection = "offline"
	Connecting Connection = "connecting"
	Online     Connection = "online"
)

// Status is what the engine is doing now.
type Status struct {
	Connection Connection
	// Reason says why it is offline, and RetryAt when it tries again.
	Reason  string
	RetryAt time.Time
	// LastSync is when all that waited at the home relay had last been fetched.
	LastSync time.Time
	// Queued counts the outbox's entries that no relay is known to have, and Failed the failed ones
	// but for messages that are deleted, or whose chat has closed.
	Queued, Failed int
	// Fault is a lasting problem apart from the connection, such as a full disk.
	Fault string
	// Stalled is set, for a screen, while the process that owns the profile does not answer. Fault says so.
	Stalled bool
	// Move is set while the account is being established, moved or recovered, and after a move
	// has ended, until the next start.
	Move *Move
	// RetireTo is the link of the relay to which the home relay, in a signed notice, asks its users to move.
	RetireTo string
	// Transfer is set while history goes to, or comes from, another of the account's devices.
	Transfer *Transfer
	// Reencryption is set from a change of passphrase until nothing is under the old key.
	Reencryption *Reencryption
	// Reach says how far the home relay can be reached.
	Reach Reachability
	// Tor says how far Godwit's own Tor has come, while it is starting or if it has failed.
	Tor string
	// Unreached lists, by name, the chats in which something waits for someone who cannot be reached.
	Unreached []Unreached
	// Alone says why the embedded relay is connected to none of the relays that it deals with, if so.
	Alone string
	// Removed says why this device no longer counts as one of the account's. What it holds can still be read.
	Removed string
}

// Status returns the status now.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return call(ctx, c, statusOp, (*Status)(nil))
}

var statusOp = define("status", func(o *owner, ctx context.Context, last *Status) (Status, error) {
	for {
		committed, connected, reached, tor := o.Committed.C(), o.Pool.Changed.C(), o.Own.ReachChanged.C(), o.Dialer.Way.Changed.C()
		status, err := profile.Read(o.Store, o.show.status)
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
})

// NextStatus waits until the status differs from last.
func (c *Client) NextStatus(ctx context.Context, last Status) (Status, error) {
	if c.options.Screen && !last.Stalled && c.current() == nil {
		return c.nextStatusOrStall(ctx, last)
	}
	return call(ctx, c, statusOp, &last)
}

// Reconnect ends every back-off, so that connections and the outbox are tried at once.
func (c *Client) Reconnect(ctx context.Context) error { return do(ctx, c, reconnectOp, none{}) }

var reconnectOp = defineDo("reconnect", func(o *owner, _ context.Context, _ none) error {
	o.Retry()
	return nil
})

// comparable drops what a trip through JSON changes about a time or a list.
func (s Status) comparable() Status {
	s.RetryAt, s.LastSync = s.RetryAt.UTC(), s.LastSync.UTC()
	// An empty list comes back as one that is not nil.
	s.Unreached, s.Reach.Addresses, s.Reach.Problems = slices.Concat(s.Unreached), slices.Concat(s.Reach.Addresses), slices.Concat(s.Reach.Problems)
	if s.Move != nil {
		s.Move = new(*s.Move)
		s.Move.StartedAt, s.Move.Chats = s.Move.StartedAt.UTC(), slices.Concat(s.Move.Chats)
	}
	return s
}

func (pr presenter) status(tx *profile.Tx) Status {
	state, counts := pr.State(), outbox.GetCounts(tx)
	lastSync, fetchErr := pr.Homes.LastFetch()
	status := Status{
		Connection: Offline, LastSync: lastSync, Queued: counts.Unsent, Failed: sending.CountFailed(tx),
		Fault: describe(pr.CommitErr()), RetireTo: state.RetireTo,
		Transfer: pr.transfer(tx), Removed: pr.OwnDevices.WhyRemoved(), Reencryption: pr.reencryption(tx),
	}
	pr.describeNetwork(tx, &status)
	switch link := pr.Pool.State(state.Home.ID); {
	case link.Conn != nil:
		status.Connection = Online
		if status.Fault == "" && fetchErr != nil {
			status.Fault = "messages cannot be fetched: " + describe(fetchErr)
		}
	case link.Err != nil:
		status.Reason, status.RetryAt = describe(link.Err), link.RetryAt
	case pr.Online():
		status.Connection = Connecting
	}
	switch plan, ok := pr.Homes.Machine.Plan(tx); {
	case ok && plan.Goal != account.Renew:
		status.Move = pr.moveOf(plan)
	case ok && plan.Stopped && status.Fault == "":
		status.Fault = "the account could not be renewed: " + plan.Problem
	case state.Misplaced() && status.Fault == "":
		status.Fault = "the account has moved to a relay that this device cannot find; give `godwit migrate` the link of the one that it is to live on"
	case status.Fault == "":
		status.Fault = pr.Alerts.Command.Failure(tx)
	}
	status.Move = pr.withChats(tx, status.Move)
	return status
}
