package client

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/amend"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/files"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

var (
	sendOp   = define("send", (*owner).send)
	waitOp   = define("wait", (*owner).wait)
	outboxOp = define("outbox", (*owner).outbox)
	cancelOp = define("cancel", (*owner).cancel)
	retryOp  = define("retry", (*owner).retry)
	syncOp   = define("sync", (*owner).sync)
)

// removalPatience bounds the wait for a relay that last said that this device is not the account's.
const removalPatience = 5 * time.Second

// askIfRemoved lets the home relay take back what it said, as it does once a restore is mended.
func (o *owner) askIfRemoved(ctx context.Context) {
	if o.Standing().Removed {
		timed, cancel := context.WithTimeout(ctx, removalPatience)
		defer cancel()
		_, _ = o.devicesOnline().HomeConn(timed) // the standing shows how it went
	}
}

// mayQueue refuses a device that nothing would ever leave.
func (o *owner) mayQueue() error {
	if o.Standing().Removed {
		return account.ErrRemoved
	}
	return nil
}

func (o *owner) send(ctx context.Context, p sendParams) (Message, error) {
	o.askIfRemoved(ctx)
	return write(o, func(tx *profile.Tx) (Message, error) {
		m, err := o.compose(tx, p, nil)
		if err == nil && len(m.Files) == 0 { // which a repeat may have
			o.Outbox.Hasten(tx, m.ID, m.Chat)
		}
		return m, err
	})
}

// compose queues a message that the user wrote, unless it is a repeat.
func (o *owner) compose(tx *profile.Tx, p sendParams, attachments []protocol.ContentReference) (_ Message, err error) {
	if err := o.mayQueue(); err != nil {
		return Message{}, err
	}
	m := history.Message{
		ID: p.ID, Chat: p.Chat, Text: cleanText(p.Message.Text), Markdown: p.Message.Markdown,
		ReplyTo: p.Message.ReplyTo, Attachments: attachments,
	}
	if parent, ok := history.Get(tx, m.ReplyTo); ok && !p.Typed {
		m.Depth = max(parent.Depth, 0) + 1
	}
	if p.Message.Key == "" {
		err = o.Queue(tx, m)
	} else {
		m.ID, err = o.QueueOnce(tx, m, p.Message.Key)
	}
	if err != nil {
		return Message{}, err
	}
	if trace := history.Erased(tx, m.ID); trace != nil { // a repeat of one that has been deleted since
		receipt := Receipt{State: State(trace.State), MayHaveArrived: trace.MayHaveArrived}
		return Message{ID: m.ID, Chat: m.Chat, From: string(o.Account), Mine: true, Receipt: receipt}, nil
	}
	return o.messageByID(tx, m.ID)
}

// pending describes an outbox entry, or a message whose entry has gone.
func (o *owner) pending(tx *profile.Tx, id string) (Pending, error) {
	m, isMessage := history.Get(tx, id)
	if m.Text == "" && len(m.Attachments) > 0 {
		m.Text = files.Name(m.Attachments[0])
	}
	e, isEntry := outbox.Get(tx, id)
	p := Pending{ID: id, Chat: m.Chat, Text: m.Text, QueuedAt: m.SentAt, Receipt: Receipt{State(m.State), m.Reason, m.MayHaveArrived}}
	switch trace := history.Erased(tx, id); {
	case isEntry:
		p.Chat, p.Text, p.QueuedAt = e.Chat, cmp.Or(e.Purpose, m.Text), e.QueuedAt
		p.Receipt = Receipt{State(e.State), e.Reason, e.MayHaveArrived}
	case trace != nil && trace.State != "":
		p.Chat, p.Receipt = trace.Chat, Receipt{State: State(trace.State), MayHaveArrived: trace.MayHaveArrived}
	case !isMessage || m.State == "":
		return p, &Error{Code: CodeNotFound, Message: "nothing with that ID was sent from this device"}
	}
	chat, _ := history.GetChat(tx, p.Chat)
	p.Receipt = explained(p.Receipt, o.whyWaiting(tx, p.Chat))
	p.Name = cmp.Or(chat.Name, contacts.NameOf(tx, protocol.AccountID(p.Chat), ""))
	return p, nil
}

func (o *owner) wait(ctx context.Context, p waitParams) (receipt Receipt, err error) {
	switch p.Until {
	case Queued:
	case RelayAccepted, TargetAccepted:
		o.GoOnline()
	default:
		return receipt, &Error{Code: CodeBadInput, Message: "one can wait for queued, relay_accepted or target_accepted"}
	}
	if p.Until != Queued {
		o.askIfRemoved(ctx)
	}
	err = o.Committed.Until(ctx, func() (done bool, err error) {
		if err := o.failIfRemoved(p); err != nil {
			return false, err
		}
		err = o.Store.View(func(tx *profile.Tx) error {
			pending, err := o.pending(tx, p.ID)
			e, _ := outbox.Get(tx, p.ID)
			receipt = pending.Receipt
			safe := receipt.State == RelayAccepted && e.Attempt != nil && e.Attempt.Relay.ID != o.Standing().EmbeddedID
			done = p.Until == Queued || outbox.State(receipt.State).Final() || p.Until == RelayAccepted && safe
			return err
		})
		return done, err
	})
	if err == nil && receipt.State == Queued && receipt.Reason == "" { // no lane has looked at it yet
		receipt.Reason = describe(o.Pool.State(o.Standing().Home.ID).Err)
	}
	return receipt, err
}

