package files

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/connect"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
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

// Downloads brings the files of messages to this device, and reads them.
type Downloads struct {
	*core.Core
	files     *Files
	connector *connect.Connector
	web       fetcher
}

// obtain checks a message's attachment, which it fetches if it is not here.
func (dl *Downloads) obtain(ctx context.Context, m history.Message, ref protocol.ContentReference) error {
	if ref.Size > MaxSize {
		return tooLarge(Name(ref), ref.Size)
	}
	s, err := dl.files.slotOf(ref)
	if err != nil {
		return err
	}
	// What is here can be read while it is being uploaded.
	if dl.intact(s, ref) {
		_ = dl.files.adopt(s, m.ID) // a full disk must not keep the user from reading
		return nil
	}
	defer dl.files.tidy(cacheSize)
	// An unknown relay may be one that the sender or the reader has left.
	err = dl.download(ctx, s, m, ref, dl.Now())
	left := errors.Is(err, errLeft)
	if !left && !errors.Is(err, errGone) && !errors.Is(err, errPrivate) {
		return err
	}
	ref, err = dl.files.askAndWait(ctx, s, m.ID, ref, err)
	if left && (errors.Is(err, errAsked) || errors.Is(err, errRefused)) {
		return errLeft
	} else if err != nil {
		return err
	}
	return dl.download(ctx, s, m, ref, dl.Now())
}

// download fetches, checks and keeps a file, unless somebody else has just done so.
func (dl *Downloads) download(ctx context.Context, s slot, m history.Message, ref protocol.ContentReference, usedAt time.Time) error {
	err := dl.files.locks.hold(ctx, s, m, func(ctx context.Context, progress func(int64)) error {
		if dl.intact(s, ref) {
			return nil
		}
		if err := dl.Store.View(func(tx *profile.Tx) error {
			if _, _, ok := attachment(tx, m.ID, s.key); !ok {
				return errErased
			}
			return nil
		}); err != nil {
			return err
		}
		fetched, err := dl.fetchChecked(ctx, s, m, ref, progress)
		if err == nil {
			err = fetched.moveTo(s.path)
		}
		if err != nil {
			return err
		}
		r := record{Message: m.ID, Size: ref.Size, UsedAt: usedAt}
		if ref.Encryption == nil {
			r.Own = fetched.ref.Encryption
		}
		progress(ref.Size)
		return dl.Store.Update(func(tx *profile.Tx) error {
			wants.Delete(tx, s.key)
			records.Put(tx, s.key, r)
			return nil
		})
	})
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		if stands, _ := profile.Read(dl.Store, func(tx *profile.Tx) bool { return history.Has(tx, m.ID) }); !stands {
			err = errErased
		}
	}
	return err
}

// intact reports whether a file is here, and is what its sender signed.
func (dl *Downloads) intact(s slot, ref protocol.ContentReference) bool {
	r, here, _ := dl.files.record(s) // if the store fails, so does what follows
	return here && verify(s.path, r.asKept(ref)) == nil
}

// addresses lists where a file may be, the best first. moved is set if its own is not on the host to which its group has moved.
func (dl *Downloads) addresses(m history.Message, ref protocol.ContentReference) (uris []string, moved bool) {
	uris = []string{ref.URI}
	_ = dl.Store.View(func(tx *profile.Tx) error { // if the store fails, so does what follows
		g, _ := groups.Get(tx, group.ID(m.Chat))
		moved = max(g.Base, g.Chain.Base) > 0 && elsewhere(ref, g.Host.ID)
		if moved {
			uris = slices.Compact([]string{Relocated(tx, g.Record, m, ref).URI, ref.URI})
		}
		return nil
	})
	return uris, moved
}

