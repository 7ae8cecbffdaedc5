package sending

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/edits"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/storage/profile"
)

// Cancel withdraws what is still queued, or takes what has failed off the outbox.
func (s *Sender) Cancel(id string) (Pending, error) {
	return core.Write(s.Store, func(tx *profile.Tx) (Pending, error) {
		p, err := s.Pending(tx, id)
		switch e, _ := outbox.Get(tx, id); {
		case err != nil || p.State == outbox.Canceled:
		case p.State == outbox.Failed:
			outbox.Forget(tx, e)
		case p.State == outbox.Queued:
			if err := edits.MayCancel(e); err != nil {
				return p, err
			}
			e = s.Outbox.Apply(tx, e, outbox.Event{Kind: outbox.Withdrawn, Reason: "you canceled it"})
			p.Receipt = Receipt{State: outbox.Canceled, Reason: e.Reason}
		default:
			err = fault.New(fault.NotAllowed, "it has been sent, and can no longer be canceled")
		}
		return p, err
	})
}

// Retry queues what has failed or was canceled again, as newID. Of anything unfinished it ends the wait.
func (s *Sender) Retry(ctx context.Context, id, newID string) (Pending, error) {
	s.AskIfRemoved(ctx)
	if err := s.mayQueue(); err != nil {
		return Pending{}, err
	}
	return core.Write(s.Store, func(tx *profile.Tx) (Pending, error) {
		if p, err := s.Pending(tx, newID); err == nil { // the same call again
			return p, nil
		}
		p, err := s.Pending(tx, id)
		switch {
		case err != nil:
			return p, err
		case p.State == outbox.TargetAccepted:
			return p, fault.New(fault.NotAllowed, "it has been delivered already")
		case p.State != outbox.Failed && p.State != outbox.Canceled:
			tx.OnCommit(s.Pool.Retry)
			s.Outbox.WakeChat(tx, p.Chat)
			return p, nil
		}
		if err := s.requeue(tx, id, newID); err != nil {
			return p, err
		}
		return s.Pending(tx, newID)
	})
}

// requeue queues a copy of something that failed or was canceled.
func (s *Sender) requeue(tx *profile.Tx, id, newID string) error {
	e, _ := outbox.Get(tx, id)
	outbox.Forget(tx, e)
	if old, ok := history.Get(tx, id); ok {
		if !old.MayHaveArrived { // nobody has seen it, so the copy takes its place
			history.Delete(tx, id)
		}
		if !history.Has(tx, old.ReplyTo) {
			old.ReplyTo = ""
		}
		return s.Queue(tx, history.Message{ID: newID, Chat: old.Chat, Text: old.Text, Markdown: old.Markdown, ReplyTo: old.ReplyTo, Attachments: old.Attachments})
	}
	if e.Purpose == "" {
		return fault.New(fault.NotAllowed, "the message has been deleted")
	}
	if e.State != outbox.Failed {
		return fault.New(fault.NotAllowed, "this %s was withdrawn", e.Purpose).Try("make it anew")
	}
	s.book.Requeue(tx, e, newID)
	return nil
}
