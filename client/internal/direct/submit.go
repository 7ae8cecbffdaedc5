package direct

import (
	"context"
	"errors"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// proofPatience is how long a former home may keep a chat waiting for word of one message.
const proofPatience = 45 * time.Second

// Submit implements [outbox.Carrier].
func (c *Carrier) Submit(ctx context.Context, window []outbox.Entry) []outbox.Event {
	return []outbox.Event{c.submit(ctx, window[0])}
}

func (c *Carrier) submit(ctx context.Context, e outbox.Entry) outbox.Event {
	if e.Attempt.Relay.ID != c.self.State().Home.ID {
		if e.State == outbox.Submitting { // the move came between sealing and sending
			return outbox.Event{Kind: outbox.Undelivered}
		}
		return c.askFormerHome(ctx, e)
	}
	conn, err := c.self.Pool.Conn(ctx, e.Attempt.Relay)
	if err != nil {
		return outbox.Hold(err)
	}
	status, err := session.Call[protocol.DeliveryStatus](ctx, conn, protocol.MessageSend, e.Attempt.Request)
	switch {
	case err == nil:
		return c.verdict(e, status)
	case resealable(err):
		return c.verdict(e, protocol.DeliveryStatus{Error: refusalOf(err)})
	case protocol.CodeOf(err) == protocol.MessageExpired && e.State == outbox.SubmissionUnknown:
		return outbox.Event{Kind: outbox.Lost, Reason: "the relay no longer knows whether it was sent"}
	}
	return outbox.Failure(err)
}

// resealable reports whether a refusal is about the recipient's devices, which can be read again.
func resealable(err error) bool {
	return protocol.CodeOf(err) == protocol.DeviceUnknown || protocol.ReasonOf(err) == protocol.ReasonDeadGrant
}

func refusalOf(err error) *protocol.Error {
	refusal, _ := errors.AsType[*protocol.Error](err)
	return refusal
}

// verdict is [outcome], and notes what it says about the recipient.
func (c *Carrier) verdict(e outbox.Entry, status protocol.DeliveryStatus) outbox.Event {
	ev := outcome(status)
	if ev.Kind == outbox.Undelivered {
		_ = c.self.Store.Update(func(tx *profile.Tx) error { // or the next refusal does it
			c.people.Resolver.MarkDevicesStale(tx, protocol.AccountID(e.Chat))
			return nil
		})
	}
	return ev
}

// outcome says what a relay's status means for an entry.
func outcome(status protocol.DeliveryStatus) outbox.Event {
	switch {
	case status.Status == protocol.Delivering:
		return outbox.Event{Kind: outbox.Accepted}
	case status.Status == protocol.TargetAccepted:
		return outbox.Event{Kind: outbox.Delivered}
	case resealable(status.Error):
		return outbox.Event{Kind: outbox.Undelivered, Reason: "their devices have changed"}
	}
	ev := outbox.Event{Kind: outbox.Refused, Reason: "their relay refused it: " + session.Explain(status.Error)}
	if code := status.Error.Code; code == protocol.MessageExpired || code == protocol.BadGateway || !code.Known() {
		ev.Reason = "it could not be handed to their relay: " + session.Explain(status.Error)
		if status.Error.Data.Reason != protocol.ReasonUndelivered {
			ev.Kind = outbox.Lost
		}
	}
	return ev
}

// Check implements [outbox.Checker].
func (c *Carrier) Check(ctx context.Context, e outbox.Entry) outbox.Event {
	conn, err := c.self.Pool.Conn(ctx, e.Attempt.Relay)
	if err != nil {
		return outbox.Event{}
	}
	status, err := statusOf(ctx, conn, e)
	switch code := protocol.CodeOf(err); {
	case code == protocol.NotFound || code == protocol.MessageExpired:
		return outbox.Event{Kind: outbox.Lost, Reason: "the relay accepted it, and no longer knows what became of it"}
	case err != nil || status.Status == protocol.Delivering:
		return outbox.Event{}
	}
	return c.verdict(e, status)
}

func statusOf(ctx context.Context, conn *session.Conn, e outbox.Entry) (protocol.DeliveryStatus, error) {
	params := protocol.MessageParams{MessageID: protocol.MessageID(e.Attempt.ID)}
	return session.Call[protocol.DeliveryStatus](ctx, conn, protocol.MessageStatus, params)
}

// askFormerHome finds out what became of an unanswered message after a move. It is never sent there again.
func (c *Carrier) askFormerHome(ctx context.Context, e outbox.Entry) outbox.Event {
	since, _ := c.unproven.LoadOrStore(e.Attempt.ID, c.self.Now())
	ev := c.proof(ctx, e)
	if ev.Kind == 0 && c.self.Now().Sub(since.(time.Time)) < proofPatience {
		return outbox.Event{Kind: outbox.Held, Reason: "asking your former relay whether it was sent"}
	}
	c.unproven.Delete(e.Attempt.ID)
	if ev.Kind == 0 {
		return outbox.Event{Kind: outbox.Lost, Reason: "your former relay did not say whether it was sent"}
	}
	return ev
}

// proof returns the zero event if the former home gives none.
func (c *Carrier) proof(ctx context.Context, e outbox.Entry) outbox.Event {
	conn, err := c.self.Pool.Conn(ctx, e.Attempt.Relay)
	if err != nil {
		return outbox.Event{}
	}
	// Only a relay that already knows of the move can no longer accept a request that is still on
	// its way, so that is asked first.
	route, err := session.Call[protocol.Route](ctx, conn, protocol.RouteResolve, protocol.AccountParams{Account: c.self.Account})
	knowsMove := err == nil && route.Account == c.self.Account && route.RelayID != e.Attempt.Relay.ID
	status, err := statusOf(ctx, conn, e)
	switch {
	case err == nil:
		return c.verdict(e, status)
	case protocol.CodeOf(err) == protocol.NotFound && knowsMove:
		return outbox.Event{Kind: outbox.Undelivered}
	}
	return outbox.Event{}
}

// Announced applies a result that a relay has pushed.
func (c *Carrier) Announced(tx *profile.Tx, relay protocol.RelayID, result protocol.DeliveryChanged) {
	e, ok := outbox.ByAttempt(tx, string(result.MessageID))
	if !ok || e.Attempt.Relay.ID != relay || e.Kind != history.Direct {
		return
	}
	ev := outcome(result.Delivery)
	if ev.Kind == outbox.Undelivered {
		c.people.Resolver.MarkDevicesStale(tx, protocol.AccountID(e.Chat))
	}
	c.outbox.Apply(tx, e, ev)
}
