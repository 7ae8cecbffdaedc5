// Package outbox stores what is to be sent, and sees each entry to its end. What "sending" means
// for a kind of chat is up to its [Carrier].
package outbox

import (
	"errors"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// State is how far an entry has got. It is declared in the history, whose messages mirror it.
type State = history.SendState

// The states.
const (
	Queued            = history.Queued
	Submitting        = history.Submitting
	SubmissionUnknown = history.SubmissionUnknown
	RelayAccepted     = history.RelayAccepted
	TargetAccepted    = history.TargetAccepted
	Failed            = history.Failed
	Canceled          = history.Canceled
)

// Entry is one thing to send.
type Entry struct {
	// ID is permanent. For a chat message it is the ID of that message in the history.
	ID   string
	Chat string
	// Kind selects the carrier.
	Kind history.Kind
	// Purpose says what this is, such as "contact request", if it is not a chat message. Such
	// entries go ahead of the chat's messages, and Content holds whatever their carrier needs.
	Purpose string       `json:",omitzero"`
	Content protocol.Doc `json:",omitzero"`
	// Quiet marks housekeeping, which is neither listed nor counted.
	Quiet bool `json:",omitzero"`

	Number   uint64
	QueuedAt time.Time
	State    State
	// Reason says why it failed, or what it waits for.
	Reason         string `json:",omitzero"`
	MayHaveArrived bool   `json:",omitzero"`
	// Resent is set once a copy has gone out apart from its attempts, so that no failure of theirs is proof.
	Resent bool `json:",omitzero"`
	// Attempt is nil while the entry is queued.
	Attempt *Attempt `json:",omitzero"`
}

// Attempt is an entry as it was sealed. Every retry sends the same bytes to the same relay.
type Attempt struct {
	// ID is the message ID, or whatever else tells this attempt from all others.
	ID       string
	Relay    session.Target
	Request  protocol.Doc `json:",omitzero"`
	SealedAt time.Time
	// Deadline is when the relay may have forgotten the attempt. It is not sent after that.
	Deadline time.Time
	// InOrder is set if the relay delivers in order, so that the next entry need not wait.
	InOrder bool `json:",omitzero"`
	// Pushed is set if the relay announces the result, so that it need not be polled.
	Pushed bool `json:",omitzero"`
	// ForwardSecret is set if it was sealed inside the ratchet, and PostQuantum if all of its boxes have that layer.
	ForwardSecret bool `json:",omitzero"`
	PostQuantum   bool `json:",omitzero"`
}

// EventKind is what happened to an entry.
type EventKind int

// The kinds of event. The zero value changes nothing.
const (
	_ EventKind = iota
	// Sealed carries the attempt that is about to be sent.
	Sealed
	// Held: nothing was sent, or a temporary refusal came. A first try goes back to the queue.
	Held
	// NoAnswer: the request may or may not have been carried out.
	NoAnswer
	// Accepted: the home relay has taken responsibility.
	Accepted
	// Delivered: the recipient's relay, or the host, has it.
	Delivered
	// Undelivered is proof that the attempt was not and cannot be delivered. It is sealed afresh.
	Undelivered
	// Refused ends the entry, with proof that it did not arrive.
	Refused
	// Lost ends the entry without such proof.
	Lost
	// Withdrawn is the user's cancel.
	Withdrawn
)

// Event is an input to [Next].
type Event struct {
	Kind    EventKind
	Reason  string
	Attempt *Attempt
	// Seal, if set on Sealed, makes the attempt inside the transaction that stores it. The message's ID and
	// key are chosen already, so it is called again only if that transaction was rolled back.
	Seal func(*profile.Tx) (*Attempt, error)
	// Record, if set on the outcome of a submission, stores what else the carrier has learned. It runs in
	// the transaction that applies the event, just before that, and even if the entry has moved on.
	Record func(*profile.Tx)
	// Wait is the least time until the next try.
	Wait time.Duration
}

// Next applies an event to an entry. One that does not apply in the entry's state changes nothing.
func Next(e Entry, ev Event) Entry {
	state, ok := transition(e.State, ev.Kind)
	if !ok {
		return e
	}
	if e.Resent && state == Canceled {
		state = Failed
	}
	e.MayHaveArrived = state == SubmissionUnknown || ev.Kind == Lost && e.State != Queued || e.Resent && state == Failed
	e.State, e.Reason = state, ev.Reason
	switch {
	case ev.Kind == Sealed:
		e.Attempt = ev.Attempt
	case state == Queued:
		e.Attempt = nil
	case e.Attempt != nil && state != SubmissionUnknown: // its bytes will not be sent again
		attempt := *e.Attempt
		attempt.Request, e.Attempt = nil, &attempt
	}
	return e
}

func transition(from State, ev EventKind) (to State, ok bool) {
	sent := from == Submitting || from == SubmissionUnknown
	switch ev {
	case Sealed:
		return Submitting, from == Queued
	case Held:
		if from == Submitting {
			return Queued, true
		}
		return from, !from.Final()
	case NoAnswer:
		return SubmissionUnknown, sent
	case Accepted:
		return RelayAccepted, sent
	case Delivered:
		return TargetAccepted, sent || from == RelayAccepted
	case Undelivered:
		return Queued, sent || from == RelayAccepted
	case Refused, Lost:
		return Failed, !from.Final()
	case Withdrawn:
		return Canceled, from == Queued
	}
	return from, false
}

// Failure returns the event for a submission that ended in err, where its carrier knows no better:
// no answer, a temporary refusal, or a lasting one.
func Failure(err error) Event {
	ev := Hold(err)
	switch code := protocol.CodeOf(err); {
	case errors.Is(err, session.ErrNotSent):
	case code == "", code == protocol.InternalError, code == protocol.BadGateway: // it may have been committed
		ev.Kind = NoAnswer
	case session.Lasting(err):
		ev.Kind = Refused
	}
	return ev
}

// Unsealed returns the event for an entry that could not be sealed because of err.
func Unsealed(err error) Event {
	if session.Lasting(err) {
		return Event{Kind: Refused, Reason: session.Explain(err)}
	}
	return Hold(err)
}

// Hold returns the event for an entry that could not be sent at all because of err.
func Hold(err error) Event {
	return Event{Kind: Held, Reason: session.Explain(session.Fault(err)), Wait: protocol.RetryAfter(err)}
}
