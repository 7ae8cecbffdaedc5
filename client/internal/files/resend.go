package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/upload"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// resendEvery is how often one reader can have one file uploaded again, which costs the user's quota.
const resendEvery = 24 * time.Hour

// resend is a file that a reader has asked for.
type resend struct {
	File profile.Key
	To   protocol.AccountID
	// At is when it was asked for, or, once Done, when it was offered.
	At    time.Time
	Done  bool          `json:",omitzero"`
	Lease *upload.Lease `json:",omitzero"`
}

const resends = profile.Table[resend]("file_resends") // by the blinded file and reader

// held returns a file that the user has sent, if it is here and its message still stands.
func held(tx *profile.Tx, key profile.Key) (history.Message, protocol.ContentReference, bool) {
	r, _ := records.Get(tx, key)
	if m, i, ok := r.user(tx, key); ok && m.Mine {
		return m, m.Attachments[i], true
	}
	return history.Message{}, protocol.ContentReference{}, false
}

func (f *Files) onRequest(tx *profile.Tx, from protocol.AccountID, ref protocol.ContentReference) {
	file := keyOf(tx, ref)
	key := tx.Blind(string(file), string(from))
	m, _, ok := held(tx, file)
	chat, _ := history.GetChat(tx, m.Chat)
	switch last, found := resends.Get(tx, key); {
	case !ok || chat.Kind == history.Direct && m.Chat != string(from) && from != f.Account:
		f.refuse(tx, from, ref)
	case found && !last.Done:
	case !found || f.Now().Sub(last.At) > resendEvery:
		resends.Put(tx, key, resend{File: file, To: from, At: f.Now()})
		tx.OnCommit(f.resending.nudge)
	case last.Lease.URI() == ref.URI:
		f.refuse(tx, from, ref)
	default: // another of the reader's devices asks
		ref.URI = last.Lease.URI()
		f.tell(tx, from, typeOffer, ref)
	}
}

// refuse says nothing if another of the user's devices may have the file.
func (f *Files) refuse(tx *profile.Tx, to protocol.AccountID, ref protocol.ContentReference) {
	if !f.HasOtherDevices() {
		f.tell(tx, to, typeRefusal, ref)
		tx.NoteErased() // the request has brought back the key of a file that may have been erased
	}
}

// resendOwed reports whether nothing is left to try again.
func (f *Files) resendOwed(ctx context.Context) (finished bool) {
	owed := map[string]slot{}
	err := f.Store.Update(func(tx *profile.Tx) error {
		for key, r := range resends.Scan(tx, profile.Range{}) {
			if age := f.Now().Sub(r.At); age > keptFor || r.Done && age > resendEvery {
				resends.Delete(tx, key)
			} else if !r.Done {
				owed[string(key)] = f.slotAt(r.File)
			}
		}
		return nil
	})
	for key, s := range owed {
		err = errors.Join(err, f.hold(ctx, s, history.Message{}, func(ctx context.Context, _ func(int64)) error {
			return f.resend(ctx, profile.Key(key), s)
		}))
	}
	return err == nil
}

// resend uploads a file to where its reader can get it, and says so. It returns a failure that may pass.
func (f *Files) resend(ctx context.Context, key profile.Key, s slot) error {
	var r resend
	var m history.Message
	var ref protocol.ContentReference
	var found, here bool
	if err := f.Store.View(func(tx *profile.Tx) error {
		r, found = resends.Get(tx, key)
		m, ref, here = held(tx, s.key)
		return nil
	}); err != nil || !found || r.Done {
		return err
	}
	err := fs.ErrNotExist
	if here {
		err = f.uploadAgain(ctx, key, &r, s, m.Chat, ref)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !endsUpload(err) {
		return err
	}
	return f.Store.Update(func(tx *profile.Tx) error {
		if err == nil {
			r.At, r.Done, ref.URI = f.Now(), true, r.Lease.URI()
			resends.Put(tx, key, r)
			f.tell(tx, r.To, typeOffer, ref)
		} else if resends.Delete(tx, key); here {
			f.refuse(tx, r.To, ref)
		}
		return nil
	})
}

func (f *Files) uploadAgain(ctx context.Context, key profile.Key, r *resend, s slot, chat string, ref protocol.ContentReference) error {
	file, err := os.Open(s.path)
	if err != nil {
		return err
	}
	defer file.Close()
	r.Lease, err = f.upload(ctx, string(r.To), file, ref.StoredSize(), r.Lease, nil, func(lease *upload.Lease) error {
		r.Lease = lease
		return f.Store.Update(func(tx *profile.Tx) error {
			resends.Put(tx, key, *r)
			noteUpload(tx, ref, chat, lease)
			return nil
		})
	})
	return err
}
