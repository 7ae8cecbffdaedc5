package client

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/channels"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/sending"
	"github.com/godwit-im/godwit/storage/profile"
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

var editOp = define("message.edit", func(o *owner, ctx context.Context, p postParams) (string, error) {
	text := cleanText(p.Text)
	post, _, err := o.locateMessage(p.ID)
	switch {
	case err != nil:
		return "", err
	case post:
		return "", o.channelsOnline().Edit(ctx, p.ID, text)
	}
	if err := sending.CheckSize(text); err != nil {
		return "", err
	}
	return o.withMessage(p.ID, func(tx *profile.Tx, m history.Message) (string, error) {
		return o.Edits.Edit(tx, m, text, o.Groups.Resolve(tx, m.Chat, text, m.Mentions))
	})
})

// Delete erases the user's own message here, and asks everyone else's Godwit to do so. One that is
// still queued is never sent. It returns as [Client.Edit] does. A group's administrators can delete
// anyone's message, and the chat says so. A channel's owner and moderators can delete anyone's
// post, which needs the host.
func (c *Client) Delete(ctx context.Context, messageID string) (sent string, err error) {
	return call(ctx, c, deleteOp, messageID)
}

var deleteOp = define("message.delete", func(o *owner, ctx context.Context, id string) (string, error) {
	switch post, erased, err := o.locateMessage(id); {
	case err != nil || erased:
		return "", err
	case post:
		return "", o.channelsOnline().Delete(ctx, id)
	}
	return o.withMessage(id, o.Edits.Delete)
})

// Erase removes anyone's message, or a notice, from this device alone and for good.
func (c *Client) Erase(ctx context.Context, messageID string) error {
	return do(ctx, c, eraseOp, messageID)
}

var eraseOp = defineDo("message.erase", func(o *owner, _ context.Context, id string) error {
	if _, erased, err := o.locateMessage(id); erased || err != nil {
		return err
	}
	_, err := o.withMessage(id, func(tx *profile.Tx, m history.Message) (string, error) {
		o.Edits.Remove(tx, m)
		channels.Erase(tx, m)
		return "", nil
	})
	return err
})

// React puts one emoji on a message of a direct chat or group, or takes it off. The user may have 8
// on one message. It returns as [Client.Edit] does.
func (c *Client) React(ctx context.Context, messageID, emoji string, on bool) (sent string, err error) {
	if err := checkText("the reaction", emoji); err != nil {
		return "", err
	}
	return call(ctx, c, reactOp, reactParams{messageID, emoji, on})
}

var reactOp = define("message.react", func(o *owner, _ context.Context, p reactParams) (string, error) {
	return o.withMessage(p.ID, func(tx *profile.Tx, m history.Message) (string, error) {
		return o.Edits.React(tx, m, cleanNote(p.Emoji), p.On)
	})
})

type reactParams struct {
	ID, Emoji string
	On        bool
}

// SetDisappearing makes new messages in a direct chat or group disappear from every Godwit, so long
// after they arrive there: from 5 seconds to 365 days, or 0 to keep them. In a group only
// administrators may change it. The chat says who did. It returns as [Client.Edit] does.
func (c *Client) SetDisappearing(ctx context.Context, chat string, after time.Duration) (sent string, err error) {
	if after%time.Second != 0 {
		return "", &Error{Code: CodeBadInput, Message: "messages disappear after a whole number of seconds"}
	}
	return call(ctx, c, disappearOp, disappearParams{chat, int64(after / time.Second)})
}

var disappearOp = define("chat.timer", func(o *owner, _ context.Context, p disappearParams) (string, error) {
	return core.Write(o.Store, func(tx *profile.Tx) (string, error) {
		chat, ok := history.GetChat(tx, p.Chat)
		if !ok {
			return "", history.ErrNoChat
		}
		return o.Edits.SetTimer(tx, chat, p.Seconds)
	})
})

type disappearParams struct {
	Chat    string
	Seconds int64
}

// withMessage runs fn on a stored message.
func (o *owner) withMessage(id string, fn func(*profile.Tx, history.Message) (string, error)) (string, error) {
	return core.Write(o.Store, func(tx *profile.Tx) (string, error) {
		m, ok := history.Get(tx, id)
		if !ok {
			return "", history.ErrNoMessage
		}
		return fn(tx, m)
	})
}

// locateMessage says whether a message is a post that may have gone to its host, and whether it has been erased.
func (o *owner) locateMessage(id string) (post, erased bool, err error) {
	err = o.Store.View(func(tx *profile.Tx) error {
		m, _ := history.Get(tx, id)
		chat, _ := history.GetChat(tx, m.Chat)
		post, erased = channels.IsPost(chat, m), history.Erased(tx, id) != nil
		return nil
	})
	return post, erased, err
}
