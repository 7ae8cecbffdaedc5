package files

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/upload"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/internal/uploadwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

var (
	errGone = fault.New(fault.NotFound, "the file is no longer where its sender put it").Try("ask for it to be sent again")
	errLeft = fault.New(fault.NotFound, "the file was on a relay that the chat has left, and nobody has put it on the new one").
		Try("try again once the owner or its sender has been online, or ask for it to be sent again")
	errErased  = fault.New(fault.NotFound, "the file's message has been deleted")
	errAltered = fault.New(fault.Failed, "what was fetched is not the file that was sent, so it has been thrown away").Try("ask for it to be sent again")
	errPrivate = fault.New(fault.NotAllowed, "the file's address is inside a private network and is not a relay that you use, so it was not fetched")
)

// Open returns the checked content of a message's attachment, which it fetches if it is not here.
func (f *Files) Open(ctx context.Context, m history.Message, ref protocol.ContentReference) (content []byte, err error) {
	if ref.Size > MaxSize {
		return nil, tooLarge(Name(ref), ref.Size)
	}
	s, err := f.slotOf(ref)
	if err != nil {
		return nil, err
	}
	// What is here can be read while it is being uploaded.
	if content, ok := f.cached(s, ref); ok {
		_ = f.adopt(s, m.ID) // a full disk must not keep the user from reading
		return content, nil
	}
	defer f.tidy(cacheSize)
	// An unknown relay may be one that the sender or the reader has left.
	content, err = f.download(ctx, s, m, ref, f.Now())
	left := errors.Is(err, errLeft)
	if !left && !errors.Is(err, errGone) && !errors.Is(err, errPrivate) {
		return content, err
	}
	ref, err = f.askAndWait(ctx, s, m.ID, ref, err)
	if left && (errors.Is(err, errAsked) || errors.Is(err, errRefused)) {
		return nil, errLeft
	} else if err != nil {
		return nil, err
	}
	return f.download(ctx, s, m, ref, f.Now())
}

// download fetches, checks and keeps a file, unless somebody else has just done so.
func (f *Files) download(ctx context.Context, s slot, m history.Message, ref protocol.ContentReference, usedAt time.Time) (content []byte, err error) {
	err = f.locks.hold(ctx, s, m, func(ctx context.Context, progress func(int64)) error {
		var ok bool
		content, ok = f.cached(s, ref)
		if ok {
			return nil
		}
		if err := f.Store.View(func(tx *profile.Tx) error {
			if _, _, ok := attachment(tx, m.ID, s.key); !ok {
				return errErased
			}
			return nil
		}); err != nil {
			return err
		}
		var stored []byte
		var err error
		stored, content, err = f.fetchChecked(ctx, s, m, ref, progress)
		if err != nil {
			return err
		}
		r := record{Message: m.ID, Size: ref.Size, UsedAt: usedAt}
		if ref.Encryption == nil {
			var own protocol.ContentReference
			own, stored, err = protocol.NewContent(content, ref.ContentType)
			r.Own = own.Encryption
		}
		if err == nil {
			err = f.write(s.path, stored)
		}
		if err != nil {
			return err
		}
		progress(ref.Size)
		return f.Store.Update(func(tx *profile.Tx) error {
			wants.Delete(tx, s.key)
			records.Put(tx, s.key, r)
			return nil
		})
	})
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		if stands, _ := profile.Read(f.Store, func(tx *profile.Tx) bool { return history.Has(tx, m.ID) }); !stands {
			err = errErased
		}
	}
	return content, err
}

func (f *Files) cached(s slot, ref protocol.ContentReference) ([]byte, bool) {
	r, here, _ := f.record(s) // if the store fails, so does what follows
	if !here {
		return nil, false
	}
	if r.Own != nil {
		ref.Encryption = r.Own
	}
	stored, err := os.ReadFile(s.path)
	if err == nil {
		stored, err = ref.Open(stored)
	}
	return stored, err == nil
}

