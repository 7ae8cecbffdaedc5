package backlog

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/godwit-im/godwit/client/internal/bundle"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/upload"
	"github.com/godwit-im/godwit/crypto/keybox"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/internal/uploadwire"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// A newcomer makes at most maxRequests. One that has no answer stands for askAgainAfter.
const maxRequests, askAgainAfter = 5, 24 * time.Hour

// take stores the first bundle on offer that is valid, and asks if there is none.
func (b *Backlog) take(ctx context.Context, g groups.Group, conn *session.Conn) error {
	for {
		w, err := profile.Read(b.Store, func(tx *profile.Tx) *want { return stateOf(tx, g.ID).Want })
		if err != nil || w == nil {
			return err
		}
		if len(w.Offers) == 0 {
			return b.update(g.ID, b.ask)
		}
		o := w.Offers[0]
		count, failure := b.takeOffer(ctx, g, conn, w, o)
		if failure != nil && !errors.Is(failure, bundle.ErrInvalid) {
			return failure
		}
		err = b.update(g.ID, func(tx *profile.Tx, s *state) error {
			switch {
			case s.Want == nil || s.Want.Sequence != w.Sequence || len(s.Want.Offers) == 0:
				return nil
			case failure == nil && w.returns():
				return b.noteMissedTaken(tx, s, o.Offer)
			case failure == nil:
				return b.noteTaken(tx, s, given(g.Called(tx, o.From), count, o.Offer.Partial))
			}
			s.Want.Offers, s.Want.AskAt = s.Want.Offers[1:], b.Now()
			return nil
		})
		if err != nil {
			return err
		}
	}
}

func (b *Backlog) takeOffer(ctx context.Context, g groups.Group, conn *session.Conn, w *want, o offered) (int, error) {
	if w.returns() && len(o.Offer.Boxes) == 0 { // nothing was said
		return 0, nil
	}
	data, err := b.fetch(ctx, g, conn, o.Offer)
	if err != nil {
		return 0, err
	}
	return b.taker.Take(ctx, bundle.Terms{Group: g.ID, Giver: o.From, Stretch: bundle.Stretch{First: w.First, End: w.Sequence}, Missed: w.returns()}, data)
}

// fetch returns an offer's bundle. It looks nowhere but on the group's host.
func (b *Backlog) fetch(ctx context.Context, g groups.Group, conn *session.Conn, o offer) ([]byte, error) {
	sealed := []byte(o.Content)
	if o.Upload != "" {
		var fetched bytes.Buffer
		host, endpoint := g.Host.ID, conn.Endpoint()
		err := upload.Fetch(ctx, upload.From(b.Dialer, host, endpoint), uploadwire.URI(endpoint, host, o.Upload), 0, o.Size, &fetched, nil)
		if code := fault.CodeOf(err); session.Lasting(err) || code == fault.BadRelay || code == fault.BadInput {
			return nil, bundle.ErrInvalid
		} else if err != nil {
			return nil, err
		}
		sealed = fetched.Bytes()
	}
	for _, private := range g.Keys {
		key, err := group.HistoryBox{Group: g.WireID(), Account: b.Account}.Open(b.Network, o.Boxes[b.Account], private)
		if err != nil || sha256.Sum256(sealed) != o.Hash {
			continue
		}
		if data, err := keybox.Decrypt(key[:], make([]byte, keybox.NonceSize), sealed, nil); err == nil {
			return data, nil
		}
	}
	return nil, bundle.ErrInvalid
}

// ask queues a request if one is due.
func (b *Backlog) ask(tx *profile.Tx, s *state) (err error) {
	switch w := s.Want; {
	case w == nil || len(w.Offers) > 0:
	case w.Taken:
		b.endWant(tx, s, takenElsewhere)
	case !w.due().After(b.Now()):
		w.Asked, w.AskAt = w.Asked+1, b.Now().Add(askAgainAfter)
		_, err = groups.Say(tx, b.Outbox, s.Group, "request for history", typeRequest, request{w.First})
		if w.returns() {
			s.sayMissing(tx)
		}
	}
	return err
}

func (b *Backlog) noteTaken(tx *profile.Tx, s *state, line string) (err error) {
	if !s.Want.Taken {
		_, err = groups.Say(tx, b.Outbox, s.Group, "word about history", typeTaken, struct{}{})
	}
	s.Want.Passive = false
	b.endWant(tx, s, line)
	return err
}

const takenElsewhere = "Another of your devices was given the earlier messages"

// endWant ends the wait, if there is one. The line that announced it then says how, or by default that nothing came.
func (b *Backlog) endWant(tx *profile.Tx, s *state, line string) {
	if s.Want != nil && s.Want.returns() {
		b.endMissed(tx, s, false)
	} else if s.Want != nil && !s.Want.Passive {
		b.tell(tx, s, cmp.Or(line, "Nobody has passed on the earlier messages"))
	}
	s.Want = nil
}

// tell sets the line that follows the user's approval in the chat.
func (b *Backlog) tell(tx *profile.Tx, s *state, text string) {
	chat, w := string(s.Group), s.Want
	id := history.DeriveID(chat, "history", fmt.Sprint(w.Sequence))
	history.PutNoticeAfter(tx, history.Message{ID: id, Chat: chat, Notice: history.NoticeEvent, Text: text, SentAt: w.At}, w.Sequence)
}

func given(giver string, count int, partial bool) string {
	line := fmt.Sprintf("%s passed on %d earlier messages", giver, count)
	switch count {
	case 0:
		line = giver + " had no earlier messages to pass on"
	case 1:
		line = giver + " passed on 1 earlier message"
	}
	if partial {
		line += "; older ones are missing"
	}
	return line
}
