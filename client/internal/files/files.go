// Package files sends and fetches attachments.
//
// A file is encrypted into the profile's folder when its message is queued, so it can be sent later
// whatever becomes of the original. The outbox uploads it just before it seals the message. A small
// file on a relay that the user talks to anyway is fetched in the background, and any other when it is
// opened. One that has expired there is asked of its sender. What lies in the folder is always encrypted,
// and is checked against its hash each time that it is opened. A file leaves the folder with its last
// message, and its relay once no reader can need it.
package files

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godwit-im/godwit/client/internal/connect"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/upload"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// MaxSize is the largest file that is sent or fetched.
	MaxSize = 100 << 20
	// MaxCount is the most files in one message.
	MaxCount = 10

	// cacheSize is how much is kept of the files that could be fetched again.
	cacheSize = 1 << 30
	// unsent is the address of an attachment until it has been uploaded. It never leaves the account.
	unsent = "https://unsent.invalid/"
	// partSuffix ends the name of what has come of a download.
	partSuffix = ".part"
	// progressEvery is how often a transfer shows in the change log.
	progressEvery = 500 * time.Millisecond
)

// record describes one file in the folder.
type record struct {
	// Message is the latest that it belongs to, and Earlier are any others. The file goes when all have.
	Message string
	Earlier []string `json:",omitzero"`
	Size    int64
	UsedAt  time.Time
	// Own is the key under which content that came unencrypted is kept.
	Own *protocol.ContentEncryption `json:",omitzero"`
	// Lease is that of an upload, which ended at UploadedAt unless that is zero.
	Lease      *upload.Lease `json:",omitzero"`
	UploadedAt time.Time     `json:",omitzero"`
}

// adopt adds a message that the file belongs to, and reports whether that is news.
func (r *record) adopt(id string) bool {
	if id == r.Message || slices.Contains(r.Earlier, id) {
		return false
	}
	r.Message, r.Earlier = id, append(r.Earlier, r.Message)
	return true
}

// user returns the latest of a file's messages that still has it.
func (r record) user(tx *profile.Tx, key profile.Key) (m history.Message, index int, ok bool) {
	m, index, ok = attachment(tx, r.Message, key)
	for i := len(r.Earlier) - 1; i >= 0 && !ok; i-- {
		m, index, ok = attachment(tx, r.Earlier[i], key)
	}
	return m, index, ok
}

// records is keyed by [keyOf]. A file is named by its key in hexadecimal.
const records = profile.Table[record]("files")

// keyOf names content whatever its address.
func keyOf(tx *profile.Tx, ref protocol.ContentReference) profile.Key {
	ref.URI = ""
	return tx.Blind(string(protocol.MustEncode(ref)))
}

// Files is the attachments of one profile.
type Files struct {
	*core.Core
	net          core.Connectivity
	resolver     *contacts.Resolver
	fetchUnasked bool

	// Downloads fetches and reads the files.
	Downloads *Downloads

	locks    *locks
	uploader *uploader
	remover  *remover
	resender *resender
	rehoster *rehoster

	dir string

	fetching, resending, rehosting, removing chore
	// draining admits one [Files.drain] at a time.
	draining sync.Mutex
	// spoke is set when a request or an answer is queued.
	spoke atomic.Bool
	// noting guards noted, which runs ahead of the stored cursor of that name.
	noting sync.Mutex
	noted  uint64
}

// Config says where attachments are kept, and whether those that the user has not opened are fetched.
type Config struct {
	Dir          string
	FetchUnasked bool
}

// New has the outbox upload attachments, and registers with the inbox. It starts nothing.
func New(c *core.Core, net core.Connectivity, connector *connect.Connector, resolver *contacts.Resolver, config Config) *Files {
	f := &Files{
		Core: c, net: net, resolver: resolver, dir: config.Dir, fetchUnasked: config.FetchUnasked,
		locks: &locks{store: c.Store, busy: map[string]*transfer{}}, remover: &remover{c},
	}
	f.Downloads = &Downloads{Core: c, files: f, connector: connector, web: fetcher{way: c.Dialer.Way.Guard()}}
	f.uploader = &uploader{Core: c, send: f.sendAll, running: map[string]*job{}}
	f.resender, f.rehoster = &resender{c, f}, &rehoster{Core: c, files: f}
	c.Outbox.BeforeSeal(f.prepare)
	c.Outbox.Observe(f.onOutbox)
	c.Inbox.Handle(typeRequest, heard(f.resender.onRequest))
	c.Inbox.Handle(typeOffer, heard(f.onOffer))
	c.Inbox.Handle(typeRefusal, heard(f.onRefusal))
	c.Inbox.Handle(typeDone, f.onDone)
	return f
}

