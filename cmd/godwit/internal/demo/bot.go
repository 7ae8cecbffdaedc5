package demo

import (
	"context"
	"errors"

	"github.com/godwit-im/godwit/client"
)

// bot is an account that reacts to what it receives. It uses nothing but package client's API.
type bot struct {
	*client.Client
	// name is what it is called, and home the link of its relay.
	name, home string
	// greeting is sent to the user once they are a contact, if it is not empty.
	greeting string
	// answer returns the reply to one of the user's messages, or nothing.
	answer func(chat client.Chat, m client.Message) string
}

// run reacts to the changes after cursor, until ctx ends. It answers only the user, so that bots
// never talk among themselves.
func (b *bot) run(ctx context.Context, user string, cursor client.Cursor) error {
	for {
		changes, err := b.Changes(ctx, cursor)
		if err != nil {
			return err
		}
		for _, change := range changes {
			cursor = change.Cursor
			// What the user does to the bot, such as removing it from a group, is no fault of the demo.
			if err := b.react(ctx, user, change); errors.Is(err, context.Canceled) {
				return err
			}
		}
	}
}

func (b *bot) react(ctx context.Context, user string, change client.Change) error {
	switch m := change.Message; {
	case change.Type == client.RequestChanged:
		return b.acceptAll(ctx)
	case change.Type == client.ContactChanged && change.Chat == user && b.greeting != "":
		_, err := b.Send(ctx, user, client.Outgoing{Text: b.greeting, Key: "greeting"})
		return err
	case change.Type == client.MessageAdded && m != nil && m.From == user && m.Notice == "":
		chat, err := b.Chat(ctx, m.Chat)
		if err != nil {
			return err
		}
		if text := b.answer(chat, *m); text != "" {
			_, err = b.Send(ctx, m.Chat, client.Outgoing{Text: text, Markdown: m.Markdown, ReplyTo: m.ID})
		}
		return err
	}
	return nil
}

func (b *bot) acceptAll(ctx context.Context) error {
	requests, err := b.Requests(ctx)
	for _, request := range requests {
		if request.Incoming {
			_, acceptErr := b.Accept(ctx, request.ID)
			err = errors.Join(err, acceptErr)
		}
	}
	return err
}
