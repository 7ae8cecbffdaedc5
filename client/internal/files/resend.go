package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/godwit-im/godwit/client/internal/core"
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

// resender answers readers who ask for a file that has expired.
type resender struct {
	*core.Core
	files *Files
}

func (rs *resender) onRequest(tx *profile.Tx, from protocol.AccountID, ref protocol.ContentReference) {
	file := keyOf(tx, ref)
	key := tx.Blind(string(file), string(from))
	m, _, ok := held(tx, file)
	chat, _ := history.GetChat(tx, m.Chat)
	switch last, found := resends.Get(tx, key); {
	case !ok || chat.Kind == history.Direct && m.Chat != string(from) && from != rs.Account:
		rs.refuse(tx, from, ref)
	case found && !last.Done:
	case !found || rs.Now().Sub(last.At) > resendEvery:
		resends.Put(tx, key, resend{File: file, To: from, At: rs.Now()})
		tx.OnCommit(rs.files.resending.nudge)
	case last.Lease.URI() == ref.URI:
		rs.refuse(tx, from, ref)
	default: // another of the reader's devices asks
		ref.URI = last.Lease.URI()
		rs.files.tell(tx, from, typeOffer, ref)
	}
}

// refuse says nothing if another of the user's devices may have the file.
func (rs *resender) refuse(tx *profile.Tx, to protocol.AccountID, ref protocol.ContentReference) {
	if !rs.HasOtherDevices() {
		rs.files.tell(tx, to, typeRefusal, ref)
		tx.NoteErased() // the request has brought back the key of a file that may have been erased
	}
}

// resendOwed reports whether nothing is left to try again.
func (rs *resender) resendOwed(ctx context.Context) (finished bool) {
	owed := map[string]slot{}
	err := rs.Store.Update(func(tx *profile.Tx) error {
		for key, r := range resends.Scan(tx, profile.Range{}) {
			if age := rs.Now().Sub(r.At); age > keptFor || r.Done && age > resendEvery {
				resends.Delete(tx, key)
			} else if !r.Done {
				owed[string(key)] = rs.files.slotAt(r.File)
			}
		}
		return nil
	})
	for key, s := range owed {
		err = errors.Join(err, rs.files.locks.hold(ctx, s, history.Message{}, func(ctx context.Context, _ func(int64)) error {
			return rs.resend(ctx, profile.Key(key), s)
		}))
	}
	return err == nil
}

// resend uploads a file to where its reader can get it, and says so. It returns a failure that may pass.
func (rs *resender) resend(ctx context.Context, key profile.Key, s slot) error {
	var r resend
	var m history.Message
	var ref protocol.ContentReference
	var found, here bool
	if err := rs.Store.View(func(tx *profile.Tx) error {
		r, found = resends.Get(tx, key)
		m, ref, here = held(tx, s.key)
		return nil
	}); err != nil || !found || r.Done {
		return err
	}
	err := fs.ErrNotExist
	if here {
		err = rs.uploadAgain(ctx, key, &r, s, m.Chat, ref)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !endsUpload(err) {
		return err
	}
	return rs.Store.Update(func(tx *profile.Tx) error {
		if err == nil {
			r.At, r.Done, ref.URI = rs.Now(), true, r.Lease.URI()
			resends.Put(tx, key, r)
			rs.files.tell(tx, r.To, typeOffer, ref)
		} else {
			resends.Delete(tx, key)
			if here {
				rs.refuse(tx, r.To, ref)
			}
		}
		return nil
	})
}

func (rs *resender) uploadAgain(ctx context.Context, key profile.Key, r *resend, s slot, chat string, ref protocol.ContentReference) error {
	file, err := os.Open(s.path)
	if err != nil {
		return err
	}
	defer file.Close()
	r.Lease, err = rs.files.upload(ctx, string(r.To), file, ref.StoredSize(), r.Lease, nil, func(lease *upload.Lease) error {
		r.Lease = lease
		return rs.Store.Update(func(tx *profile.Tx) error {
			resends.Put(tx, key, *r)
			noteUpload(tx, ref, chat, lease)
			return nil
		})
	})
	return err
}