// Redactors covers the objects that hold a file's key and name.
func Redactors() outbox.Redactors {
	return outbox.Redactors{typeRequest: redact, typeOffer: redact, typeRefusal: redact}
}

// slot is one attachment's place in the store and in the folder.
type slot struct {
	key        profile.Key
	name, path string
}

func (f *Files) slotAt(key profile.Key) slot {
	name := hex.EncodeToString(key)
	return slot{key, name, filepath.Join(f.dir, name)}
}

func (f *Files) slotOf(ref protocol.ContentReference) (slot, error) {
	return profile.Read(f.Store, func(tx *profile.Tx) slot { return f.slotAt(keyOf(tx, ref)) })
}

func (f *Files) record(s slot) (r record, found bool, err error) {
	err = f.Store.View(func(tx *profile.Tx) error {
		r, found = records.Get(tx, s.key)
		return nil
	})
	return r, found, err
}

// adopt notes that a file which is here belongs to a message.
func (f *Files) adopt(s slot, id string) error {
	if r, here, err := f.record(s); !here || !r.adopt(id) {
		return err
	}
	return f.Store.Update(func(tx *profile.Tx) error {
		adopt(tx, id)
		return nil
	})
}

// Status says whether an attachment is on this device, and how many bytes of a transfer under way are done.
func (f *Files) Status(tx *profile.Tx, ref protocol.ContentReference) (here bool, done int64) {
	s := f.slotAt(keyOf(tx, ref))
	return records.Has(tx, s.key), min(f.locks.progress(s), ref.Size)
}

// adopt makes a message one that its files belong to, as a retry's copy must become.
func adopt(tx *profile.Tx, id string) {
	m, _ := history.Get(tx, id)
	for _, ref := range m.Attachments {
		if r, ok := records.Get(tx, keyOf(tx, ref)); ok && r.adopt(id) {
			records.Put(tx, keyOf(tx, ref), r)
		}
	}
}

func (f *Files) onOutbox(tx *profile.Tx, e outbox.Entry) {
	if e.Purpose != "" || e.State != outbox.Canceled && e.State != outbox.Failed {
		return
	}
	adopt(tx, e.ID)
	tx.OnCommit(func() { f.locks.interrupt(func(_ string, t *transfer) bool { return t.message == e.ID }) })
}

// tidy removes the files of messages that are gone, the least used beyond the cache's size, and
// whatever a kill has left behind. A file that has not been sent yet is never removed.
func (f *Files) tidy(limit int64) {
	type kept struct {
		slot
		record
	}
	var spare []kept
	wanted := map[string]bool{}
	err := f.Store.Update(func(tx *profile.Tx) error {
		queued := map[string]bool{}
		for _, e := range outbox.List(tx) {
			queued[e.ID] = true
			adopt(tx, e.ID)
		}
		for key, r := range records.Scan(tx, profile.Range{}) {
			m, i, ok := r.user(tx, key)
			switch s := f.slotAt(key); {
			case !ok:
				records.Delete(tx, key)
				tx.NoteErased()
			case queued[m.ID] || m.Attachments[i].URI == unsent:
				wanted[s.name] = true
			default:
				spare = append(spare, kept{s, r})
			}
		}
		f.reviewUploads(tx)
		for key := range wants.Scan(tx, profile.Range{}) {
			wanted[f.slotAt(key).name+partSuffix] = true
		}
		slices.SortFunc(spare, func(a, b kept) int { return b.UsedAt.Compare(a.UsedAt) })
		for _, k := range spare {
			limit -= k.Size
			if limit < 0 {
				records.Delete(tx, k.key)
			} else {
				wanted[k.name] = true
			}
		}
		return nil
	})
	entries, readErr := os.ReadDir(f.dir)
	if err != nil || readErr != nil && !errors.Is(readErr, fs.ErrNotExist) {
		f.Log.Warn("the folder of attachments could not be tidied", "error", errors.Join(err, readErr))
		return
	}
	for _, entry := range entries {
		// A recent file may be a download to resume, or be about to get its record.
		if info, err := entry.Info(); err == nil && !wanted[entry.Name()] && time.Since(info.ModTime()) > time.Hour {
			_ = os.Remove(filepath.Join(f.dir, entry.Name())) // or it goes next time
		}
	}
}
