package client

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/amend"
	"github.com/godwit-im/godwit/client/internal/channels"
	"github.com/godwit-im/godwit/client/internal/engine"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/storage/profile"
)

func init() {
	modules = append(modules, func(e *engine.Engine) {
		amend.Handle(e.Self, e.Inbox, e.Contacts)
		e.Outbox.Observe(amend.Sender{Self: e.Self, Outbox: e.Outbox}.Observe)
		e.OnRedact(amend.Redactor(e.Self))
	})
}

var (
	editOp      = define("message.edit", (*owner).edit)
	deleteOp    = define("message.delete", (*owner).delete)
	eraseOp     = defineDo("message.erase", (*owner).erase)
	reactOp     = define("message.react", (*owner).react)
	disappearOp = define("chat.timer", (*owner).setDisappearing)
)

func (o *owner) amender() amend.Sender { return amend.Sender{Self: o.Self, Outbox: o.Outbox} }

// amending runs fn on a stored message.
func (o *owner) amending(id string, fn func(*profile.Tx, history.Message) (string, error)) (string, error) {
	return write(o, func(tx *profile.Tx) (string, error) {
		m, ok := history.Get(tx, id)
		if !ok {
			return "", errNoMessage
		}
		return fn(tx, m)
	})
}

// standing says whether a message is a post that may have gone to its host, and whether it has been erased.
func (o *owner) standing(id string) (post, erased bool, err error) {
	err = o.Store.View(func(tx *profile.Tx) error {
		m, _ := history.Get(tx, id)
		chat, _ := history.GetChat(tx, m.Chat)
		post, erased = channels.IsPost(chat, m), history.Erased(tx, id) != nil
		return nil
	})
	return post, erased, err
}

func (o *owner) edit(ctx context.Context, p postParams) (string, error) {
	text := cleanText(p.Text)
	post, _, err := o.standing(p.ID)
	switch {
	case err != nil:
		return "", err
	case post:
		return "", o.channelsOnline().Edit(ctx, p.ID, text)
	}
	if err := engine.CheckSize(text); err != nil {
		return "", err
	}
	return o.amending(p.ID, func(tx *profile.Tx, m history.Message) (string, error) { return o.amender().Edit(tx, m, text) })
}

func (o *owner) delete(ctx context.Context, id string) (string, error) {
	switch post, erased, err := o.standing(id); {
	case err != nil || erased:
		return "", err
	case post:
		return "", o.channelsOnline().Delete(ctx, id)
	}
	return o.amending(id, o.amender().Delete)
}

func (o *owner) erase(_ context.Context, id string) error {
	if _, erased, err := o.standing(id); erased || err != nil {
		return err
	}
	_, err := o.amending(id, func(tx *profile.Tx, m history.Message) (string, error) {
		o.amender().Remove(tx, m)
		channels.Erase(tx, m)
		return "", nil
	})
	return err
}

func (o *owner) react(_ context.Context, p reactParams) (string, error) {
	return o.amending(p.ID, func(tx *profile.Tx, m history.Message) (string, error) {
		return o.amender().React(tx, m, cleanNote(p.Emoji), p.On)
	})
}

func (o *owner) setDisappearing(_ context.Context, p disappearParams) (string, error) {
	return write(o, func(tx *profile.Tx) (string, error) {
		chat, ok := history.GetChat(tx, p.Chat)
		if !ok {
			return "", engine.ErrNoChat
		}
		return o.amender().SetTimer(tx, chat, p.Seconds)
	})
}
