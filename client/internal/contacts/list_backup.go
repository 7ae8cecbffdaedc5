package contacts

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// ListBackup keeps the sealed list on the home relay, and brings the contacts back from it.
type ListBackup struct {
	self *account.Self
	book *Book
	// listing is held while the list is being settled.
	listing wake.Turn
}

// keep settles the list whenever the account changes, and daily, until ctx ends.
func (lb *ListBackup) keep(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; {
		changed, wait := lb.self.Changed.C(), 24*time.Hour
		if lb.Settle(ctx) == nil {
			failures = 0
		} else {
			failures++
			wait = wake.Backoff(failures)
		}
		wake.Sleep(ctx, wait, changed)
	}
}

// Settle has the whole list sent to a home that lacks it or will soon forget it. The first time,
// it takes in what is there, which is how a recovered account gets its contacts back.
func (lb *ListBackup) Settle(ctx context.Context) error {
	if err := lb.listing.Take(ctx); err != nil {
		return err
	}
	defer lb.listing.Release()
	home, now := lb.self.State().Home, lb.self.Now()
	last, err := profile.Read(lb.self.Store, func(tx *profile.Tx) listHome {
		last, _ := listedAt.Get(tx)
		return last
	})
	// An embedded relay is lost together with the profile.
	if err != nil || lb.self.HeldKey() == nil || home.ID == "" || home.Embedded || last.Relay == home.ID && now.Sub(last.At) < listRenewal {
		return err
	}
	conn, err := lb.self.HomeConn(ctx)
	if err != nil || !conn.Descriptor.Has(protocol.CapContactList) {
		return err
	}
	stored, err := fetchParts(ctx, conn)
	if err != nil {
		return err
	}
	return lb.self.Store.Update(func(tx *profile.Tx) error {
		listedAt.Put(tx, listHome{home.ID, now})
		for _, part := range stored {
			lb.book.parts.queuePart(tx, part.Number)
			if last.Relay == "" {
				for _, person := range lb.book.parts.openPart(part) {
					lb.bringBack(tx, person)
				}
			}
		}
		for _, p := range All(tx) {
			lb.book.parts.relist(tx, p, true)
		}
		return nil
	})
}

// bringBack adopts a person from the list. If this profile had not heard of them, it lacks their chat's past too.
func (lb *ListBackup) bringBack(tx *profile.Tx, listed Exported) {
	id := string(listed.Person.Account)
	_, had := history.GetChat(tx, id)
	lb.book.Adopt(tx, listed)
	if chat, has := history.GetChat(tx, id); has && !had {
		history.AddQuietly(tx, chat, history.Message{
			ID: history.NewID(), Notice: history.NoticeGap, SentAt: lb.self.Now(),
			Text: "Earlier messages may be missing: this contact came back from the list on your relay.",
		})
	}
}

// RecallLater has the list taken in again, for a profile that has gone back and may have forgotten people.
// The relay is told of the blocks too, even of none, so that it keeps none that were forgotten.
func RecallLater(tx *profile.Tx) {
	listedAt.Delete(tx)
	everBlocked.Next(tx)
}

// Recall does that now.
func (lb *ListBackup) Recall(ctx context.Context) error {
	if err := lb.self.Store.Update(func(tx *profile.Tx) error {
		RecallLater(tx)
		return nil
	}); err != nil {
		return err
	}
	return lb.Settle(ctx)
}

func fetchParts(ctx context.Context, conn *session.Conn) (list []protocol.ContactListPart, _ error) {
	for from := int64(0); from < protocol.ContactListParts; {
		part, err := session.Call[protocol.ContactListPart](ctx, conn, protocol.ContactListGet, protocol.ContactListPart{Number: from})
		if err != nil || len(part.Sealed) == 0 || part.Number < from {
			return list, err
		}
		list, from = append(list, part), part.Number+1
	}
	return list, nil
}
