package contacts

import (
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/synced"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Book stores the people, and changes how each stands with the user.
type Book struct {
	self   *account.Self
	outbox *outbox.Outbox
	inbox  *inbox.Inbox
	// nameless fires when somebody has been stored without a name.
	nameless wake.Signal
	// accepted fires when somebody has been stored with an unconfirmed acceptance.
	accepted wake.Signal
	// claimed fires when somebody has been stored with a claim to check.
	claimed          wake.Signal
	values           *synced.Map
	parts            *listParts
	onResendSettings []func(*profile.Tx, protocol.AccountID)
	onDevices        []func(*profile.Tx, protocol.DeviceState)
}

// save stores a person, and brings their chat and request into line.
func (b *Book) save(tx *profile.Tx, p Person) {
	was := Get(tx, p.Account)
	b.settleVia(tx, &p)
	indexName(tx, was, p)
	id, key := string(p.Account), tx.Blind(string(p.Account))
	switch p.Relation {
	case Stranger:
		keepAddress(tx, p, credentialsOf(tx, p.Account))
		keyring.Delete(tx, key)
	case Active:
		addresses.Delete(tx, key)
	}
	if p.Relation == Stranger && p.UpdatedAt == 0 && !p.Blocked {
		people.Delete(tx, key)
	} else {
		people.Put(tx, key, p)
	}

	chat, hasChat := history.GetChat(tx, id)
	switch {
	case hasChat && !p.Relation.granted() && len(history.Page(tx, chat, nil, false, 1)) == 0:
		history.DeleteChat(tx, id)
	case hasChat || p.Relation.granted():
		history.PutChat(tx, id, history.Direct, p.look(), b.self.Now())
	}

	b.listRequest(tx, p)
	b.parts.relist(tx, p, false)
	if p.Blocked != was.Blocked {
		b.noteBlock(tx, p.Account)
		history.Refold(tx, p.Account, p.Blocked)
	}
	history.Log(tx, history.Change{Type: history.ContactChanged, Chat: id})
	b.outbox.WakeChat(tx, id)
	if p.Relation != Stranger && p.FirstName == "" {
		tx.OnCommit(b.nameless.Fire)
	}
	if p.Unconfirmed {
		tx.OnCommit(b.accepted.Fire)
	}
	if p.MayWrite() {
		b.release(tx, p.Account)
	}
	if p.Agreed() && p.MayWrite() && (!was.Agreed() || was.Blocked) {
		b.resendSettings(tx, p.Account)
	}
}

// Send queues an encrypted object of any type for a contact, or for the user's own devices. It goes
// ahead of queued chat messages. purpose is how the outbox lists it; if empty, it is not listed.
func Send[T any](tx *profile.Tx, b *Book, to protocol.AccountID, purpose, typ string, body T) (string, error) {
	content, err := protocol.Typed(typ, body)
	if err != nil {
		return "", err
	}
	return b.queue(tx, outbox.Entry{Chat: string(to), Purpose: purpose, Content: content}), nil
}

func (b *Book) queue(tx *profile.Tx, e outbox.Entry) string {
	e.Kind = history.Direct
	if e.Purpose == "" {
		e.Purpose, e.Quiet = "update", true
	}
	return b.outbox.Add(tx, e)
}

// sendQuietly is [Send] for housekeeping made of stored, and so valid, parts.
func sendQuietly[T any](tx *profile.Tx, b *Book, to protocol.AccountID, typ string, body T) {
	content := protocol.MustEncode(body).With("$type", protocol.MustEncode(typ))
	b.queue(tx, outbox.Entry{Chat: string(to), Content: content})
}

// onOutbox keeps an outgoing request in step with its consent, and notices a part of the list that was not uploaded.
func (b *Book) onOutbox(tx *profile.Tx, e outbox.Entry) {
	if e.Kind == uploadKind && e.Purpose != purposeBlocks && (e.State == outbox.Failed || e.State == outbox.Canceled) {
		listedAt.Edit(tx, func(h *listHome) { h.At = time.Time{} }) // all of it goes again when it can
	}
	if e.Kind == history.Direct && e.State == outbox.Queued && e.Purpose != "" && !e.Content.Is(protocol.TypeConsent) && Get(tx, protocol.AccountID(e.Chat)).waiting() {
		outbox.Postpone(tx, e) // it may have been on its way when the request was queued
	}
	if e.Kind != history.Direct || e.Purpose != purposeRequest {
		return
	}
	p := Get(tx, protocol.AccountID(e.Chat))
	if p.Sent != e.ID {
		return
	}
	if p.waiting() {
		history.Log(tx, history.Change{Type: history.RequestChanged, Chat: e.Chat})
	}
	switch {
	case e.State == outbox.Canceled:
		b.Dismiss(tx, p.Account)
	case e.State == outbox.Failed && p.early(): // without it, what follows would be dropped
		p.Via.Team = false
		b.save(tx, p)
	case e.State == outbox.Failed && p.AskedAgain:
		b.step(tx, p, event{kind: requestFailed})
	}
}

// Requeue queues a failed entry that is no chat message again, under another ID.
func (b *Book) Requeue(tx *profile.Tx, e outbox.Entry, id string) {
	p := Get(tx, protocol.AccountID(e.Chat))
	if p.Sent == e.ID && e.Purpose == purposeRequest {
		p.Sent = id
		if request, ok := history.GetRequest(tx, e.Chat); ok {
			request.Sent = id
			history.PutRequest(tx, request)
		}
		b.step(tx, p, event{kind: ownRequest})
	}
	e.ID = id
	if e.Content.Is(protocol.TypeConsent) {
		b.queueAhead(tx, e)
	} else {
		b.outbox.Add(tx, e)
	}
}

var errStranger = protocol.Errorf(protocol.Forbidden, "its sender is not a contact")