// failIfRemoved ends what somebody is waiting for on a device that has turned out to be removed.
func (o *owner) failIfRemoved(p waitParams) error {
	why := o.mayQueue()
	if why == nil || p.Until == Queued {
		return nil
	}
	return o.Store.Update(func(tx *profile.Tx) error {
		if e, ok := outbox.Get(tx, p.ID); ok && !e.State.Final() {
			o.Outbox.Apply(tx, e, outbox.Event{Kind: outbox.Lost, Reason: why.Error()})
		}
		return nil
	})
}

func (o *owner) outbox(context.Context, none) ([]Pending, error) {
	return profile.Read(o.Store, func(tx *profile.Tx) []Pending {
		var list []Pending
		for _, e := range outbox.List(tx) {
			if p, err := o.pending(tx, e.ID); err == nil && !e.Quiet {
				p.Can = slices.DeleteFunc(e.State.Abilities(), func(a Ability) bool { return a == CanCancel && amend.MayCancel(e) != nil })
				list = append(list, p)
			}
		}
		return list
	})
}

func (o *owner) cancel(_ context.Context, id string) (Pending, error) {
	return write(o, func(tx *profile.Tx) (Pending, error) {
		p, err := o.pending(tx, id)
		switch e, _ := outbox.Get(tx, id); {
		case err != nil || p.State == Canceled:
		case p.State == Failed:
			outbox.Forget(tx, e)
		case p.State == Queued:
			if err := amend.MayCancel(e); err != nil {
				return p, err
			}
			e = o.Outbox.Apply(tx, e, outbox.Event{Kind: outbox.Withdrawn, Reason: "you canceled it"})
			p.Receipt = Receipt{State: Canceled, Reason: e.Reason}
		default:
			err = &Error{Code: CodeNotAllowed, Message: "it has been sent, and can no longer be canceled"}
		}
		return p, err
	})
}

func (o *owner) retry(ctx context.Context, params retryParams) (Pending, error) {
	o.askIfRemoved(ctx)
	if err := o.mayQueue(); err != nil {
		return Pending{}, err
	}
	return write(o, func(tx *profile.Tx) (Pending, error) {
		if p, err := o.pending(tx, params.NewID); err == nil { // the same call again
			return p, nil
		}
		p, err := o.pending(tx, params.ID)
		switch {
		case err != nil:
			return p, err
		case p.State == TargetAccepted:
			return p, &Error{Code: CodeNotAllowed, Message: "it has been delivered already"}
		case p.State != Failed && p.State != Canceled:
			tx.OnCommit(o.Pool.Retry)
			o.Outbox.WakeChat(tx, p.Chat)
			return p, nil
		}
		if err := o.requeue(tx, params.ID, params.NewID); err != nil {
			return p, err
		}
		return o.pending(tx, params.NewID)
	})
}

// requeue queues a copy of something that failed or was canceled.
func (o *owner) requeue(tx *profile.Tx, id, newID string) error {
	e, _ := outbox.Get(tx, id)
	outbox.Forget(tx, e)
	if old, ok := history.Get(tx, id); ok {
		if !old.MayHaveArrived { // nobody has seen it, so the copy takes its place
			history.Delete(tx, id)
		}
		if !history.Has(tx, old.ReplyTo) {
			old.ReplyTo = ""
		}
		return o.Queue(tx, history.Message{ID: newID, Chat: old.Chat, Text: old.Text, Markdown: old.Markdown, ReplyTo: old.ReplyTo, Attachments: old.Attachments})
	}
	if e.Purpose == "" {
		return &Error{Code: CodeNotAllowed, Message: "the message has been deleted"}
	}
	if e.State != outbox.Failed {
		return &Error{CodeNotAllowed, "this " + e.Purpose + " was withdrawn", "make it anew"}
	}
	o.Contacts.Requeue(tx, e, newID)
	return nil
}

func (o *owner) sync(ctx context.Context, _ none) (Synced, error) {
	if err := o.Sync(ctx); err != nil {
		return Synced{}, err
	}
	counts, err := profile.Read(o.Store, outbox.GetCounts)
	return Synced{Received: o.Inbox.TakeArrivals(), Pending: counts.Unsent + counts.Accepted}, err
}
