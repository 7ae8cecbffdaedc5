package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/channels"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/upload"
	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/internal/uploadwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// refused is an error that ends a message in the outbox.
func refused(why string) error { return protocol.Errorf(protocol.Forbidden, "%s", why) }

// prepare uploads a message's files before the outbox seals it.
func (f *Files) prepare(ctx context.Context, e outbox.Entry) outbox.Event {
	if e.Purpose != "" {
		return outbox.Event{}
	}
	m, err := f.message(e.ID)
	if err == nil && len(m.Attachments) > 0 {
		err = f.uploader.await(ctx, e)
	}
	switch {
	case err == nil:
		return outbox.Event{}
	case errors.Is(err, errPassed):
		return outbox.Event{Kind: outbox.Held}
	case endsUpload(err): // or the chat's later messages would wait too
		return outbox.Event{Kind: outbox.Refused, Reason: "a file was not uploaded: " + session.Explain(err)}
	}
	return outbox.Hold(err)
}

func (f *Files) message(id string) (history.Message, error) {
	return profile.Read(f.Store, func(tx *profile.Tx) history.Message {
		m, _ := history.Get(tx, id)
		return m
	})
}

func (f *Files) sendAll(ctx context.Context, id string) error {
	m, err := f.message(id)
	for i := 0; err == nil && i < len(m.Attachments); i++ {
		err = f.send(ctx, m, i)
	}
	return err
}

// fresh reports whether an upload has at least half of its time on the relay left.
func (r record) fresh(now time.Time) bool {
	return !r.UploadedAt.IsZero() && now.Unix() < (r.UploadedAt.Unix()+r.Lease.KeepUntil)/2
}

// send uploads one attachment, unless that has been done, and gives it its address.
func (f *Files) send(ctx context.Context, m history.Message, index int) error {
	ref := m.Attachments[index]
	s, err := f.slotOf(ref)
	if err != nil {
		return err
	}
	return f.locks.hold(ctx, s, m, func(ctx context.Context, progress func(int64)) error {
		if err := f.adopt(s, m.ID); err != nil {
			return err
		}
		r, here, err := f.record(s)
		if err != nil {
			return err
		}
		host, err := profile.Read(f.Store, func(tx *profile.Tx) protocol.RelayID { return hostOf(tx, m.Chat) })
		if err != nil || ref.URI != unsent && (!here || r.fresh(f.Now()) && !elsewhere(ref, host)) {
			return err
		}
		return f.store(ctx, wanted{s, m, ref}, r, progress, func(tx *profile.Tx, r record) {
			if m, ok := history.Get(tx, m.ID); ok && index < len(m.Attachments) {
				m.Attachments[index].URI = r.Lease.URI()
				history.Update(tx, m)
			}
		})
	})
}

// hostOf returns the present host of a group or a channel, and "" for any other chat.
func hostOf(tx *profile.Tx, id string) protocol.RelayID {
	if chat, _ := history.GetChat(tx, id); chat.Kind == history.Channel {
		c, _ := channels.Get(tx, channel.ID(id)) // one that is gone has none
		return c.Host.ID
	}
	return groups.Peek(tx, group.ID(id)).Host.ID
}

// store uploads a file that the caller holds, and whose record is r. done runs in the transaction that notes it.
func (f *Files) store(ctx context.Context, w wanted, r record, progress func(int64), done func(*profile.Tx, record)) error {
	file, err := os.Open(w.path)
	if errors.Is(err, fs.ErrNotExist) {
		return refused("it is no longer on this device")
	} else if err != nil {
		return err
	}
	defer file.Close()
	if !r.UploadedAt.IsZero() {
		r.Lease, r.UploadedAt = nil, time.Time{}
	}
	r.Lease, err = f.upload(ctx, w.m.Chat, file, w.ref.StoredSize(), r.Lease, progress, func(lease *upload.Lease) error {
		r.Lease = lease
		return f.Store.Update(func(tx *profile.Tx) error {
			records.Put(tx, w.key, r)
			noteUpload(tx, w.ref, w.m.Chat, lease)
			return nil
		})
	})
	if err != nil {
		return err
	}
	r.UploadedAt = f.Now()
	return f.Store.Update(func(tx *profile.Tx) error {
		records.Put(tx, w.key, r)
		done(tx, r)
		return nil
	})
}

