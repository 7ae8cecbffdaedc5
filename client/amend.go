package client

import (
	"context"
	"time"
)

// Edit replaces the text of the user's own message, here at once and for everyone through the outbox.
// It returns the ID to [Client.Wait] for, or "" if there is nothing to wait for. Other Meshline
// clients keep the first text. A channel's owner and moderators can edit anyone's post, which needs
// the host.
func (c *Client) Edit(ctx context.Context, messageID, text string) (sent string, err error) {
	if err := checkOutgoing(Outgoing{Text: text}); err != nil {
		return "", err
	}
	return call(ctx, c, editOp, postParams{messageID, text})
}

// Delete erases the user's own message here, and asks everyone else's Godwit to do so. One that is
// still queued is never sent. It returns as [Client.Edit] does. A channel's owner and moderators
// can delete anyone's post, which needs the host.
func (c *Client) Delete(ctx context.Context, messageID string) (sent string, err error) {
	return call(ctx, c, deleteOp, messageID)
}

// Erase removes anyone's message, or a notice, from this device alone and for good.
func (c *Client) Erase(ctx context.Context, messageID string) error {
	return do(ctx, c, eraseOp, messageID)
}

// React puts one emoji on a message of a direct chat or group, or takes it off. The user may have 8
// on one message. It returns as [Client.Edit] does.
func (c *Client) React(ctx context.Context, messageID, emoji string, on bool) (sent string, err error) {
	if err := checkText("the reaction", emoji); err != nil {
		return "", err
	}
	return call(ctx, c, reactOp, reactParams{messageID, emoji, on})
}

type reactParams struct {
	ID, Emoji string
	On        bool
}

// SetDisappearing makes new messages in a direct chat or group disappear from every Godwit, so long
// after they arrive there: from 5 seconds to 365 days, or 0 to keep them. Anyone in the chat may
// change it, and the chat says who did. It returns as [Client.Edit] does.
func (c *Client) SetDisappearing(ctx context.Context, chat string, after time.Duration) (sent string, err error) {
	if after%time.Second != 0 {
		return "", &Error{Code: CodeBadInput, Message: "messages disappear after a whole number of seconds"}
	}
	return call(ctx, c, disappearOp, disappearParams{chat, int64(after / time.Second)})
}

type disappearParams struct {
	Chat    string
	Seconds int64
}
