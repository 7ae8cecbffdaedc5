package files

import (
	"cmp"
	"crypto/sha256"
	"slices"

	"github.com/godwit-im/godwit/client/internal/channels"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/upload"
	"github.com/godwit-im/godwit/internal/uploadwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/storage/profile"
)

// uploaded is where this device has put a file. It outlasts the file, and holds neither its key nor its name.
type uploaded struct {
	Chat   string
	Copies []remote
	// Erased is the file's message, once that is gone from this device but may stand elsewhere.
	Erased string `json:",omitzero"`
	// Done lists the reader's devices on which the message has disappeared.
	Done []protocol.DeviceID `json:",omitzero"`
}

const uploads = profile.Table[uploaded]("file_uploads") // by blinded [digestOf]

// digestOf names encrypted content whatever its address, to those who have had its key.
func digestOf(ref protocol.ContentReference) protocol.Digest {
	var key protocol.Key32
	if ref.Encryption != nil {
		key = ref.Encryption.Key
	}
	return sha256.Sum256(slices.Concat([]byte(typeDone), key[:], ref.Hash[:]))
}

func uploadsKey(tx *profile.Tx, file protocol.Digest) profile.Key { return tx.Blind(string(file[:])) }

func noteUpload(tx *profile.Tx, ref protocol.ContentReference, chat string, lease *upload.Lease) {
	key := uploadsKey(tx, digestOf(ref))
	u, _ := uploads.Get(tx, key)
	if !u.has(lease.ID) {
		u.Chat, u.Copies = chat, append(u.Copies, remote{Relay: lease.Relay, ID: lease.ID, Until: lease.KeepUntil})
		uploads.Put(tx, key, u)
	}
}

func (u uploaded) has(id uploadwire.ID) bool {
	return slices.ContainsFunc(u.Copies, func(r remote) bool { return r.ID == id })
}

// settleUploads decides what becomes of a file on the relays, now that it is gone from this device.
func (f *Files) settleUploads(tx *profile.Tx, d history.Dropped, ref protocol.ContentReference) {
	key := uploadsKey(tx, digestOf(ref))
	u, found := uploads.Get(tx, key)
	switch {
	case f.unneeded(tx, d, ref):
		if r, ok := f.addressOf(tx, d, ref); ok && !u.has(r.ID) {
			u.Copies = append(u.Copies, r)
		}
		f.withdraw(tx, key, u)
	case found:
		u.Erased = d.ID
		uploads.Put(tx, key, u)
	case d.Expired && !d.Mine:
		f.sayDone(tx, d, ref)
	}
}

// unneeded reports whether no reader can want a dropped file any more.
func (f *Files) unneeded(tx *profile.Tx, d history.Dropped, ref protocol.ContentReference) bool {
	trace := history.Erased(tx, d.ID)
	if d.Retracted || ref.URI == unsent || d.Chat == string(f.Account) && !f.HasOtherDevices() {
		return true
	}
	if trace == nil { // either an edit has taken it off its post, or the chat is gone
		return history.Has(tx, d.ID)
	}
	state := trace.State
	return trace.Retracted || (state == outbox.Canceled || state == outbox.Failed) && !trace.MayHaveArrived
}

// addressOf returns the upload that a message named, if the user's account may delete it.
func (f *Files) addressOf(tx *profile.Tx, d history.Dropped, ref protocol.ContentReference) (remote, bool) {
	relay, id, onRelay := uploadwire.ParseURI(ref.URI)
	if !onRelay {
		return remote{}, false
	}
	r := remote{Relay: knownRelay(tx, relay, history.Message{From: f.Account, Chat: d.Chat}), ID: id, Until: f.Now().Add(keptFor).Unix()}
	chat, _ := history.GetChat(tx, d.Chat)
	if chat.Kind == history.Channel {
		// Others can put any address into a post, even into the user's own. So only the host can tell
		// whether the upload belongs to it.
		c, _ := channels.Get(tx, channel.ID(d.Chat))
		r.Channel = cmp.Or(c.WireID(), channel.ID(d.Chat))
		return r, r.Relay.ID != "" && !chat.ReadOnly
	}
	return r, r.Relay.ID != "" && d.Mine
}

// withdraw has all of a file's copies removed from their relays.
func (f *Files) withdraw(tx *profile.Tx, key profile.Key, u uploaded) {
	uploads.Delete(tx, key)
	for _, r := range u.Copies {
		removals.Put(tx, r.key(tx), r)
		tx.OnCommit(f.removing.nudge)
	}
}

// reviewUploads forgets what has expired, and withdraws the files of messages that were erased here
// first, and deleted for everyone later.
func (f *Files) reviewUploads(tx *profile.Tx) {
	for key, u := range uploads.Scan(tx, profile.Range{}) {
		if !slices.ContainsFunc(u.Copies, func(r remote) bool { return r.Until > f.Now().Unix() }) {
			uploads.Delete(tx, key)
		} else if trace := history.Erased(tx, u.Erased); trace != nil && trace.Retracted {
			f.withdraw(tx, key, u)
		}
	}
}

// typeDone tells a file's sender that its message has disappeared on one of the reader's devices.
// The sender cannot know otherwise, as each timer starts when the message arrives.
const typeDone = "godwit.file.done"

type done struct {
	File protocol.Digest `json:"file"`
	// Devices is how many the reader has.
	Devices int64 `json:"devices"`
}

// Check implements [protocol.Checker].
func (d done) Check() error { return protocol.Require(d.Devices > 0, "devices must be positive") }

func (f *Files) sayDone(tx *profile.Tx, d history.Dropped, ref protocol.ContentReference) {
	chat, _ := history.GetChat(tx, d.Chat)
	if sender := protocol.AccountID(d.Chat); chat.Kind == history.Direct && (about{ref}).Check() == nil && contacts.Get(tx, sender).MayWrite() {
		content, _ := protocol.Typed(typeDone, done{digestOf(ref), int64(max(len(f.State().Devices.Certificates), 1))}) // it is valid
		f.queue(tx, sender, content)
	}
}

func (f *Files) onDone(tx *profile.Tx, in inbox.Incoming) error {
	var object done
	if err := protocol.Decode(in.Content, &object); err != nil || in.Own {
		return err
	}
	key := uploadsKey(tx, object.File)
	u, _ := uploads.Get(tx, key)
	if u.Chat != string(in.Envelope.From) || slices.Contains(u.Done, in.Envelope.FromDevice) {
		return nil
	}
	u.Done = append(u.Done, in.Envelope.FromDevice)
	if int64(len(u.Done)) < object.Devices {
		uploads.Put(tx, key, u)
	} else {
		f.withdraw(tx, key, u)
	}
	return nil
}
