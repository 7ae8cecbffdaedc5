package client

import (
	"context"
	"errors"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
)

// MaxTextSize is the longest text of a message, in UTF-8 bytes.
const MaxTextSize = 64 << 10

// State is how far a message has got.
type State string

// The send states. The last three are final.
const (
	Queued            State = "queued"             // stored here; no relay has it
	Submitting        State = "submitting"         // on its way
	SubmissionUnknown State = "submission_unknown" // sent without an answer; being sent again
	RelayAccepted     State = "relay_accepted"     // the user's relay has taken responsibility
	TargetAccepted    State = "target_accepted"    // the recipient's relay, or the host, has it; not "read"
	Failed            State = "failed"
	Canceled          State = "canceled"
)

// Receipt is what is known of a message's delivery.
type Receipt struct {
	State State
	// Reason says why it failed, or what it is waiting for.
	Reason string
	// MayHaveArrived is set for a message that is unconfirmed, or that failed without proof.
	MayHaveArrived bool
}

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

// sendParams has the new message's ID, so that a call that is made again sends it once.
type sendParams struct {
	ID      string
	Chat    string
	Message Outgoing
	Typed   bool
}

// Wait connects, and waits until the message with this ID has reached a state: [Queued],
// [RelayAccepted] or [TargetAccepted]. On the embedded relay, which stops with its process,
// RelayAccepted means TargetAccepted. The receipt is set even with an error: [CodeUnfinished] if
// ctx ends first, [CodeRefused] if the message failed or was canceled.
func (c *Client) Wait(ctx context.Context, id string, until State) (Receipt, error) {
	receipt, err := call(ctx, c, waitOp, waitParams{id, until})
	if err != nil && errors.Is(err, ctx.Err()) {
		late, cancel := afterwards(ctx)
		defer cancel()
		if receipt, err = call(late, c, waitOp, waitParams{id, Queued}); err == nil {
			err = receipt.shortOf(until)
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

// afterwards returns a context for finding out how things stand once ctx has ended.
func afterwards(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
}

type waitParams struct {
	ID    string
	Until State
}

// shortOf returns the error for a wait that ended at this receipt, or nil if it ended in time after all.
func (r Receipt) shortOf(until State) error {
	if r.State == TargetAccepted || r.State == Failed || r.State == Canceled || until == Queued {
		return nil
	}
	message := "not delivered yet"
	if r.Reason != "" {
		message += ": " + r.Reason
	}
	return &Error{CodeUnfinished, message, "it is stored, and goes out whenever Godwit is running; do not send it again"}
}

// Pending is an unfinished or failed entry of the outbox.
type Pending struct {
	ID   string
	Chat string
	// Name is the chat's or the person's.
	Name string
	// Text is the message, or says what else this is, such as a contact request.
	Text     string
	QueuedAt time.Time
	// Can says what the user can do with it. Only [Client.Outbox] sets it.
	Can Abilities
	Receipt
}

// Outbox lists what is unfinished or has failed, oldest first.
func (c *Client) Outbox(ctx context.Context) ([]Pending, error) {
	return call(ctx, c, outboxOp, none{})
}

// Cancel withdraws a message that is still [Queued], or takes a [Failed] one off the outbox. An edit, a
// deletion, a reaction or a timer has been made here already, so canceling it is [CodeNotAllowed].
func (c *Client) Cancel(ctx context.Context, id string) (Pending, error) {
	return call(ctx, c, cancelOp, id)
}

// Retry sends a failed or canceled message again as a new one, which it returns. For an unfinished
// one it only ends the present wait.
func (c *Client) Retry(ctx context.Context, id string) (Pending, error) {
	return call(ctx, c, retryOp, retryParams{id, history.NewID()})
}

type retryParams struct{ ID, NewID string }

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
