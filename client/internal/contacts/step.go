package contacts

import (
	"slices"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// step applies an event, stores the result, and says by itself whatever that calls for.
func (b *Book) step(tx *profile.Tx, p Person, ev event) Person {
	p, say := b.advance(p, ev)
	if p.Relation == Stranger {
		p = b.end(tx, p)
	} else {
		b.save(tx, p)
	}
	b.say(tx, p, say)
	return p
}

// advance is [Pair.next] for a person, and starts the clock of an acceptance.
func (b *Book) advance(p Person, ev event) (Person, word) {
	next, say := p.next(ev)
	if next.Unconfirmed && (!p.Unconfirmed || ev.kind == theyAsk) {
		p.AcceptedAt = b.self.Now().Unix()
		p.RepeatedAt = p.AcceptedAt
	}
	p.Pair = next
	return p, say
}

// say queues a word as housekeeping.
func (b *Book) say(tx *profile.Tx, p Person, w word) {
	switch w {
	case request, acceptance:
		if _, queued := queuedConsent(tx, p.Account, w); !queued {
			b.consent(tx, p.Account, outbox.Entry{Content: consentDoc(w, "")})
		}
	case confirmation:
		sendQuietly(tx, b, p.Account, protocol.TypeContactCard, protocol.ContactCard{Confirms: true})
	case ending:
		b.sayEnded(tx, p, nil)
	}
}

// consentDoc returns the part of a consent that is fixed. [Book.Complete] adds the rest.
func consentDoc(w word, note string) protocol.Doc {
	content := protocol.Doc(`{"$type":"` + protocol.TypeConsent + `"}`)
	if !protocol.Blank(note) {
		content = content.With("note", protocol.MustEncode(note))
	}
	if w == acceptance {
		content = content.With("godwit_answer", protocol.Doc("true"))
	}
	return content
}

// queuedConsent returns a request or acceptance that has not been sealed yet.
func queuedConsent(tx *profile.Tx, to protocol.AccountID, w word) (outbox.Entry, bool) {
	list := outbox.Unsent(tx, string(to))
	at := slices.IndexFunc(list, func(e outbox.Entry) bool {
		return e.State == outbox.Queued && e.Content.Is(protocol.TypeConsent) && (e.Content.Get("godwit_answer") != nil) == (w == acceptance)
	})
	if at < 0 {
		return outbox.Entry{}, false
	}
	return list[at], true
}

// consent grants a person access, and queues the entry that says so.
func (b *Book) consent(tx *profile.Tx, to protocol.AccountID, e outbox.Entry) string {
	c := credentialsOf(tx, to)
	if c.GrantTo.IsZero() {
		c.GrantTo = protocol.NewGrant(b.self.Network, b.self.Device, b.self.Account, to)
	}
	c.GrantTo = c.GrantTo.Endorse(b.self.Network, b.self.Device)
	c.save(tx, to)
	e.Chat = string(to)
	return b.queueAhead(tx, e)
}

// queueAhead queues a consent ahead of all that may be waiting for its answer.
func (b *Book) queueAhead(tx *profile.Tx, e outbox.Entry) string {
	waiting, id := outbox.Unsent(tx, e.Chat), b.queue(tx, e)
	for _, e := range waiting {
		if e.Purpose != "" && !e.Content.Is(protocol.TypeConsent) {
			outbox.Postpone(tx, e)
		}
	}
	return id
}

// end stores a person who has become a stranger, withdraws what is queued for them, and returns
// what they wrote meanwhile.
func (b *Book) end(tx *profile.Tx, p Person) Person {
	if consent, ok := outbox.Get(tx, p.Sent); ok {
		outbox.Forget(tx, consent)
	}
	p.Reconnect, p.Sent = false, ""
	b.save(tx, p)
	for _, e := range outbox.Unsent(tx, string(p.Account)) {
		if !outlastsContact(e) {
			b.outbox.Apply(tx, e, outbox.Event{Kind: outbox.Withdrawn, Reason: "they are not a contact"})
		}
	}
	b.returnHeld(tx, p)
	return p
}

// listRequest brings the list of requests into line with a person.
func (b *Book) listRequest(tx *profile.Tx, p Person) {
	id, incoming := string(p.Account), p.Relation == Asking
	switch r, listed := history.GetRequest(tx, id); {
	case !incoming && !p.waiting(), p.Hidden():
		history.DeleteRequest(tx, id)
	case !listed || r.Incoming != incoming:
		r = history.Request{ID: id, Kind: history.ContactRequest, Incoming: incoming, Account: p.Account, Name: p.Name(), At: b.self.Now()}
		if !incoming {
			r.Sent = p.Sent
		} else if p.Via.GroupName != "" {
			r.Group, r.GroupName = p.Via.Group, p.Via.GroupName
		}
		history.PutRequest(tx, r)
	case r.Name != p.Name():
		r.Name = p.Name()
		history.PutRequest(tx, r)
	}
}