// addresses lists where a file may be, the best first. moved is set if its own is not on the host to which its group has moved.
func (f *Files) addresses(m history.Message, ref protocol.ContentReference) (uris []string, moved bool) {
	uris = []string{ref.URI}
	_ = f.Store.View(func(tx *profile.Tx) error { // if the store fails, so does what follows
		g, _ := groups.Get(tx, group.ID(m.Chat))
		moved = max(g.Base, g.Chain.Base) > 0 && elsewhere(ref, g.Host.ID)
		if moved {
			uris = slices.Compact([]string{Relocated(tx, g.Record, m, ref).URI, ref.URI})
		}
		return nil
	})
	return uris, moved
}

// fetchChecked returns a file as it is stored, and its content, from the first of its addresses that has it.
func (f *Files) fetchChecked(ctx context.Context, s slot, m history.Message, ref protocol.ContentReference, progress func(int64)) (stored, content []byte, err error) {
	uris, moved := f.addresses(m, ref)
	for i, uri := range uris {
		ref.URI = uri
		stored, err = f.fetch(ctx, s, m, ref, progress)
		if err == nil {
			content, err = ref.Open(stored)
			if err != nil {
				err = errAltered
			}
		}
		lost := errors.Is(err, errGone) || errors.Is(err, errAltered)
		switch last, code := i == len(uris)-1, fault.CodeOf(err); {
		case last && moved && ctx.Err() == nil && (code == fault.Unreachable || code == fault.BadRelay || errors.Is(err, errPrivate)):
			return nil, nil, errLeft
		case !lost:
			return stored, content, err
		}
	}
	return nil, nil, err
}

// fetch returns what an attachment's address has, unchecked.
func (f *Files) fetch(ctx context.Context, s slot, m history.Message, ref protocol.ContentReference, progress func(int64)) ([]byte, error) {
	relay, id, onRelay := uploadwire.ParseURI(ref.URI)
	switch {
	case ref.URI == unsent:
		return nil, fault.New(fault.NotFound, "the file was never sent, and is not on this device")
	case !onRelay || ref.Encryption == nil:
		return f.web.get(ctx, ref.URI, ref.StoredSize(), progress)
	}
	// Only a relay that the user has to do with anyway is looked for in a private network, and then
	// at the address known for it, not at one that the message gives.
	known, err := profile.Read(f.Store, func(tx *profile.Tx) session.Target { return knownRelay(tx, relay, m) })
	if err != nil {
		return nil, err
	}
	guarded, uri := f.web.guard(), ref.URI
	source := upload.Source{Dial: guarded.dial, Patience: f.Dialer.Patience(uri, 0)}
	if known.ID != "" {
		endpoint, err := f.connector.Nearest(ctx, known)
		if err != nil {
			return nil, err
		}
		source, uri = upload.From(f.Dialer, relay, endpoint), uploadwire.URI(endpoint, relay, id)
	}

	// The part that has come is kept, for a download that is cut short. It is encrypted.
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return nil, err
	}
	part, err := os.OpenFile(s.path+partSuffix, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	offset, err := part.Seek(0, io.SeekEnd)
	if err == nil {
		err = upload.Fetch(ctx, source, uri, offset, ref.StoredSize(), part, progress)
	}
	err = errors.Join(err, part.Close())
	switch {
	case guarded.refused.Load():
		return nil, errPrivate
	case protocol.CodeOf(err) == protocol.NotFound:
		return nil, errGone
	case err != nil:
		return nil, err
	}
	defer os.Remove(part.Name())
	return os.ReadFile(part.Name())
}

// knownRelay returns a relay if the user has been connected to it, or if the sender, a contact, lives on it.
func knownRelay(tx *profile.Tx, relay protocol.RelayID, m history.Message) session.Target {
	// The user's other device may have left the file with the contact whom it wrote to.
	for _, person := range []protocol.AccountID{m.From, protocol.AccountID(m.Chat)} {
		if hint, _ := contacts.Mailbox(tx, person); hint != nil && hint.Key.RelayID() == relay {
			return session.TargetOf(*hint)
		}
	}
	if known, ok := account.KnownRelay(tx, relay); ok {
		return session.TargetOf(known.Descriptor.Hint())
	}
	return session.Target{}
}