// fetchChecked returns a file from the first of its addresses that has it.
func (dl *Downloads) fetchChecked(ctx context.Context, s slot, m history.Message, ref protocol.ContentReference, progress func(int64)) (fetched draft, err error) {
	uris, moved := dl.addresses(m, ref)
	for i, uri := range uris {
		ref.URI = uri
		fetched, err = dl.fetch(ctx, s, m, ref, progress)
		lost := errors.Is(err, errGone) || errors.Is(err, errAltered)
		switch last, code := i == len(uris)-1, fault.CodeOf(err); {
		case last && moved && ctx.Err() == nil && (code == fault.Unreachable || code == fault.BadRelay || errors.Is(err, errPrivate)):
			return draft{}, errLeft
		case !lost:
			return fetched, err
		}
	}
	return draft{}, err
}

// fetch returns what an attachment's address has, if that is the file.
func (dl *Downloads) fetch(ctx context.Context, s slot, m history.Message, ref protocol.ContentReference, progress func(int64)) (draft, error) {
	switch {
	case ref.URI == unsent:
		return draft{}, fault.New(fault.NotFound, "the file was never sent, and is not on this device")
	case ref.Encryption == nil:
		return dl.fetchPlain(ctx, ref, progress)
	}
	// The part that has come is kept, for a download that is cut short.
	if err := os.MkdirAll(dl.files.dir, 0o700); err != nil {
		return draft{}, err
	}
	part, err := os.OpenFile(s.path+partSuffix, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return draft{}, err
	}
	if _, _, onRelay := uploadwire.ParseURI(ref.URI); onRelay {
		err = dl.fetchUpload(ctx, m, ref, part, progress)
	} else {
		err = dl.web.get(ctx, ref.URI, ref.StoredSize(), progress, func(content io.Reader) error {
			size, err := io.Copy(part, content)
			return protocol.First(err, part.Truncate(size))
		})
	}
	if err := protocol.First(err, part.Sync(), part.Close()); err != nil {
		return draft{}, err
	}
	fetched := draft{part.Name(), ref}
	err = verify(fetched.path, ref)
	if err != nil {
		fetched.discard()
	}
	return fetched, err
}

// fetchPlain encrypts, as it comes, a file that its sender has not.
func (dl *Downloads) fetchPlain(ctx context.Context, ref protocol.ContentReference, progress func(int64)) (fetched draft, err error) {
	err = dl.web.get(ctx, ref.URI, ref.Size, progress, func(content io.Reader) (err error) {
		fetched, err = folder(dl.files.dir).encrypt(content, ref.ContentType)
		return err
	})
	if err == nil && (fetched.ref.Hash != ref.Hash || fetched.ref.Size != ref.Size) {
		fetched.discard()
		return draft{}, errAltered
	}
	return fetched, err
}

// fetchUpload adds to part what it lacks of a file on a relay.
func (dl *Downloads) fetchUpload(ctx context.Context, m history.Message, ref protocol.ContentReference, part io.WriteSeeker, progress func(int64)) error {
	relay, id, _ := uploadwire.ParseURI(ref.URI)
	// Only a relay that the user has to do with anyway is looked for in a private network, and then
	// at the address known for it, not at one that the message gives.
	known, err := profile.Read(dl.Store, func(tx *profile.Tx) session.Target { return knownRelay(tx, relay, m) })
	if err != nil {
		return err
	}
	guarded, uri := dl.web.guard(), ref.URI
	source := upload.Source{Dial: guarded.dial, Patience: dl.Dialer.Patience(uri, 0)}
	if known.ID != "" {
		endpoint, err := dl.connector.Nearest(ctx, known)
		if err != nil {
			return err
		}
		source, uri = upload.From(dl.Dialer, relay, endpoint), uploadwire.URI(endpoint, relay, id)
	}
	offset, err := part.Seek(0, io.SeekEnd)
	if err == nil {
		err = upload.Fetch(ctx, source, uri, offset, ref.StoredSize(), part, progress)
	}
	switch {
	case guarded.refused.Load():
		return errPrivate
	case protocol.CodeOf(err) == protocol.NotFound:
		return errGone
	}
	return err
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
