package mail

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/routes"
	"github.com/godwit-im/godwit/relay/internal/worker"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	// sent holds the results of the sending side, by [messageKey].
	sent = relaystore.Table[result]("sent")
	// deliveries has a lane for each sender and recipient.
	deliveries = worker.Queue("deliveries")
)

// Pending counts the messages that still wait for delivery.
func Pending(r relaystore.Reader) (int, error) { return r.Queued(string(deliveries)) }

// result is what the sender's relay keeps of a message that it accepted.
type result struct {
	Digest   protocol.Digest         `json:"digest"`
	Status   protocol.DeliveryStatus `json:"status"`
	To       protocol.AccountID      `json:"to"`
	Keep     int64                   `json:"keep"`
	Deadline int64                   `json:"deadline,omitzero"`
	Attempt  attempt                 `json:"attempt,omitzero"`
	// Receipt is set if the message reached its recipient's timeline as it was accepted.
	Receipt *receipt `json:"receipt,omitzero"`
}

func (r result) save(tx relaystore.Tx, key string) error {
	return sent.PutUntil(tx, key, r, time.Unix(r.Keep, 0))
}

// attempt is how far a delivery has come.
type attempt struct {
	// Target is the relay to which the message was written. The message stays
	// bound to it until it disowns the recipient.
	Target protocol.RelayID `json:"target,omitzero"`
	// Unsure says that Target may have accepted it, and EarlierUnsure that an earlier one may.
	Unsure        bool `json:"unsure,omitzero"`
	EarlierUnsure bool `json:"doubt,omitzero"`
	// Reservation is set if Target was noted ahead of the write; see [reservation].
	Reservation string `json:"reservation,omitzero"`
	Tries       int    `json:"tries,omitzero"`
	// Parked is its key in [parked], if it has one.
	Parked string `json:"parked,omitzero"`
}

// reservation saves the commit that would mark a delivery as attempted. If the
// recipient's relay is connected, the commit that puts the message at the front
// of its lane marks it too. This process remembers that nothing is written yet,
// so a failed dial still leaves the message free. After a crash the mark stands.
type reservation struct {
	service *Service
	id      string
	used    bool
}

// newReservation is called before the transaction, as a worker may act on the
// commit before the transaction returns.
func (s *Service) newReservation() *reservation {
	r := &reservation{service: s, id: protocol.Random(12).String()}
	s.reservations.Store(r.id, nil)
	return r
}

func (s *Service) reserve(home protocol.RelayID, r *reservation) attempt {
	r.used = home != s.ID && s.mesh.IsConnected(home)
	if !r.used {
		return attempt{}
	}
	return attempt{Target: home, Unsure: true, Reservation: r.id}
}

// settle is called with the transaction's outcome.
func (r *reservation) settle(err error) {
	if err != nil || !r.used {
		r.service.reservations.Delete(r.id)
	}
}

// laneOf starts with the recipient, so that its lanes can be found when it moves.
func laneOf(from, to protocol.AccountID) string { return string(to) + "/" + string(from) }

// A task's value is the message's key, a space, and the parameters of message.deliver.
func newTask(e protocol.Envelope, params protocol.Doc) relaystore.Task {
	return relaystore.Task{Lane: laneOf(e.From, e.To), Value: append([]byte(messageKey(e.From, e.MessageID)+" "), params...)}
}

func splitTask(task relaystore.Task) (key string, params protocol.Doc) {
	before, after, _ := bytes.Cut(task.Value, []byte(" "))
	return string(before), after
}

// delivery is a task of a leased lane, with its records. Only the lane's worker changes them.
type delivery struct {
	result
	task   relaystore.Task
	key    string
	from   protocol.AccountID
	id     protocol.MessageID
	params protocol.Doc
	route  routes.Known
	// marked is the relay that the store says may have the message.
	marked protocol.RelayID
}

func readDelivery(r relaystore.Reader, task relaystore.Task) (d *delivery, err error) {
	d = &delivery{task: task}
	d.key, d.params = splitTask(task)
	from, id, _ := strings.Cut(d.key, "/")
	to, _, _ := strings.Cut(task.Lane, "/")
	d.from, d.id = protocol.AccountID(from), protocol.MessageID(id)
	d.result, _, err = sent.Get(r, d.key)
	d.To = protocol.AccountID(to) // also if the result has expired
	if d.Attempt.Unsure {
		d.marked = d.Attempt.Target
	}
	return d, err
}

