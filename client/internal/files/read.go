package files

import (
	"context"
	"crypto/sha256"
	"hash"
	"io"

	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// partSize is how much of a file is read at a time.
const partSize = 1 << 20

var errChanged = fault.New(fault.Failed, "the file was changed or removed while it was being read").Try("try again")

// Attachment names one of a message's files.
type Attachment struct {
	Message string
	Index   int
}

// Checked is a file that is on this device, and has been found to be what its sender signed.
type Checked struct {
	Name string
	Size int64
	Hash protocol.Digest
	// Count is how many files its message has.
	Count int
}

func (dl *Downloads) find(a Attachment) (history.Message, error) {
	return core.View(dl.Store, func(tx *profile.Tx) (history.Message, error) {
		switch m, ok := history.Get(tx, a.Message); {
		case !ok:
			return m, history.ErrNoMessage
		case len(m.Attachments) == 0:
			return m, fault.New(fault.NotFound, "that message has no files")
		case a.Index < 0 || a.Index >= len(m.Attachments):
			return m, fault.New(fault.NotFound, "that message's files are numbered from 0 to %d", len(m.Attachments)-1)
		default:
			return m, nil
		}
	})
}

// Open checks a file, which it fetches if it is not here.
func (dl *Downloads) Open(ctx context.Context, a Attachment) (Checked, error) {
	m, err := dl.find(a)
	if err != nil {
		return Checked{}, err
	}
	ref := m.Attachments[a.Index]
	return Checked{Name(ref), ref.Size, ref.Hash, len(m.Attachments)}, dl.obtain(ctx, m, ref)
}

// Part returns some of an opened file's content, from an offset on. It is only for [Checked.Reader].
func (dl *Downloads) Part(ctx context.Context, a Attachment, offset int64) ([]byte, error) {
	m, err := dl.find(a)
	if err != nil {
		return nil, err
	}
	ref := m.Attachments[a.Index]
	s, err := dl.files.slotOf(ref)
	if err != nil {
		return nil, err
	}
	r, here, err := dl.files.record(s)
	if err == nil && !here { // others have pushed it out of the folder since
		err = dl.obtain(ctx, m, ref)
		r, here, _ = dl.files.record(s)
	}
	if err != nil {
		return nil, err
	}
	if !here || offset < 0 || offset >= ref.Size {
		return nil, errChanged
	}
	return decryptPart(s.path, r.asKept(ref), offset)
}

// Reader reads the file through [Downloads.Part], maybe in another process. As the file could change
// meanwhile, it is hashed again, and its last part is withheld if it has: show nothing before the end.
func (c Checked) Reader(part func(offset int64) ([]byte, error)) io.Reader {
	return &partReader{file: c, part: part, hash: sha256.New()}
}

type partReader struct {
	file   Checked
	part   func(offset int64) ([]byte, error)
	hash   hash.Hash
	offset int64
	unread []byte
	err    error
}

func (r *partReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 && r.err == nil {
		r.unread, r.err = r.next()
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, r.err
}

func (r *partReader) next() ([]byte, error) {
	if r.offset == r.file.Size {
		return nil, io.EOF
	}
	part, err := r.part(r.offset)
	if err != nil {
		return nil, err
	}
	r.hash.Write(part)
	r.offset += int64(len(part))
	if len(part) == 0 || r.offset >= r.file.Size && protocol.Digest(r.hash.Sum(nil)) != r.file.Hash {
		return nil, errChanged
	}
	return part, nil
}
