package ratchet

import (
	"time"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// kept is a message that one device has not acknowledged. Nothing else is ever resent, so whoever
// steals a device cannot ask for its past.
type kept struct {
	// Header is that of its first envelope.
	Header protocol.Header `json:"header"`
	// Message is the ID of a chat message, which is resent as it then is, and not at all once it
	// has been deleted. Anything else has its Content here.
	Message string       `json:"message,omitzero"`
	Content protocol.Doc `json:"content,omitzero"`
	// Readers is how many of the recipient's devices it was for.
	Readers int `json:"readers,omitzero"`
	// PostQuantum is set if it was. Then it is never resent with less.
	PostQuantum bool `json:"post_quantum,omitzero"`
	// Entry and Attempt say how it last went out.
	Entry   string `json:"entry"`
	Attempt string `json:"attempt"`
}

const keptMessages = profile.Table[kept](profile.SecretPrefix + "kept") // by blinded device and number

func keptKey(tx *profile.Tx, device protocol.DeviceID, number int64) profile.Key {
	return tx.Blind(string(device)).Then(uint64(max(number, 0)))
}

func (k kept) tooOld(now time.Time) bool {
	return now.Sub(time.Unix(k.Header.CreatedAt, 0)) > outbox.MaxAge
}

// original returns what to keep of an entry, which is nil for an acknowledgement, and what to encrypt.
func (r *Ratchet) original(tx *profile.Tx, p Parcel, header protocol.Header, content protocol.Doc) (*kept, protocol.Doc, error) {
	e, k := p.Entry, kept{Header: header, Content: content, Readers: len(p.To), PostQuantum: p.PostQuantum}
	switch typ, _ := e.Content.Type(); typ {
	case typeAck:
		return nil, content, nil
	case "":
		k.Message, k.Content = e.ID, nil
	case typeResent:
		k = kept{}
		err := protocol.DecodeNullable(e.Content, &k, func(string) bool { return true })
		again := resent{k.Header, r.courier.Fill(tx, k.Content, p.PostQuantum), k.PostQuantum}
		if k.Message != "" {
			again.Content = r.courier.Recall(tx, k.Message)
		}
		if err != nil || again.Content == nil || k.tooOld(r.self.Now()) || k.PostQuantum && !p.PostQuantum {
			return nil, nil, protocol.Errorf(protocol.NotFound, "there is nothing left to resend")
		}
		content, err = protocol.Typed(typeResent, again)
		if err != nil {
			return nil, nil, err
		}
	default:
		content = r.courier.Fill(tx, content, p.PostQuantum)
	}
	k.Entry, k.Attempt = e.ID, string(header.MessageID)
	return &k, content, nil
}

// release forgets what a device says that it has read.
func (r *Ratchet) release(tx *profile.Tx, device protocol.DeviceID, b box) {
	for key := range keptMessages.Scan(tx, profile.Range{Prefix: tx.Blind(string(device))}) {
		number := int64(key.Last())
		if number > b.Received {
			return
		}
		if !b.Missing.has(number) {
			keptMessages.Delete(tx, key)
		}
	}
}

// resend queues again what a device asks for and may still have.
func (r *Ratchet) resend(tx *profile.Tx, p *peer, wanted spans) {
	for _, s := range wanted {
		for key, k := range keptMessages.Scan(tx, profile.Range{Prefix: tx.Blind(string(p.Device)), Beyond: keptKey(tx, p.Device, s.After)}) {
			if int64(key.Last()) > s.Through {
				break
			}
			keptMessages.Delete(tx, key)
			if k.stands(tx) {
				outbox.NoteResent(tx, k.Entry)
				r.queueAgain(tx, p.Account, p.Device, k)
			}
		}
		p.Answered = p.Answered.with(s)
	}
	if wanted.has(protocol.MaxInteger) { // it cannot tell what it has missed
		r.courier.Remind(tx, p.Account)
	}
}

func (r *Ratchet) queueAgain(tx *profile.Tx, account protocol.AccountID, device protocol.DeviceID, k kept) {
	content := protocol.MustEncode(k).With("$type", protocol.MustEncode(typeResent)).With("device_id", protocol.MustEncode(device))
	r.outbox.Add(tx, outbox.Entry{Chat: string(account), Kind: history.Direct, Purpose: contacts.PurposeResend, Quiet: true, Content: content})
}

// stands reports whether the attempt is still meant to arrive: what is shown as failed never does,
// and what has been sealed afresh needs no help.
func (k kept) stands(tx *profile.Tx) bool {
	if e, ok := outbox.Get(tx, k.Entry); ok {
		return e.State != outbox.Failed && e.Attempt != nil && e.Attempt.ID == k.Attempt
	}
	m, ok := history.Get(tx, k.Message)
	return k.Message == "" || ok && m.State == outbox.TargetAccepted
}