// load reads the first delivery of a lane.
func (s *Service) load(ctx context.Context, task relaystore.Task) (*delivery, error) {
	d, err := core.View(ctx, s.Store, func(r relaystore.Reader) (*delivery, error) {
		d, err := readDelivery(r, task)
		if err == nil {
			d.route, err = s.routes.Known(r, d.To)
		}
		return d, err
	})
	if err != nil {
		return nil, err
	}
	if _, unwritten := s.reservations.LoadAndDelete(d.Attempt.Reservation); unwritten {
		d.Attempt = attempt{}
	}
	return d, nil
}

var errSettled = errors.New("another process has settled the delivery")

// update stores a step of the lane that starts with d, also while the relay is stopping.
func (s *Service) update(ctx context.Context, d *delivery, fn func(relaystore.Tx) error) error {
	return s.Store.Update(context.WithoutCancel(ctx), scopes(d.from, d.To), func(tx relaystore.Tx) error {
		// A process that lost the database may find that its successor was quicker.
		if front, found, err := deliveries.Oldest(tx, d.task.Lane); !found || front.ID != d.task.ID {
			return protocol.First(err, errSettled)
		}
		if err := parked.Delete(tx, d.Attempt.Parked); err != nil {
			return err
		}
		return fn(tx)
	})
}

// conclude ends the first deliveries of a window, each as accepted or as failed for its verdict.
func (s *Service) conclude(ctx context.Context, w window, answers verdicts) error {
	next := s.newReservation()
	err := s.update(ctx, w[0], func(tx relaystore.Tx) error {
		if err := s.settle(tx, w, answers); err != nil || len(answers) < len(w) {
			return err
		}
		return s.reserveFront(tx, w[0], next)
	})
	next.settle(err)
	return err
}

// settle stores and announces the verdicts, and stores the attempts of the window's other messages.
func (s *Service) settle(tx relaystore.Tx, w window, answers verdicts) error {
	size := 0
	for i, cause := range answers {
		if err := w[i].finish(tx, cause); err != nil {
			return err
		}
		size += len(w[i].task.Value)
	}
	return errors.Join(refund(tx, w[0].from, outgoingPool, size), w[len(answers):].save(tx))
}

func (d *delivery) finish(tx relaystore.Tx, cause *protocol.Error) error {
	final := d.result
	final.Attempt, final.Status.Status = attempt{}, protocol.TargetAccepted
	if cause != nil {
		final.Status.Status, final.Status.Error = protocol.DeliveryFailed, d.Attempt.explain(cause)
	}
	if final.Keep != 0 { // or else the relay was off for longer than results are kept
		if err := final.save(tx, d.key); err != nil {
			return err
		}
		api.Notify(tx, api.Notice{
			Topic: api.AccountTopic(d.from), Method: protocol.NotifyDelivery, Key: string(d.id),
			Params: protocol.MustEncode(protocol.DeliveryChanged{MessageID: d.id, Delivery: final.Status}),
		})
	}
	return deliveries.Finish(tx, d.task)
}

// reserveFront makes the reservation for the message that is now first in d's lane, unless an earlier
// window has taken that along.
func (s *Service) reserveFront(tx relaystore.Tx, d *delivery, next *reservation) error {
	task, found, err := deliveries.Oldest(tx, d.task.Lane)
	if !found {
		return err
	}
	key, _ := splitTask(task)
	front, found, err := sent.Get(tx, key)
	if !found || front.Attempt != (attempt{}) {
		return err
	}
	home, _ := d.route.Home(s.Now())
	front.Attempt = s.reserve(home, next)
	return front.save(tx, key)
}

// explain marks a failure as undelivered exactly if that is certain.
func (a attempt) explain(cause *protocol.Error) *protocol.Error {
	switch certain, reason := !a.Unsure && !a.EarlierUnsure, cause.Data.Reason; {
	case certain && reason == "":
		return cause.Because(protocol.ReasonUndelivered)
	case !certain && reason == protocol.ReasonUndelivered:
		return cause.Because("")
	}
	return cause
}