// upload puts a file where a chat's readers can get it. It resumes under lease, unless that is nil or
// has lapsed. Otherwise it takes a new one, which keep must store.
func (f *Files) upload(ctx context.Context, chat string, file io.ReaderAt, size int64, lease *upload.Lease, progress func(int64), keep func(*upload.Lease) error) (*upload.Lease, error) {
	conn, right, err := f.storage(ctx, chat)
	if err != nil {
		return nil, err
	}
	resume := lease != nil && lease.Relay.ID == conn.Descriptor.RelayID
	if resume {
		err = upload.Send(ctx, f.Dialer, conn, *lease, file, progress)
	}
	if !resume || protocol.CodeOf(err) == protocol.NotFound {
		lease = new(upload.Lease)
		*lease, err = upload.Reserve(ctx, conn, size, right)
		if err != nil {
			return nil, err
		}
		err = keep(lease)
		if err == nil {
			err = upload.Send(ctx, f.Dialer, conn, *lease, file, progress)
		}
	}
	lease.Relay = conn.Target()
	return lease, err
}

// endsUpload reports whether trying again soon will not help. A quota frees up only after hours.
func endsUpload(err error) bool {
	return session.Lasting(err) || protocol.ReasonOf(err) == uploadwire.ReasonQuota || protocol.ReasonOf(err) == uploadwire.ReasonSpace
}

// place is a relay to upload to, and the right to do so.
type place struct {
	relay session.Target
	right upload.Right
}

// storage connects to a relay that a chat's readers can reach. It fails while the message could
// not be sent anyway, so that no upload ages on a relay meanwhile.
func (f *Files) storage(ctx context.Context, chat string) (*session.Conn, upload.Right, error) {
	if to, err := protocol.ParseAccountID(chat); err == nil && to != f.Account {
		if _, err := f.resolver.Recipient(ctx, to, outbox.Entry{}); err != nil {
			return nil, upload.Right{}, err
		}
	}
	var places []place
	if err := f.Store.View(func(tx *profile.Tx) (err error) {
		places, err = f.placesFor(tx, chat)
		return err
	}); err != nil {
		return nil, upload.Right{}, err
	}
	home := f.State().Home
	for i, p := range places {
		conn, err := f.Pool.Conn(ctx, p.relay)
		// The relays are connected, so if the contact's cannot be dialled, it is they who dial ours.
		if fault.CodeOf(err) == fault.Unreachable && i+1 < len(places) && p.relay.ID != home.ID && addrguard.Widest(home.Endpoints()) >= addrguard.Widest(p.relay.Endpoints()) {
			continue
		}
		if err != nil || upload.Offered(conn) {
			return conn, p.right, err
		}
	}
	return nil, upload.Right{}, refused("no relay of this chat stores files")
}

// placesFor lists where a chat's files may go, the best first.
func (f *Files) placesFor(tx *profile.Tx, id string) ([]place, error) {
	chat, found := history.GetChat(tx, id)
	switch {
	case !found:
		return nil, refused("the chat is gone")
	case chat.Kind == history.Group:
		g, err := groups.Get(tx, group.ID(id))
		if g.Membership == groups.Pending || g.Following != nil || g.Paused != "" {
			err = fault.New(fault.Unfinished, "%s", g.Note())
		} else if chat.ReadOnly {
			err = refused(chat.Note)
		}
		return []place{{g.Host, upload.Right{Group: g.WireID()}}}, err
	case chat.Kind == history.Channel:
		c, err := channels.Get(tx, channel.ID(id))
		return []place{{c.Host, upload.Right{Channel: c.WireID()}}}, err
	}
	home := f.State().Home
	if home.ID == "" {
		return nil, account.ErrNotEstablished
	}
	hint, grant := contacts.Mailbox(tx, protocol.AccountID(id))
	if hint == nil || hint.Key.RelayID() == home.ID {
		return []place{{relay: home.Target}}, nil
	}
	mine, theirs := place{relay: home.Target}, place{session.TargetOf(*hint), upload.Right{Grant: grant}}
	if ownServes(addrguard.Widest(home.Endpoints()), addrguard.Widest(hint.Endpoints()), home.Embedded) {
		return []place{mine, theirs}, nil
	}
	return []place{theirs, mine}, nil
}

// ownServes reports whether a contact's files are better kept on the user's relay than on theirs:
// if it is always there for everyone, or if theirs is the harder one to reach.
func ownServes(own, theirs addrguard.Class, embedded bool) bool {
	return own == addrguard.Public && !embedded || own > theirs
}
