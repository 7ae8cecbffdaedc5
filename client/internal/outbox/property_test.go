package outbox

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/godwit-im/godwit/protocol"
)

// The events come in any order, as late answers do. All that the test assumes is that a carrier
// tells the truth about the attempt that it reports on.
func TestNoRunOfEventsMisreportsAMessage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := Entry{State: Queued}
		var arrivals int
		var arrived, inDoubt bool // of the present attempt
		for i := range rapid.IntRange(1, 30).Draw(t, "events") {
			sending := e.State == Submitting || e.State == SubmissionUnknown || e.State == RelayAccepted
			kind := EventKind(rapid.IntRange(0, int(Withdrawn)).Draw(t, "kind"))
			switch {
			case !sending:
			case kind == Undelivered || kind == Refused:
				if arrived {
					continue // there can be no proof that it did not
				}
			case kind == NoAnswer || kind == Accepted || kind == Lost || kind == Delivered:
				if inDoubt = true; !arrived && (kind == Delivered || rapid.Bool().Draw(t, "arrives")) {
					arrived, arrivals = true, arrivals+1
				}
			}
			before := e
			e = Next(e, Event{Kind: kind, Attempt: &Attempt{ID: fmt.Sprint(i), Request: protocol.MustEncode(i)}})
			notSent := e.State == Queued || e.State == Canceled || e.State == Failed && !e.MayHaveArrived
			switch {
			case before.State.Final() && e.State != before.State:
				t.Fatalf("%s was final, and became %s", before.State, e.State)
			case arrivals > 1:
				t.Fatal("two attempts have arrived")
			case notSent && arrivals > 0:
				t.Fatalf("it has arrived, and is shown as %+v", e)
			case e.State == TargetAccepted && arrivals == 0:
				t.Fatal("it is shown as delivered, and has not arrived")
			case e.State == Queued && inDoubt && kind != Undelivered:
				t.Fatalf("event %d has put it back in the queue without proof", kind)
			case e.State == SubmissionUnknown && !e.Attempt.Request.Equal(before.Attempt.Request):
				t.Fatal("a retry would send other bytes")
			}
			if e.State == Queued {
				arrived, inDoubt = false, false
			}
		}
	})
}
