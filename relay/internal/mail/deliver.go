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
	"github.com/godwit-im/godwit/relay/internal/routes"
	"github.com/godwit-im/godwit/relay/internal/worker"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	deliveryWorkers = 256
	// stopGrace is how long a stopping relay waits for the answer to a message
	// that it has written.
	stopGrace = 2 * time.Second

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

// deliver takes the message at the front of a lane one step further.
func (s *Service) deliver(ctx context.Context, task relaystore.Task) error {
	d, err := s.load(ctx, task)
	if err != nil {
		return err
	}
	if s.Now().Unix() >= d.Deadline {
		return s.conclude(ctx, d, protocol.Errorf(protocol.MessageExpired, "the recipient's relay did not take the message in time"))
	}
	home, _ := d.route.Home(s.Now())
	target := cmp.Or(d.Attempt.Target, home)
	switch {
	case target == "":
		return s.reroute(ctx, d)
	case target == s.ID:
		return s.deliverHere(ctx, d)
	case s.mesh.Allowed(target) != nil && target == home:
		denied, _ := errors.AsType[*protocol.Error](s.mesh.Allowed(target))
		return s.conclude(ctx, d, denied)
	case s.mesh.Allowed(target) != nil || s.probes.waitingFor(target) && !s.mesh.IsConnected(target):
		return s.unanswered(ctx, d, target)
	}

	s.routes.Suggest(d.route)
	wasUnsure := d.Attempt.Unsure
	err = s.call(ctx, d, target)
	refusal := mesh.Refusal(err)
	switch {
	case err == nil:
		return s.conclude(ctx, d, nil)
	case refusal == nil:
		return s.unanswered(ctx, d, target)
	case refusal.Code == protocol.RateLimited:
		d.Attempt.Unsure = wasUnsure // it may not have looked for an earlier copy
	case !refusal.Code.Temporary():
		d.Attempt.Unsure = wasUnsure && refusal.Code == protocol.MessageExpired
	}
	return s.refused(ctx, d, refusal)
}

// call writes the message to a relay, and notes in d that it did.
func (s *Service) call(ctx context.Context, d *delivery, target protocol.RelayID) error {
	var written atomic.Bool
	// The transport gives up on a call that stands still.
	calling, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Unix(d.Deadline, 0).Sub(s.Now()))
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		if written.Load() {
			worker.Nudge(nil).Wait(calling, stopGrace)
		}
		cancel()
	})()
	marked := d.result
	marked.Attempt.Target, marked.Attempt.Unsure, marked.Attempt.Reservation = target, true, ""

	answer, err := s.mesh.Transport().Call(calling, string(target), peer.Request{
		Method: methodDeliver,
		Params: jsontext.Value(d.params),
		BeforeWrite: func() (err error) {
			if d.marked != target {
				err = s.update(ctx, d, func(tx relaystore.Tx) error { return marked.save(tx, d.key) })
			}
			written.Store(err == nil)
			return err
		},
	})
	if !errors.Is(err, peer.ErrNotSent) {
		d.Attempt = marked.Attempt
	}
	var status protocol.DeliveryStatus
	if err == nil && (protocol.Decode(answer, &status) != nil || status.Status != protocol.TargetAccepted) {
		return protocol.Errorf(protocol.BadGateway, "the recipient's relay gave an invalid answer")
	}
	return err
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
		return s.finish(tx, d, nil, nil)
	})
	if refusal, ok := errors.AsType[*protocol.Error](err); ok {
		return s.refused(ctx, d, refusal)
	}
	return err
}

func (s *Service) refused(ctx context.Context, d *delivery, refusal *protocol.Error) error {
	switch code := refusal.Code; {
	case code.Routing():
		d.Attempt.Target = ""
		return s.reroute(ctx, d)
	case code == protocol.NotFound || code == protocol.InvalidState:
		return s.reroute(ctx, d)
	case code.Temporary() && refusal.Data.Reason != protocol.ReasonUnknownCode:
		return s.postpone(ctx, d, max(d.backoff(), protocol.RetryAfter(refusal)), nil)
	}
	return s.conclude(ctx, d, refusal)
}

// reroute looks for a newer route. The lane waits until there is one, or for its back-off.
func (s *Service) reroute(ctx context.Context, d *delivery) error {
	_, _ = s.routes.Refresh(ctx, d.To, routes.Trusted) // postpone reads the outcome
	return s.postpone(ctx, d, d.backoff(), new(noRelay))
}

// unanswered deals with a target that could not be reached, or did not answer.
func (s *Service) unanswered(ctx context.Context, d *delivery, target protocol.RelayID) error {
	home, _ := d.route.Home(s.Now())
	switch moved := home != "" && home != target; {
	case ctx.Err() != nil:
		return s.postpone(ctx, d, 0, nil)
	case moved && s.mesh.Open() && d.route.Godwit:
		// The recipient has itself declared the target its former home, and its
		// client shows a message once even if it finds it on both relays.
		d.Attempt = attempt{EarlierUnsure: d.Attempt.EarlierUnsure || d.Attempt.Unsure, Parked: d.Attempt.Parked}
		return s.postpone(ctx, d, 0, nil)
	case moved && d.task.Lane == laneOf(d.from, d.To):
		return s.setAside(ctx, d)
	case s.mesh.IsConnected(target):
		return s.postpone(ctx, d, d.backoff(), &target)
	}
	err := s.postpone(ctx, d, time.Hour, &target)
	s.startProbe(ctx, target)
	return err
}

// setAside moves a message that only a silent former home can settle to a lane
// of its own, so that those behind it go on to the new home.
func (s *Service) setAside(ctx context.Context, d *delivery) error {
	aside := relaystore.Task{Lane: d.task.Lane + "/" + string(d.id), Value: d.task.Value}
	return s.update(ctx, d, func(tx relaystore.Tx) error {
		return errors.Join(d.save(tx, d.key), deliveries.Finish(tx, d.task), deliveries.Add(tx, aside))
	})
}

func (d *delivery) backoff() time.Duration {
	d.Attempt.Tries++
	return worker.Jitter(min(firstRetry<<min(d.Attempt.Tries-1, 20), longestRetry))
}

// postpone stores the attempt, and makes the lane due after wait or at the
// deadline. If it waits for a relay, or for [noRelay], it is parked, so that a
// connection or a new route ends the wait early.
func (s *Service) postpone(ctx context.Context, d *delivery, wait time.Duration, waitsFor *protocol.RelayID) error {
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
		return errors.Join(err, next.save(tx, d.key), deliveries.Postpone(tx, d.task, due))
	})
}
