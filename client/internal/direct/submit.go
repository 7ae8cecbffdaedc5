package direct

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// proofPatience is how long a former home may keep a chat waiting for word of a window.
const proofPatience = 45 * time.Second

// Submit implements [outbox.Carrier].
func (c *Carrier) Submit(ctx context.Context, window []outbox.Entry) (events []outbox.Event) {
	first := window[0]
	if first.Attempt.Relay.ID != c.self.State().Home.ID {
		if first.State == outbox.Submitting { // the move came between sealing and sending
			return []outbox.Event{{Kind: outbox.Undelivered}}
		}
		return c.askFormerHome(ctx, window)
	}
	conn, err := c.self.Pool.Conn(ctx, first.Attempt.Relay)
	if err != nil {
		return []outbox.Event{outbox.Hold(err)}
	}
	statuses, err := send(ctx, conn, fit(window, conn))
	for _, status := range statuses {
		events = append(events, c.verdict(first, status))
	}
	switch {
	case err == nil:
		return events
	case resealable(err):
		return append(events, c.verdict(first, protocol.DeliveryStatus{Error: refusalOf(err)}))
	case protocol.CodeOf(err) == protocol.MessageExpired && first.State == outbox.SubmissionUnknown:
		return append(events, outbox.Event{Kind: outbox.Lost, Reason: "the relay no longer knows whether it was sent"})
	}
	return append(events, outbox.Failure(err))
}

// send returns the statuses of the entries that the relay took, and the error of the next one.
func send(ctx context.Context, conn *session.Conn, window []outbox.Entry) ([]protocol.DeliveryStatus, error) {
	if len(window) == 1 {
		status, err := session.Call[protocol.DeliveryStatus](ctx, conn, protocol.MessageSend, window[0].Attempt.Request)
		if err != nil {
			return nil, err
		}
		return []protocol.DeliveryStatus{status}, nil
	}
	var batch protocol.Batch
	for _, e := range window {
		batch = append(batch, e.Attempt.Request)
	}
	result, err := session.Call[protocol.BatchResult](ctx, conn, protocol.MessageBatch, batch.JSON())
	// A process of a cluster may be older than its descriptor says, and a proxy may have a limit of its own.
	if code := protocol.CodeOf(err); code == protocol.MethodNotFound || code == protocol.RequestTooLarge {
		return send(ctx, conn, window[:1])
	}
	if err := cmp.Or(err, session.InvalidAnswer(protocol.MessageBatch, result.Answers(len(window)))); err != nil {
		return nil, err
	}
	if result.Error != nil {
		return result.Results, result.Error
	}
	return result.Results, nil
}

// resealable reports whether a refusal is about the recipient's devices, which can be read again.
func resealable(err error) bool {
	return protocol.CodeOf(err) == protocol.DeviceUnknown || protocol.ReasonOf(err) == protocol.ReasonDeadGrant
}

func refusalOf(err error) *protocol.Error {
	refusal, _ := errors.AsType[*protocol.Error](err)
	return refusal
}

// verdict is [outcome], with a note of what it says about the recipient.
func (c *Carrier) verdict(e outbox.Entry, status protocol.DeliveryStatus) outbox.Event {
	ev := outcome(status)
	if ev.Kind == outbox.Undelivered {
		ev.Record = func(tx *profile.Tx) { c.people.Resolver.MarkDevicesStale(tx, protocol.AccountID(e.Chat)) }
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

// askFormerHome finds out what became of unanswered messages after a move. They are never sent there again.
func (c *Carrier) askFormerHome(ctx context.Context, window []outbox.Entry) (events []outbox.Event) {
	question := [2]string{window[0].Chat, string(window[0].Attempt.Relay.ID)}
	since, asked := c.unproven.Load(question)
	if !asked || since.(time.Time).Before(window[0].Attempt.SealedAt) { // which was after an earlier move
		since = c.self.Now()
		c.unproven.Store(question, since)
	}
	for _, e := range window {
		ev := c.proof(ctx, e)
		if ev.Kind == 0 {
			break
		}
		events = append(events, ev)
	}
	switch {
	case events != nil:
		c.unproven.Delete(question)
		return events
	case c.self.Now().Sub(since.(time.Time)) < proofPatience:
		return []outbox.Event{{Kind: outbox.Held, Reason: "asking your former relay whether it was sent"}}
	}
	return slices.Repeat([]outbox.Event{{Kind: outbox.Lost, Reason: "your former relay did not say whether it was sent"}}, len(window))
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
