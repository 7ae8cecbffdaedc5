package mail

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/routes"
	"github.com/godwit-im/godwit/relay/internal/worker"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	deliveryWorkers = 256

	firstRetry   = 250 * time.Millisecond
	longestRetry = 5 * time.Minute
)

// Run delivers messages until ctx ends.
func (s *Service) Run(ctx context.Context) {
	// Another process may have delivered since this one last did.
	s.reservations.Clear()
	defer s.probes.forget()
	// Whom they waited for may be back, and their probes ended with the last run.
	if err := s.unparkAll(ctx, ""); err != nil && ctx.Err() == nil {
		s.Log.Error("waiting deliveries cannot be resumed", "error", err)
	}
	deliveries.Run(ctx, s.Env, deliveryWorkers, s.deliver)
}

// deliver takes the messages at the front of a lane one step further.
func (s *Service) deliver(ctx context.Context, task relaystore.Task) error {
	d, err := s.load(ctx, task)
	if err != nil {
		return err
	}
	if s.Now().Unix() >= d.Deadline {
		return s.conclude(ctx, window{d}, verdicts{protocol.Errorf(protocol.MessageExpired, "the recipient's relay did not take the message in time")})
	}
	home, _ := d.route.Home(s.Now())
	target := cmp.Or(d.Attempt.Target, home)
	switch {
	case target == "":
		return s.reroute(ctx, window{d})
	case target == s.ID:
		return s.deliverHere(ctx, d)
	case s.mesh.Allowed(target) != nil && target == home:
		denied, _ := errors.AsType[*protocol.Error](s.mesh.Allowed(target))
		return s.conclude(ctx, window{d}, verdicts{denied})
	}
	w, err := s.widen(ctx, d, target)
	if err != nil {
		return err
	}
	if s.mesh.Allowed(target) != nil || s.probes.waitingFor(target) && !s.mesh.IsConnected(target) {
		return s.unanswered(ctx, w, target)
	}
	s.routes.Suggest(d.route)
	answers := s.handOver(ctx, w, target)
	if len(answers) == 0 {
		return s.unanswered(ctx, w, target)
	}
	return s.answered(ctx, w, answers)
}

// deliverHere completes a delivery whose recipient has moved to this relay.
func (s *Service) deliverHere(ctx context.Context, d *delivery) error {
	var params protocol.DeliverParams
	if err := protocol.Decode(d.params, &params); err != nil {
		return err
	}
	p := newParcel(params, d.params)
	err := s.update(ctx, d, func(tx relaystore.Tx) error {
		if _, err := s.receive(tx, p); err != nil {
			return err
		}
		return s.settle(tx, window{d}, verdicts{nil})
	})
	if refusal, ok := errors.AsType[*protocol.Error](err); ok {
		return s.answered(ctx, window{d}, verdicts{refusal})
	}
	return err
}

// answered ends the deliveries that have a final verdict. If the last verdict is another, its
// message holds up the rest of the lane.
func (s *Service) answered(ctx context.Context, w window, answers verdicts) error {
	last := len(answers) - 1
	refusal := answers[last]
	if refusal == nil || refusal.EndsDelivery() {
		return s.conclude(ctx, w, answers)
	}
	if last > 0 {
		if err := s.conclude(ctx, w, answers[:last]); err != nil {
			return err
		}
	}
	rest := w[last:]
	if refusal.Code.Temporary() {
		return s.postpone(ctx, rest, max(rest[0].backoff(), protocol.RetryAfter(refusal)), nil)
	}
	if refusal.Code.Routing() {
		// The relay never took this message, so it took none of those behind it either.
		for _, d := range rest {
			d.Attempt.Target, d.Attempt.Unsure = "", false
		}
	}
	return s.reroute(ctx, rest)
}

// reroute looks for a newer route. The lane waits until there is one, or for its back-off.
func (s *Service) reroute(ctx context.Context, w window) error {
	_, _ = s.routes.Refresh(ctx, w[0].To, routes.Trusted) // postpone reads the outcome
	return s.postpone(ctx, w, w[0].backoff(), new(noRelay))
}

// unanswered deals with a target that could not be reached, or did not answer.
func (s *Service) unanswered(ctx context.Context, w window, target protocol.RelayID) error {
	first := w[0]
	home, _ := first.route.Home(s.Now())
	switch moved := home != "" && home != target; {
	case ctx.Err() != nil:
		return s.postpone(ctx, w, 0, nil)
	case moved && s.mesh.Open() && first.route.Godwit:
		// The recipient has itself declared the target its former home, and its
		// client shows a message once even if it finds it on both relays.
		for _, d := range w {
			d.Attempt = attempt{EarlierUnsure: d.Attempt.EarlierUnsure || d.Attempt.Unsure, Parked: d.Attempt.Parked}
		}
		return s.postpone(ctx, w, 0, nil)
	case moved && first.task.Lane == laneOf(first.from, first.To):
		return s.setAside(ctx, w)
	case s.mesh.IsConnected(target):
		return s.postpone(ctx, w, first.backoff(), &target)
	}
	err := s.postpone(ctx, w, time.Hour, &target)
	s.startProbe(ctx, target)
	return err
}

// setAside moves messages that only a silent former home can settle to a lane
// of their own, so that those behind them go on to the new home.
func (s *Service) setAside(ctx context.Context, w window) error {
	aside := w[0].task.Lane + "/" + string(w[0].id)
	return s.update(ctx, w[0], func(tx relaystore.Tx) error {
		err := w.save(tx)
		for _, d := range w {
			err = errors.Join(err, deliveries.Finish(tx, d.task), deliveries.Add(tx, relaystore.Task{Lane: aside, Value: d.task.Value}))
		}
		return err
	})
}

func (d *delivery) backoff() time.Duration {
	d.Attempt.Tries++
	return worker.Jitter(min(firstRetry<<min(d.Attempt.Tries-1, 20), longestRetry))
}

// postpone stores the attempts, and makes the lane due after wait or at the
// deadline. If it waits for a relay, or for [noRelay], it is parked, so that a
// connection or a new route ends the wait early.
func (s *Service) postpone(ctx context.Context, w window, wait time.Duration, waitsFor *protocol.RelayID) error {
	d := w[0]
	return s.update(ctx, d, func(tx relaystore.Tx) error {
		next, now := d.result, s.Now()
		due := now.Add(min(wait, time.Unix(d.Deadline, 0).Sub(now)))
		next.Attempt.Parked, next.Attempt.Reservation = "", ""
		route, err := s.routes.Known(tx, d.To)
		switch {
		case err != nil || waitsFor == nil:
		case route.Content != d.route.Content:
			due = now
		default:
			next.Attempt.Parked = parkedKey(*waitsFor, d.task.Lane)
			err = parked.Put(tx, next.Attempt.Parked, protocol.None{})
		}
		return errors.Join(err, next.save(tx, d.key), w[1:].save(tx), deliveries.Postpone(tx, d.task, due))
	})
}
