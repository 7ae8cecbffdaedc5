package mail

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/mesh"
	"github.com/godwit-im/godwit/relay/internal/peer"
	"github.com/godwit-im/godwit/relay/internal/worker"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	// windowBytes bounds a window of several messages.
	windowBytes = 512 << 10
	// stopGrace is how long a stopping relay waits for the answer to messages
	// that it has written.
	stopGrace = 2 * time.Second
)

// window is the first messages of a lane, all for one relay. It is never empty. The first stands for
// the lane: it has the route, the back-off and the place among the parked.
type window []*delivery

// verdicts are a relay's answers to the first messages of a window. An acceptance is nil.
type verdicts []*protocol.Error

func (w window) save(tx relaystore.Tx) (err error) {
	for _, d := range w {
		err = errors.Join(err, d.save(tx, d.key))
	}
	return err
}

func (s *Service) takesWindows(relay protocol.RelayID) bool {
	return s.mesh.Contact(relay).Descriptor.Has(protocol.CapLanes)
}

// widen returns the first message of a lane with those behind it that go to the same relay. After a
// failed try it adds only those that are bound to that relay already, so that a lost answer leaves no
// more in doubt, and a full mailbox is offered one message.
func (s *Service) widen(ctx context.Context, first *delivery, target protocol.RelayID) (w window, _ error) {
	unbound, _ := first.route.Home(s.Now())
	if unbound == target && !s.takesWindows(target) {
		return window{first}, nil
	}
	if first.Attempt.Unsure || first.Attempt.Tries > 0 {
		unbound = noRelay
	}
	err := s.Store.View(ctx, func(r relaystore.Reader) error {
		tasks, err := r.Front(string(deliveries), first.task.Lane, protocol.MaxLaneMessages, windowBytes)
		if len(tasks) == 0 || tasks[0].ID != first.task.ID {
			return protocol.First(err, errSettled)
		}
		w = window{first}
		size := len(first.task.Value)
		for _, task := range tasks[1:] {
			d, err := readDelivery(r, task)
			size += len(task.Value)
			if err != nil || size > windowBytes || s.Now().Unix() >= d.Deadline || cmp.Or(d.Attempt.Target, unbound) != target {
				return err
			}
			d.route = first.route
			w = append(w, d)
		}
		return nil
	})
	return w, err
}

// handOver offers a window to a relay, and notes in it what that relay may have now. Without an
// answer there are no verdicts.
func (s *Service) handOver(ctx context.Context, w window, target protocol.RelayID) verdicts {
	if !s.takesWindows(target) {
		w = w[:1]
	}
	answer, err := s.call(ctx, w, target)
	if errors.Is(err, peer.ErrNotSent) {
		return nil
	}
	var answers verdicts
	switch refusal := mesh.Refusal(err); {
	case err == nil:
		answers = w.read(answer)
	case refusal != nil && len(w) > 1 && (refusal.EndsDelivery() || !refusal.Code.Temporary()):
		return s.handOver(ctx, w[:1], target) // it is the call that was refused, and no message
	case refusal != nil:
		answers = verdicts{refusal}
	}
	for i, d := range w {
		d.Attempt = d.Attempt.after(target, answers, i)
	}
	return answers
}

// written is the attempt of a message that target may have.
func (a attempt) written(target protocol.RelayID) attempt {
	a.Target, a.Unsure, a.Reservation = target, true, ""
	return a
}

// after is the attempt of a window's message i, once the window was written to target.
func (a attempt) after(target protocol.RelayID, answers verdicts, i int) attempt {
	next := a.written(target)
	if len(answers) == 0 {
		return next
	}
	switch refusal := answers[min(i, len(answers)-1)]; {
	case refusal != nil && refusal.Code.Temporary() && refusal.Code != protocol.RateLimited:
		// The relay itself may not know whether its commit was made.
	case i >= len(answers):
		return a
	case refusal == nil:
	case refusal.Code == protocol.RateLimited || refusal.Code == protocol.MessageExpired:
		next.Unsure = a.Unsure // it may not have looked for an earlier copy, or no longer know of one
	default:
		next.Unsure = false
	}
	return next
}

// call writes a window to a relay, once the store says that the relay may have it.
func (s *Service) call(ctx context.Context, w window, target protocol.RelayID) (jsontext.Value, error) {
	var written atomic.Bool
	// The transport gives up on a call that stands still.
	calling, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Unix(w[0].Deadline, 0).Sub(s.Now()))
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		if written.Load() {
			worker.Nudge(nil).Wait(calling, stopGrace)
		}
		cancel()
	})()
	req := w.request()
	req.BeforeWrite = func() error {
		err := s.mark(ctx, w, target)
		written.Store(err == nil)
		return err
	}
	return s.mesh.Transport().Call(calling, string(target), req)
}

func (s *Service) mark(ctx context.Context, w window, target protocol.RelayID) error {
	var unmarked window
	for _, d := range w {
		if d.marked != target {
			marked := *d
			marked.Attempt = d.Attempt.written(target)
			unmarked = append(unmarked, &marked)
		}
	}
	if len(unmarked) == 0 {
		return nil
	}
	return s.update(ctx, w[0], unmarked.save)
}

// request is the specification's message.deliver for a window of one.
func (w window) request() peer.Request {
	if len(w) == 1 {
		return peer.Request{Method: methodDeliver, Params: jsontext.Value(w[0].params)}
	}
	params := []byte(`{"messages":[`)
	for _, d := range w {
		params = append(append(params, d.params...), ',')
	}
	return peer.Request{Method: protocol.LaneDeliver, Params: append(params[:len(params)-1], `]}`...)}
}

// read takes the result of [window.request].
func (w window) read(answer []byte) (answers verdicts) {
	invalid := verdicts{protocol.Errorf(protocol.BadGateway, "the recipient's relay gave an invalid answer")}
	if len(w) == 1 {
		var status protocol.DeliveryStatus
		if protocol.Decode(answer, &status) != nil || status.Status != protocol.TargetAccepted {
			return invalid
		}
		return verdicts{nil}
	}
	var lane protocol.LaneResult
	if protocol.Decode(answer, &lane) != nil || len(lane.Results) > len(w) {
		return invalid
	}
	for _, status := range lane.Results {
		switch {
		case status.Error == nil:
			answers = append(answers, nil)
		case status.Error.Code.Known():
			answers = append(answers, mesh.Refusal(status.Error))
		default:
			unknown := protocol.Errorf(protocol.BadGateway, "the recipient's relay refused with an unknown code")
			answers = append(answers, unknown.Because(protocol.ReasonUnknownCode))
		}
	}
	return answers
}
