package benchdata

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/godwit-im/godwit/client/internal/connect"
	"github.com/godwit-im/godwit/client/internal/engine"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Sender has sealed its messages beforehand, so that sending them leaves the machine to whoever is measured.
type Sender struct {
	*engine.Engine
	requests []protocol.Doc
}

// NewSender opens the profile in dir, with no worker running, and seals texts for a contact.
func NewSender(ctx context.Context, dir, to string, texts []string) (*Sender, error) {
	store, err := open(dir)
	if err != nil {
		return nil, err
	}
	e, err := engine.New(store, engine.Config{Config: connect.Config{Now: time.Now}, Dir: dir, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	requests, err := Seal(ctx, e, to, texts)
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return &Sender{e, requests}, nil
}

// Seal writes and seals messages, marks them as delivered, and returns their requests unsent.
func Seal(ctx context.Context, e *engine.Engine, to string, texts []string) (requests []protocol.Doc, _ error) {
	for _, text := range texts {
		id := history.NewID()
		ev := e.Direct.Seal(ctx, []outbox.Entry{{ID: id, Chat: to}})[0]
		if ev.Kind != outbox.Sealed {
			return nil, fmt.Errorf("a message was not sealed: %s", ev.Reason)
		}
		if err := e.Store.Update(func(tx *profile.Tx) (err error) {
			if err := e.Sending.Queue(tx, history.Message{ID: id, Chat: to, Text: text}); err != nil {
				return err
			}
			ev.Attempt, err = ev.Seal(tx)
			if err != nil {
				return err
			}
			entry, _ := outbox.Get(tx, id)
			e.Outbox.Apply(tx, e.Outbox.Apply(tx, entry, ev), outbox.Event{Kind: outbox.Delivered})
			return nil
		}); err != nil {
			return nil, err
		}
		requests = append(requests, ev.Attempt.Request)
	}
	return requests, nil
}

// Send sends the first message at start, and each other gap after the one before.
func (s *Sender) Send(ctx context.Context, start time.Time, gap time.Duration) error {
	home, err := s.HomeConn(ctx)
	for i := 0; i < len(s.requests) && err == nil; i++ {
		time.Sleep(time.Until(start.Add(time.Duration(i) * gap)))
		_, err = home.Raw(ctx, protocol.MessageSend, s.requests[i])
	}
	return err
}
