// Package snapshot carries an account's contacts, chats, groups, channels and history from one
// profile to another: to a backup and back, or to a newly linked device.
//
// A snapshot is a series of pages. Each is one line of JSON of bounded size, read in one short
// transaction and merged in another. Merging a page again changes nothing, so a transfer may resume
// at any page that it has reached. No page holds a device's keys, its outbox or its place in a
// relay's mailbox.
package snapshot

import (
	"iter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Format is the version of the pages.
const Format = 1

// A page is closed once it has this many records, or this many bytes of them.
const (
	pageRecords = 256
	pageBytes   = 256 << 10
)

// The sections that every snapshot has. The header is first, the messages and the end are last.
const (
	headerSection   = "header"
	messagesSection = "messages"
	endSection      = "end"
)

type page struct {
	Format  int    `json:"format"`
	Section string `json:"section"`
	Progress
	Source history.Source `json:"source,omitzero"`
	Header *Header        `json:"header,omitzero"`
	// Chat is whose messages the records are, and After the ID of the message before them.
	Chat    *history.Chat    `json:"chat,omitzero"`
	After   string           `json:"after,omitzero"`
	Records []jsontext.Value `json:"records,omitzero"`
}

// Header says whose snapshot it is.
type Header struct {
	Network protocol.Network   `json:"network"`
	NeoRPC  string             `json:"neo_rpc,omitzero"`
	Account protocol.AccountID `json:"account"`
	Name    string             `json:"name"`
	MadeAt  int64              `json:"made_at"`
	// Device is the one that made it.
	Device protocol.DeviceID `json:"device_id,omitzero"`
}

// Progress says how far into a snapshot a page ends.
type Progress struct {
	// Messages counts the chats' entries so far, out of Total.
	Messages int `json:"messages"`
	Total    int `json:"total"`
	// Done is set on the last page.
	Done bool `json:"done,omitzero"`
}

// Snapshots reads and merges those of one profile.
type Snapshots struct {
	*core.Core
	book    *contacts.Book
	modules []Module
}

// New returns the snapshots of a profile. The modules' sections go in the order given.
func New(c *core.Core, book *contacts.Book, modules ...Module) *Snapshots {
	return &Snapshots{c, book, modules}
}

// Module is a kind of hosted chat, which keeps more than its chats and their messages.
type Module interface {
	Kind() history.Kind
	// Sections returns its part of a snapshot, which goes ahead of the messages.
	Sections() []Section
	// Adopt is called for each message that a merge adds to one of its chats.
	Adopt(tx *profile.Tx, m history.Message)
	// Merged is called at a snapshot's end. Hosts are best left alone until then, as what they
	// have to tell may be about messages that are still to come.
	Merged(tx *profile.Tx)
}

// Section is one kind of record.
type Section struct {
	name  string
	read  func(tx *profile.Tx, after profile.Key, p *page) (last profile.Key, err error)
	merge func(tx *profile.Tx, record jsontext.Value) error
}

// NewSection describes a kind of record. scan yields those after a key, which is nil at first.
// merge must change nothing when it is given a record again. Blinded keys differ between profiles,
// so a record has to say where it belongs.
func NewSection[T any](name string, scan func(*profile.Tx, profile.Key) iter.Seq2[profile.Key, T], merge func(*profile.Tx, T)) Section {
	return Section{
		name: name,
		read: func(tx *profile.Tx, after profile.Key, p *page) (profile.Key, error) {
			var size int
			for key, record := range scan(tx, after) {
				if full, err := add(p, &size, record); full || err != nil {
					return key, err
				}
			}
			return nil, nil
		},
		merge: func(tx *profile.Tx, raw jsontext.Value) error {
			var record T
			if json.Unmarshal(raw, &record) != nil {
				return errUnreadable
			}
			merge(tx, record)
			return nil
		},
	}
}

// TableSection is [NewSection] for the rows of a table. export makes a row's record, or leaves it out.
func TableSection[Row, T any](table profile.Table[Row], export func(*profile.Tx, profile.Key, Row) (T, bool), merge func(*profile.Tx, T)) Section {
	return NewSection(string(table), func(tx *profile.Tx, after profile.Key) iter.Seq2[profile.Key, T] {
		return func(yield func(profile.Key, T) bool) {
			for key, row := range table.Scan(tx, profile.Range{Beyond: after}) {
				if record, ok := export(tx, key, row); ok && !yield(key, record) {
					return
				}
			}
		}
	}, merge)
}

// add appends a record to a page whose records have size bytes, and reports whether that fills it.
func add[T any](p *page, size *int, record T) (full bool, err error) {
	raw, err := json.Marshal(record)
	if err != nil { // which may quote the record
		return false, errUnwritable
	}
	p.Records, *size = append(p.Records, raw), *size+len(raw)
	return len(p.Records) >= pageRecords || *size >= pageBytes, nil
}

// sections lists what goes between the header and the messages.
func (sn *Snapshots) sections() []Section {
	list := []Section{NewSection("chats", exportChats, mergeChat), NewSection("people", contacts.Export, sn.book.Adopt)}
	for _, module := range sn.modules {
		list = append(list, module.Sections()...)
	}
	return list
}

type exportedChat struct {
	Chat  history.Chat
	Draft history.Draft `json:",omitzero"`
}

func exportChats(tx *profile.Tx, after profile.Key) iter.Seq2[profile.Key, exportedChat] {
	return func(yield func(profile.Key, exportedChat) bool) {
		for key, chat := range history.AllChats(tx, after) {
			if !yield(key, exportedChat{chat, history.GetDraft(tx, chat.ID)}) {
				return
			}
		}
	}
}

func mergeChat(tx *profile.Tx, c exportedChat) {
	if history.MergeChat(tx, c.Chat) {
		history.PutDraft(tx, c.Chat.ID, c.Draft)
	}
}
