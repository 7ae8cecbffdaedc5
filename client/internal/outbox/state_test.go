package outbox

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
)

func TestEveryEventInEveryState(t *testing.T) {
	const same = State("")
	states := []State{Queued, Submitting, SubmissionUnknown, RelayAccepted, TargetAccepted, Failed, Canceled}
	for kind, next := range map[EventKind][7]State{
		0:           {},
		Sealed:      {Submitting},
		Held:        {same, Queued},
		NoAnswer:    {same, SubmissionUnknown},
		Accepted:    {same, RelayAccepted, RelayAccepted},
		Delivered:   {same, TargetAccepted, TargetAccepted, TargetAccepted},
		Undelivered: {same, Queued, Queued, Queued},
		Refused:     {Failed, Failed, Failed, Failed},
		Lost:        {Failed, Failed, Failed, Failed},
		Withdrawn:   {Canceled},
	} {
		for i, state := range states {
			e := Entry{State: state, MayHaveArrived: state == SubmissionUnknown}
			if state != Queued {
				e.Attempt = &Attempt{Request: protocol.Doc("{}")}
			}
			got, want := Next(e, Event{Kind: kind, Attempt: &Attempt{Request: protocol.Doc("{}")}}), next[i]
			if want == same {
				want = state
			}
			// It is in doubt exactly while unanswered, and when it ends after leaving without proof.
			doubt := want == SubmissionUnknown || kind == Lost && slices.Contains(states[1:4], state)
			resendable := got.Attempt != nil && got.Attempt.Request != nil
			if got.State != want || got.MayHaveArrived != doubt ||
				want == Queued && got.Attempt != nil || (want == Submitting || want == SubmissionUnknown) && !resendable {
				t.Errorf("event %d in %s: got %+v, want %s", kind, state, got, want)
			}
		}
	}
}

func TestFailureClaimsOnlyWhatIsKnown(t *testing.T) {
	for err, want := range map[error]EventKind{
		errors.New("connection reset"):                                    NoAnswer,
		fault.New(fault.BadRelay, "nonsense"):                             NoAnswer,
		protocol.Errorf(protocol.InternalError, "the commit is in doubt"): NoAnswer,
		fault.New(fault.Unreachable, "down").From(session.ErrNotSent):     Held,
		protocol.Errorf(protocol.TemporarilyUnavailable, "busy"):          Held,
		protocol.Errorf(protocol.Unauthorized, "sign in again"):           Held,
		protocol.Errorf(protocol.RouteStale, "moved"):                     Held,
		protocol.Errorf(protocol.ClockSkew, "wrong clock"):                Held,
		protocol.Errorf(protocol.Forbidden, "no"):                         Refused,
	} {
		if got := Failure(err); got.Kind != want {
			t.Errorf("%v: got %d, want %d", err, got.Kind, want)
		}
	}
	if got := Failure(protocol.Errorf(protocol.RateLimited, "slow down").After(time.Minute)); got.Kind != Held || got.Wait != time.Minute {
		t.Errorf("got %+v", got)
	}
}
