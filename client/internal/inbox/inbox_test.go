package inbox_test

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client/internal/connect"
	"github.com/godwit-im/godwit/client/internal/engine"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// rig is two contacts' engines with no worker running. Alice writes whatever a test likes.
type rig struct {
	*testing.T
	alice, bob *engine.Engine
}

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func newRig(t *testing.T) rig {
	t.Parallel()
	r, server := rig{T: t}, testnet.Relay(t)
	alice, bob := testclient.New(t, "Alice", server.Link()), testclient.New(t, "Bob", server.Link())
	alice.Befriend(bob)
	takeOver := func(u *testclient.User) *engine.Engine {
		u.Stop()
		access, err := profile.Unlock(u.Options.Dir, nil)
		r.must(err)
		store, err := access.Open()
		r.must(err)
		e, err := engine.New(store, engine.Config{Config: connect.Config{Now: time.Now}, Dir: u.Options.Dir, Log: slog.New(slog.DiscardHandler)})
		r.must(err)
		t.Cleanup(func() { r.must(e.Close()) })
		return e
	}
	r.alice, r.bob = takeOver(alice), takeOver(bob)
	return r
}

// send sends plaintext as another client would. spoil, if given, damages the key box.
func (r rig) send(plaintext string, spoil ...bool) protocol.MessageID {
	r.Helper()
	a, b := r.alice, r.bob
	header := protocol.Header{MessageID: protocol.NewMessageID(), CreatedAt: time.Now().Unix(), From: a.Account, FromDevice: a.DeviceID, To: b.Account}
	envelope, key, err := protocol.SealEnvelope(a.Network, rand.Reader, a.Device, header, []byte(plaintext))
	r.must(err)
	boxes, err := header.SealBoxes(a.Network, rand.Reader, key, b.Devices())
	if r.must(err); len(spoil) > 0 {
		boxes[0].SealedKey[20] ^= 1
	}
	conn, err := a.HomeConn(r.Context())
	r.must(err)
	_, err = conn.Raw(r.Context(), protocol.MessageSend, protocol.MustEncode(protocol.SendParams{
		Envelope: envelope, RecipientBoxes: boxes,
		Authorization: protocol.Authorization{Grant: protocol.NewGrant(b.Network, b.Device, b.Account, a.Account)},
	}))
	r.must(err)
	return header.MessageID
}

func text(text, more string) string {
	return `{"$type":"meshline.message.direct","body":{"content_type":"text/plain","text":"` + text + `"}` + more + `}`
}

// fetch returns what Bob has once he has fetched.
func (r rig) fetch() (list []history.Message, texts []string, err error) {
	conn, err := r.bob.HomeConn(r.Context())
	r.must(err)
	err = r.bob.Inbox.Fetch(r.Context(), conn)
	r.must(r.bob.Store.View(func(tx *profile.Tx) error {
		chat, _ := history.GetChat(tx, string(r.alice.Account))
		for _, m := range history.Page(tx, chat, nil, true, 100) {
			if m.Notice == "" {
				list, texts = append(list, m), append(texts, m.Text)
			}
		}
		return nil
	}))
	return list, texts, err
}

func (r rig) want(texts ...string) []history.Message {
	r.Helper()
	list, got, err := r.fetch()
	if err != nil || !slices.Equal(got, texts) {
		r.Fatalf("got %q, %v; want %q", got, err, texts)
	}
	return list
}

func TestABadMessageRejectsOnlyItself(t *testing.T) {
	r := newRig(t)
	r.send(text("first", ""))
	r.send(text("undecryptable", ""), true)
	for _, bad := range []string{
		"not JSON", "[]", `{"$type":7}`, `{"$type":"example.unknown"}`, `{"$type":"meshline.message.direct"}`,
		text(" ", ""), text("null", `,"x":null`), text("fraction", `,"x":1.5`), `{"$type":"meshline.contact.consent"}`,
		`{"$type":"meshline.account.contacts.sync","records":[{"account":"` + string(r.alice.Account) + `","status":"deleted","updated_at":9999999999}]}`,
	} {
		r.send(bad)
	}
	r.send(text("last", `,"from_the_future":{"a":[1]}`))
	r.want("first", "last")
}

func TestAttemptsShowOnceAndInTheOrderTyped(t *testing.T) {
	r := newRig(t)
	for _, n := range []string{"1", "4", "2", "4", "5", "3"} {
		r.send(text(n, `,"godwit_id":"id`+n+`","godwit_seq":`+n))
	}
	r.want("1", "2", "3", "4", "5")
	if totals, _ := profile.Read(r.bob.Store, history.GetTotals); totals.Unread != 5 {
		t.Errorf("got %+v", totals)
	}
}

func TestOtherClientsReplyByMessageID(t *testing.T) {
	r := newRig(t)
	parent := r.send(text("question", ""))
	r.send(text("answer", `,"reply_to":{"from":"`+string(r.alice.Account)+`","message_id":"`+string(parent)+`"}`))
	if list := r.want("question", "answer"); list[1].ReplyTo != list[0].ID {
		t.Errorf("got %+v", list)
	}
}

func TestAFailedLookupHoldsThePosition(t *testing.T) {
	r := newRig(t)
	unreachable := errors.New("no answer")
	lookupErr, applied := unreachable, 0
	r.bob.Inbox.Handle("example.lookup", func(_ *profile.Tx, in inbox.Incoming) error {
		if !in.LookedUp {
			return inbox.Lookup(func(context.Context) error { return lookupErr })
		}
		applied++
		return nil
	})
	r.send(text("before", ""))
	r.send(`{"$type":"example.lookup"}`)
	r.send(text("after", ""))
	if _, got, err := r.fetch(); !errors.Is(err, unreachable) || !slices.Equal(got, []string{"before"}) {
		t.Fatalf("got %q, %v", got, err)
	}
	lookupErr = nil
	r.want("before", "after")
	if r.want("before", "after"); applied != 1 {
		t.Errorf("it was applied %d times", applied)
	}
}
