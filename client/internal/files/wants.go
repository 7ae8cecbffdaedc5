package files

import (
	"context"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/internal/uploadwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// maxUnasked is the largest file that is fetched before the user asks for it.
	maxUnasked = 25 << 20
	// keptFor is how long a relay keeps a file by default.
	keptFor = 31 * 24 * time.Hour

	// changesPage is how many changes are read at a time, and the most that are read again after a restart.
	changesPage = 256
	// mergedPage is how many of a chat's last messages are looked at once it has gained some from elsewhere.
	mergedPage = 200
)

// stage is how far a wanted file has got. Once it is here, it is no longer wanted.
//
//	due → asked → offered
//	 └──────┴────────┴→ lost
type stage string

const (
	due stage = "due"
	// asked means that it has expired, and that its sender has been asked for it.
	asked stage = "asked"
	// offered means that its sender has put it at a new address.
	offered stage = "offered"
	// lost keeps it from being tried again, unless the user asks.
	lost stage = "lost"
)

// want is a file that is to be fetched in the background.
type want struct {
	Message string
	Stage   stage
	// At is when it was first wanted, or last asked for.
	At time.Time
	// ByUser lifts the limits on its size and its relay.
	ByUser bool `json:",omitzero"`
}

const (
	wants = profile.Table[want]("file_wants") // by [keyOf]
	// noted is the cursor of a change up to which all files have been considered.
	noted = profile.Cell[uint64]("file_wants_cursor")
)

// attachment finds a file, by its key, in a message.
func attachment(tx *profile.Tx, id string, key profile.Key) (m history.Message, index int, ok bool) {
	m, _ = history.Get(tx, id)
	index = slices.IndexFunc(m.Attachments, func(ref protocol.ContentReference) bool { return slices.Equal(keyOf(tx, ref), key) })
	return m, index, index >= 0
}

// harmless reports whether fetching a file costs little, and shows the user's address to nobody new.
func harmless(tx *profile.Tx, m history.Message, ref protocol.ContentReference) bool {
	relay, _, onRelay := uploadwire.ParseURI(ref.URI)
	if !onRelay || ref.Encryption == nil || ref.Size > maxUnasked || contacts.Get(tx, m.From).Blocked {
		return false
	}
	_, known := account.KnownRelay(tx, relay)
	return known
}

// noteArrivals follows the change log, and wants the files of new messages.
func (f *Files) noteArrivals(ctx context.Context) error {
	f.noting.Lock()
	defer f.noting.Unlock()
	for more := f.fetchUnasked; more && ctx.Err() == nil; {
		var stored, next uint64
		found := map[string]want{}
		if err := f.Store.View(func(tx *profile.Tx) error {
			latest := history.Cursor(tx)
			stored, _ = noted.Get(tx)
			next = min(max(stored, f.noted, latest-min(latest, history.LogSize)), latest)
			changes, _ := history.Changes(tx, next, changesPage)
			for _, change := range changes {
				f.consider(tx, changed(tx, change), found)
			}
			next, more = next+uint64(len(changes)), len(changes) == changesPage
			return nil
		}); err != nil {
			return err
		}
		if len(found) > 0 || next >= stored+changesPage {
			if err := f.Store.Update(func(tx *profile.Tx) error {
				for key, w := range found {
					if !wants.Has(tx, profile.Key(key)) {
						f.want(tx, profile.Key(key), w)
					}
				}
				noted.Put(tx, next)
				return nil
			}); err != nil {
				return err
			}
		}
		f.noted = next
	}
	return nil
}

// changed returns the messages that a change may have brought.
func changed(tx *profile.Tx, change history.Change) []history.Message {
	if change.Merged {
		chat, _ := history.GetChat(tx, change.Chat)
		return history.Page(tx, chat, nil, false, mergedPage)
	}
	if change.Type != history.MessageAdded && change.Type != history.MessageChanged {
		return nil
	}
	m, _ := history.Get(tx, change.Message)
	return []history.Message{m}
}

func (f *Files) consider(tx *profile.Tx, messages []history.Message, found map[string]want) {
	for _, m := range messages {
		for _, ref := range m.Attachments {
			key := keyOf(tx, ref)
			if f.Now().Sub(m.SentAt) < keptFor && !records.Has(tx, key) && !wants.Has(tx, key) && harmless(tx, m, ref) {
				found[string(key)] = want{Message: m.ID, Stage: due, At: f.Now()}
			}
		}
	}
}

// want stores a want, and has it looked at.
func (f *Files) want(tx *profile.Tx, key profile.Key, w want) {
	wants.Put(tx, key, w)
	tx.OnCommit(f.fetching.nudge)
}
