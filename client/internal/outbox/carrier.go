package outbox

import "context"

// Carrier sends the entries of one kind of chat. Its methods run outside any transaction, and for one
// window of a chat at a time. A window is one entry, or a run of chat messages in the same state, of
// which only the first may have files. Both methods return events for as many of its first entries as
// they please, and for one at least.
type Carrier interface {
	// Seal returns Sealed for each entry that is to go now, once their relay is connected. If the first
	// cannot go, its event is Held or Refused. A later event that is not Sealed only ends the window.
	Seal(ctx context.Context, window []Entry) []Event
	// Submit sends the attempts' stored bytes to their one relay, which takes them in order and stops at
	// the first that it refuses. The state is Submitting on the first try, and SubmissionUnknown after
	// that, when only proof may lead to Undelivered or Refused.
	//
	// If the last event is NoAnswer, it holds for the rest of the window too. Otherwise this call must
	// have left the rest untried: on a first try they go back to the queue, and on a later one they stay
	// unconfirmed, as an earlier call may have carried them.
	Submit(ctx context.Context, window []Entry) []Event
}

// Checker is a [Carrier] whose entries can be RelayAccepted.
type Checker interface {
	// Check asks what became of an accepted entry. It returns the zero event if there is no news.
	Check(ctx context.Context, e Entry) Event
}

// Single is a [Carrier] for windows of one entry.
type Single interface {
	Seal(ctx context.Context, e Entry) Event
	Submit(ctx context.Context, e Entry) Event
}

// OneAtATime returns a carrier that takes only the first entry of each window.
func OneAtATime(single Single) Carrier { return oneAtATime{single} }

type oneAtATime struct{ single Single }

func (c oneAtATime) Seal(ctx context.Context, window []Entry) []Event {
	return []Event{c.single.Seal(ctx, window[0])}
}

func (c oneAtATime) Submit(ctx context.Context, window []Entry) []Event {
	return []Event{c.single.Submit(ctx, window[0])}
}
