package outbox

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/storage/profile"
)

// windows is a carrier that takes whole windows. It notes each call as its entries' IDs, in capitals on a retry.
type windows struct {
	script
	// outcomes has the kinds of event for each call in turn. After those, all is delivered.
	outcomes [][]EventKind
	// unsealable fails in its transaction.
	unsealable string
}

func (w *windows) Seal(ctx context.Context, window []Entry) (events []Event) {
	for i, e := range window {
		ev := w.script.Seal(ctx, window[i:])[0]
		if e.ID == w.unsealable {
			ev.Seal = func(*profile.Tx) (*Attempt, error) { return nil, errors.New("not now") }
		}
		events = append(events, ev)
	}
	return events
}

func (w *windows) Submit(_ context.Context, window []Entry) (events []Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var call string
	for _, e := range window {
		call += e.ID
	}
	if window[0].State == SubmissionUnknown {
		call = strings.ToUpper(call)
	}
	kinds := slices.Repeat([]EventKind{Delivered}, len(window))
	if len(w.sent) < len(w.outcomes) {
		kinds = w.outcomes[len(w.sent)]
	}
	w.sent = append(w.sent, call)
	for _, kind := range kinds {
		events = append(events, Event{Kind: kind})
	}
	return events
}

func TestWhatFollowsAWindow(t *testing.T) {
	for name, c := range map[string]struct {
		outcomes             [][]EventKind
		unsealable, canceled string
		calls                string
	}{
		"a refusal for now":     {outcomes: [][]EventKind{{Delivered, Delivered, Held}}, calls: "abcdef cd ef"},
		"a refusal for good":    {outcomes: [][]EventKind{{Delivered, Refused}}, calls: "abcdef c de f"},
		"no answer":             {outcomes: [][]EventKind{{NoAnswer}}, calls: "abcdef A BC DEF"},
		"a refused retry":       {outcomes: [][]EventKind{{NoAnswer}, {Delivered}, {Held}}, calls: "abcdef A BC B CD EF"},
		"proof for one of them": {outcomes: [][]EventKind{{NoAnswer}, {Delivered}, {Undelivered}}, calls: "abcdef A BC b CD EF"},
		"one is unsealable":     {unsealable: "c", calls: "ab"},
		"one is canceled":       {canceled: "c", calls: "abdef"},
	} {
		t.Run(name, func(t *testing.T) {
			w := &windows{outcomes: c.outcomes, unsealable: c.unsealable}
			w.sealing = func(e Entry) {
				if e.ID == c.canceled {
					w.update(func(tx *profile.Tx) { w.Apply(tx, e, Event{Kind: Withdrawn}) })
				}
			}
			run(t, &w.script, func() {
				w.Register("direct", w)
				w.add("chat", "a", "b", "c", "d", "e", "f")
				time.Sleep(time.Minute)
				w.want(strings.Fields(c.calls)...)
			})
		})
	}
}
