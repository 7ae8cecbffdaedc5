package files

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/internal/uploadwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// A reader whose file has expired sends its sender a request, and gets an offer or a refusal.
const (
	typeRequest = "godwit.file.request"
	typeOffer   = "godwit.file.offer"
	typeRefusal = "godwit.file.refusal"
)

// about is each of those. The file's key in it shows that whoever sends it has had the message.
type about struct {
	File protocol.ContentReference `json:"file"`
}

// Check implements [protocol.Checker].
func (a about) Check() error {
	_, _, onRelay := uploadwire.ParseURI(a.File.URI)
	return protocol.Require(onRelay && a.File.Encryption != nil, "file must be an encrypted upload")
}

const (
	// answerPatience is how long opening a file waits for its sender.
	answerPatience = 15 * time.Second
	// askAgainAfter is how long a request that has no answer stands.
	askAgainAfter = time.Hour
)

var (
	errAsked = fault.New(fault.NotFound, "the file has expired on its relay, so its sender has been asked for it").
			Try("try again once they have been online")
	errRefused = fault.New(fault.NotFound, "the file has expired on its relay, and its sender cannot send it again").
			Try("ask them for the original")
)

// tell queues an object for an account, which may be the user's own.
func (f *Files) tell(tx *profile.Tx, to protocol.AccountID, typ string, ref protocol.ContentReference) {
	content, _ := protocol.Typed(typ, about{ref}) // what is stored is valid
	f.queue(tx, to, content)
}

func (f *Files) queue(tx *profile.Tx, to protocol.AccountID, content protocol.Doc) {
	f.Outbox.Add(tx, outbox.Entry{Chat: string(to), Kind: history.Direct, Purpose: "word about a file", Content: content, Quiet: true})
	f.spoke.Store(true)
}

// redact is the [outbox.Redactor] of those objects, which hold a file's key and name.
func redact(tx *profile.Tx, _ string, content protocol.Doc) protocol.Doc {
	var object about
	if protocol.Decode(content, &object) != nil {
		return nil
	}
	if key := keyOf(tx, object.File); records.Has(tx, key) || wants.Has(tx, key) {
		return nil
	}
	return outbox.Nothing
}

// heard decodes an object from a contact, or from another of the user's devices.
func heard(handle func(*profile.Tx, protocol.AccountID, protocol.ContentReference)) inbox.Handler {
	return func(tx *profile.Tx, in inbox.Incoming) error {
		if !in.Self && (in.Own || !contacts.Get(tx, in.Envelope.From).MayWrite()) {
			return protocol.Errorf(protocol.Forbidden, "its sender is not a contact")
		}
		var object about
		err := protocol.Decode(in.Content, &object)
		if err == nil {
			handle(tx, in.Envelope.From, object.File)
		}
		return err
	}
}

// mayAsk reports whether a file's sender runs Godwit, and can be written to.
func (f *Files) mayAsk(tx *profile.Tx, m history.Message, ref protocol.ContentReference) bool {
	if m.From == f.Account {
		return about{ref}.Check() == nil && f.HasOtherDevices()
	}
	return about{ref}.Check() == nil && contacts.Get(tx, m.From).MayWrite()
}

func (f *Files) ask(tx *profile.Tx, m history.Message, ref protocol.ContentReference, byUser bool) {
	key := keyOf(tx, ref)
	w, _ := wants.Get(tx, key)
	if w.Stage != asked || f.Now().Sub(w.At) > askAgainAfter {
		w.Message, w.Stage, w.At = m.ID, asked, f.Now()
		f.tell(tx, m.From, typeRequest, ref)
	}
	records.Delete(tx, key) // which is there if the file has been lost from the folder
	w.ByUser = w.ByUser || byUser
	wants.Put(tx, key, w)
}

// askAndWait has a file put at a new address, and returns it with that. If nobody can be asked, it
// returns the failure at the old one.
func (f *Files) askAndWait(ctx context.Context, s slot, id string, expired protocol.ContentReference, failure error) (ref protocol.ContentReference, err error) {
	if err := f.Store.Update(func(tx *profile.Tx) error {
		switch m, i, ok := attachment(tx, id, s.key); {
		case !ok || !f.mayAsk(tx, m, expired):
			return failure
		case m.Attachments[i].URI == expired.URI:
			f.ask(tx, m, expired, true)
		}
		return nil
	}); err != nil {
		return ref, err
	}
	f.net.GoOnline()
	timed, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	err = f.Committed.Until(timed, func() (moved bool, _ error) {
		err := f.Store.View(func(tx *profile.Tx) error {
			m, i, ok := attachment(tx, id, s.key)
			if !ok {
				return errGone
			}
			ref = m.Attachments[i]
			w, _ := wants.Get(tx, s.key)
			moved = ref.URI != expired.URI
			if !moved && w.Stage == lost {
				return errRefused
			}
			return nil
		})
		return moved, err
	})
	if err != nil && timed.Err() != nil && ctx.Err() == nil {
		return ref, errAsked
	}
	return ref, err
}

// answered returns the want that an answer is to. Only the file's sender may give one.
func answered(tx *profile.Tx, from protocol.AccountID, key profile.Key) (w want, m history.Message, index int, ok bool) {
	w, _ = wants.Get(tx, key)
	m, index, ok = attachment(tx, w.Message, key)
	return w, m, index, ok && m.From == from && w.Stage == asked
}

func (f *Files) onOffer(tx *profile.Tx, from protocol.AccountID, ref protocol.ContentReference) {
	key := keyOf(tx, ref)
	if w, m, i, ok := answered(tx, from, key); ok {
		m.Attachments[i].URI, w.Stage = ref.URI, offered
		history.Update(tx, m)
		f.want(tx, key, w)
	}
}

func (f *Files) onRefusal(tx *profile.Tx, from protocol.AccountID, ref protocol.ContentReference) {
	key := keyOf(tx, ref)
	if w, _, _, ok := answered(tx, from, key); ok {
		w.Stage = lost
		wants.Put(tx, key, w)
	}
}
