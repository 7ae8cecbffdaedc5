package sending

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/storage/profile"
)

// removalPatience bounds the wait for a relay that last said that this device is not the account's.
const removalPatience = 5 * time.Second

// Wait connects, and waits until a message has reached a state or has ended. Waiting for
// [outbox.Queued] only reads the receipt.
func (s *Sender) Wait(ctx context.Context, id string, until outbox.State) (receipt Receipt, err error) {
	switch until {
	case outbox.Queued:
	case outbox.RelayAccepted, outbox.TargetAccepted:
		s.net.GoOnline()
	default:
		return receipt, fault.New(fault.BadInput, "one can wait for queued, relay_accepted or target_accepted")
	}
	if until != outbox.Queued {
		s.AskIfRemoved(ctx)
	}
	err = s.Committed.Until(ctx, func() (done bool, err error) {
		if err := s.failIfRemoved(id, until); err != nil {
			return false, err
		}
		err = s.Store.View(func(tx *profile.Tx) error {
			pending, err := s.Pending(tx, id)
			e, _ := outbox.Get(tx, id)
			receipt = pending.Receipt
			safe := receipt.State == outbox.RelayAccepted && e.Attempt != nil && e.Attempt.Relay.ID != s.State().EmbeddedID
			done = until == outbox.Queued || receipt.State.Final() || until == outbox.RelayAccepted && safe
			return err
		})
		return done, err
	})
	return receipt, err
}

// failIfRemoved ends what somebody is waiting for on a device that has turned out to be removed.
func (s *Sender) failIfRemoved(id string, until outbox.State) error {
	why := s.mayQueue()
	if why == nil || until == outbox.Queued {
		return nil
	}
	return s.Store.Update(func(tx *profile.Tx) error {
		if e, ok := outbox.Get(tx, id); ok && !e.State.Final() {
			s.Outbox.Apply(tx, e, outbox.Event{Kind: outbox.Lost, Reason: why.Error()})
		}
		return nil
	})
}

// AskIfRemoved lets the home relay take back what it said, as it does once a restore is mended.
func (s *Sender) AskIfRemoved(ctx context.Context) {
	if s.State().Removed {
		timed, cancel := context.WithTimeout(ctx, removalPatience)
		defer cancel()
		s.net.GoOnline()
		s.Pool.Retry()
		_, _ = s.HomeConn(timed) // the account's state shows how it went
	}
}

// mayQueue refuses a device that nothing would ever leave.
func (s *Sender) mayQueue() error {
	if s.State().Removed {
		return account.ErrRemoved
	}
	return nil
}
