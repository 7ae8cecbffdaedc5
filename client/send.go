package client

import (
	"context"
	"errors"
	"time"

	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/sending"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// MaxTextSize is the longest text of a message, in UTF-8 bytes.
const MaxTextSize = 64 << 10

// State is how far a message has got.
type State = history.SendState

// The send states. The last three are final.
const (
	Queued            = history.Queued            // "queued": stored here; no relay has it
	Submitting        = history.Submitting        // "submitting": on its way
	SubmissionUnknown = history.SubmissionUnknown // "submission_unknown": sent without an answer; being sent again
	RelayAccepted     = history.RelayAccepted     // "relay_accepted": the user's relay has taken responsibility
	TargetAccepted    = history.TargetAccepted    // "target_accepted": the recipient's relay, or the host, has it; not "read"
	Failed            = history.Failed            // "failed"
	Canceled          = history.Canceled          // "canceled"
)

// Receipt is what is known of a message's delivery:
//
//	State          State
//	Reason         string // why it failed, or what it is waiting for
//	MayHaveArrived bool   // it is unconfirmed, or failed without proof
type Receipt = sending.Receipt

// Outgoing is a message to send.
type Outgoing struct {
	// Text loses a leading BOM, and CRLF in it becomes LF.
	Text     string
	Markdown bool
	// ReplyTo is the ID of a message in the same chat. So that two programs cannot answer each other
	// for ever, the 33rd reply in a row by clients without [Options.Screen] is [CodeNotAllowed].
	ReplyTo string
	// Key makes sending safe to repeat: for 365 days, the same key and content in the same chat is
	// the same message.
	Key string
}

// Send stores a message in the outbox, and returns at once. It needs no network. On a device that
// knows that it was removed, it is [CodeRefused].
func (c *Client) Send(ctx context.Context, chat string, message Outgoing) (Message, error) {
	if err := checkOutgoing(message); err != nil {
		return Message{}, err
	}
	return call(ctx, c, sendOp, sendParams{history.NewID(), chat, message, c.options.Screen})
}

var sendOp = define("send", func(o *owner, ctx context.Context, p sendParams) (Message, error) {
	o.Sending.AskIfRemoved(ctx)
	var queued Message
	queue := func(tx *profile.Tx) (err error) {
		queued, err = o.compose(tx, p, nil)
		return err
	}
	var err error
	if p.Typed {
		err = o.Sending.Hurry(p.ID, p.Chat, queue)
	} else {
		err = o.Store.Update(queue)
	}
	return queued, err
})

// sendParams has the new message's ID, so that a call that is made again sends it once.
type sendParams struct {
	ID      string
	Chat    string
	Message Outgoing
	Typed   bool
}

// SendAll is [Client.Send] for several messages, which it stores in one commit. It stops at the first that
// cannot be sent, and returns the IDs of those before it with the error.
func (c *Client) SendAll(ctx context.Context, chat string, messages []Outgoing) (ids []string, stopped error) {
	var valid []sendParams
	for _, message := range messages {
		stopped = checkOutgoing(message)
		if stopped != nil {
			break
		}
		valid = append(valid, sendParams{history.NewID(), chat, message, c.options.Screen})
	}
	if ids, err := call(ctx, c, sendAllOp, valid); err == nil {
		return ids, stopped
	}
	for _, p := range valid { // to find which it was
		sent, err := call(ctx, c, sendOp, p)
		if err != nil {
			return ids, err
		}
		ids = append(ids, sent.ID)
	}
	return ids, stopped
}

var sendAllOp = define("send.all", func(o *owner, ctx context.Context, list []sendParams) ([]string, error) {
	o.Sending.AskIfRemoved(ctx)
	return core.Write(o.Store, func(tx *profile.Tx) (ids []string, _ error) {
		for _, p := range list {
			id, err := o.write(tx, p, nil)
			if err != nil {
				return nil, err
			}
			ids = append(ids, id)
		}
		return ids, nil
	})
})

// Wait connects, and waits until the message with this ID has reached a state: [Queued],
// [RelayAccepted] or [TargetAccepted]. On the embedded relay, which stops with its process,
// RelayAccepted means TargetAccepted. The receipt is set even with an error: [CodeUnfinished] if
// ctx ends first, [CodeRefused] if the message failed or was canceled.
func (c *Client) Wait(ctx context.Context, id string, until State) (Receipt, error) {
	receipt, err := call(ctx, c, waitOp, waitParams{id, until})
	if err != nil && errors.Is(err, ctx.Err()) {
		late, cancel := afterwards(ctx)
		defer cancel()
		receipt, err = call(late, c, waitOp, waitParams{id, Queued})
		if err == nil {
			err = shortOf(receipt, until)
		}
	}
	if err == nil && (receipt.State == Failed || receipt.State == Canceled) {
		err = &Error{Code: CodeRefused, Message: "not sent: " + receipt.Reason}
		if receipt.MayHaveArrived {
			err = &Error{Code: CodeRefused, Message: "not confirmed, though it may have arrived: " + receipt.Reason}
		}
	}
	return receipt, err
}

var waitOp = define("wait", func(o *owner, ctx context.Context, p waitParams) (Receipt, error) {
	receipt, err := o.Sending.Wait(ctx, p.ID, p.Until)
	if err == nil && receipt.State == Queued && receipt.Reason == "" { // no lane has looked at it yet
		receipt.Reason = describe(o.Pool.State(o.HomeID()).Err)
	}
	return receipt, err
})

// afterwards returns a context for finding out how things stand once ctx has ended.
func afterwards(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
}

type waitParams struct {
	ID    string
	Until State
}

// shortOf returns the error for a wait that ended at this receipt, or nil if it ended in time after all.
func shortOf(r Receipt, until State) error {
	if r.State.Final() || until == Queued {
		return nil
	}
	message := "not delivered yet"
	if r.Reason != "" {
		message += ": " + r.Reason
	}
	return &Error{Code: CodeUnfinished, Message: message, Hint: "it is stored, and goes out whenever Godwit is running; do not send it again"}
}

// Synced is the outcome of [Client.Sync].
type Synced struct {
	// Received counts the messages and requests that arrived since the client went online or last synced.
	Received int
	// Pending counts the outbox's unfinished entries.
	Pending int
}

// Sync connects, fetches what is waiting, and tries once to send all that is due.
func (c *Client) Sync(ctx context.Context) (Synced, error) {
	synced, err := call(ctx, c, syncOp, none{})
	return synced, unreachableIfLate(ctx, err)
}

var syncOp = define("sync", func(o *owner, ctx context.Context, _ none) (Synced, error) {
	if err := o.Sync(ctx); err != nil {
		return Synced{}, err
	}
	counts, err := profile.Read(o.Store, outbox.GetCounts)
	return Synced{Received: o.Inbox.TakeArrivals(), Pending: counts.Unsent + counts.Accepted}, err
})

// write queues a message that the user wrote, unless it is a repeat, and returns the ID of the one that stands.
func (o *owner) write(tx *profile.Tx, p sendParams, attachments []protocol.ContentReference) (string, error) {
	return o.Sending.Write(tx, history.Message{
		ID: p.ID, Chat: p.Chat, Text: cleanText(p.Message.Text), Markdown: p.Message.Markdown,
		ReplyTo: p.Message.ReplyTo, Attachments: attachments,
	}, p.Message.Key, p.Typed)
}

// compose is write, and returns the message.
func (o *owner) compose(tx *profile.Tx, p sendParams, attachments []protocol.ContentReference) (Message, error) {
	id, err := o.write(tx, p, attachments)
	if err != nil {
		return Message{}, err
	}
	if trace := history.Erased(tx, id); trace != nil { // a repeat of one that has been deleted since
		receipt := Receipt{State: trace.State, MayHaveArrived: trace.MayHaveArrived}
		return Message{ID: id, Chat: p.Chat, From: string(o.Account), Mine: true, Receipt: receipt}, nil
	}
	return o.show.messageByID(tx, id)
}
