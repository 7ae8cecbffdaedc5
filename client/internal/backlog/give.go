package backlog

import (
	"bytes"
	"context"
	"crypto/sha256"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/bundle"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/upload"
	"github.com/godwit-im/godwit/crypto/keybox"
	"github.com/godwit-im/godwit/internal/uploadwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// lastResort is how long a device that lacks history itself leaves a request to others.
	lastResort = time.Hour
	// keptFor is how long a bundle waits on the host. A newcomer who comes later asks again.
	keptFor = 7 * 24 * time.Hour
	// At most maxSharing newcomers, who were approved within together of each other, share a bundle.
	maxSharing, together = 100, time.Minute
	// inlineSize keeps an offer that holds its bundle within an envelope.
	inlineSize = 72 << 10
)

// lacks reports whether this device is known to miss some of what a duty is about.
func (b *Backlog) lacks(tx *profile.Tx, s state, d duty) bool {
	if d.returns() {
		return b.lacksFrom(tx, s, d.First)
	}
	return s.Want != nil && !s.Want.Passive || b.arriving(tx)
}

// dueAt returns when the duty is to be done, or else dropped.
func (d duty) dueAt(lacks, hurry bool) time.Time {
	switch {
	case d.Due.IsZero() || lacks && !d.Asked && !d.returns():
		return d.end()
	case lacks && !d.Asked: // its own may be about to come
		return d.Due.Add(answerTime)
	case lacks && d.returns():
		return d.Due.Add(shortResort)
	case lacks:
		return d.Due.Add(lastResort)
	case hurry:
		return time.Time{}
	}
	return d.Due
}

// owed lists the newcomers to whom an offer is due, in the order of their approval.
func (b *Backlog) owed(tx *profile.Tx, s state, hurry bool) (accounts []protocol.AccountID) {
	now := b.Now()
	for account, d := range s.Duties {
		if now.Before(d.end()) && !d.dueAt(b.lacks(tx, s, d), hurry).After(now) {
			accounts = append(accounts, account)
		}
	}
	slices.SortFunc(accounts, func(a, b protocol.AccountID) int { return int(s.Duties[a].Sequence - s.Duties[b].Sequence) })
	return accounts
}

// gift is one bundle, and whom it is for.
type gift struct {
	*bundle.Packed
	to    []protocol.AccountID
	lacks bool
	// first is set for those who have followed a move.
	first int64
}

// give makes the offers that are due.
func (b *Backlog) give(ctx context.Context, g groups.Group, conn *session.Conn, hurry bool) error {
	for {
		var next gift
		err := b.Store.View(func(tx *profile.Tx) (err error) {
			g, err = groups.Get(tx, g.ID)
			if err == nil {
				next, err = b.pack(tx, g, hurry)
			}
			return err
		})
		if err != nil || len(next.to) == 0 {
			return err
		}
		if err := b.offer(ctx, g, conn, next); err != nil {
			return err
		}
	}
}

// pack makes the next bundle that is owed. A message is passed on for the shortest of the spans that held
// when it was written, when the newcomer was approved, and now.
func (b *Backlog) pack(tx *profile.Tx, g groups.Group, hurry bool) (next gift, err error) {
	s := stateOf(tx, g.ID)
	var first, last groups.Point
	owed := b.owed(tx, s, hurry)
	if back := slices.DeleteFunc(slices.Clone(owed), func(a protocol.AccountID) bool { return !s.Duties[a].returns() }); len(back) > 0 {
		return b.packMissed(tx, g, s, back)
	}
	for _, account := range owed {
		point, _ := groups.PointAt(tx, g.ID, s.Duties[account].Sequence)
		if len(next.to) == 0 {
			first = point
		}
		if point.Settings == first.Settings && point.At.Sub(first.At).Abs() <= together && len(next.to) < maxSharing {
			next.to, last = append(next.to, account), point
		}
	}
	if len(next.to) == 0 {
		return next, nil
	}
	back := func(seconds int64) time.Time { return last.At.Add(-time.Duration(seconds) * time.Second) }
	span := min(last.Settings.History, g.Chain.Settings.History)
	next.lacks = b.lacks(tx, s, duty{})
	next.Packed, err = bundle.Pack(tx, g, bundle.Selection{
		Stretch: bundle.Stretch{End: last.Sequence}, Oldest: back(span),
		Admits: func(m history.Message) bool {
			editedWhileOff := m.Revision > 0 && (m.Proof == nil || groups.HistoryWasOff(tx, g.ID, m.Proof.Sequence))
			return span > 0 && m.PassFor > 0 && !m.SentAt.Before(back(m.PassFor)) && !editedWhileOff
		},
	})
	return next, err
}

// offer puts a bundle on the host, or its newest part in the offer if the host will not have it, and queues the offer.
func (b *Backlog) offer(ctx context.Context, g groups.Group, conn *session.Conn, next gift) (err error) {
	made := offer{First: next.first}
	if next.first > 0 && next.Len() == 0 {
		made.NothingFor, made.Partial = next.to, next.lacks
		return b.update(g.ID, func(tx *profile.Tx, s *state) error { return b.queueOffer(tx, s, next.to, made) })
	}
	var key protocol.Key32
	var sealed []byte
	seal := func(limit int) (err error) {
		key = group.NewSecret() // so the nonce can be fixed
		sealed, err = next.Encode(limit)
		if err == nil {
			sealed, err = keybox.Encrypt(key[:], make([]byte, keybox.NonceSize), sealed, nil)
		}
		return err
	}
	if next.Len() > 0 && upload.Offered(conn) {
		err = seal(bundle.MaxSize)
		if err == nil && (next.first == 0 || len(sealed) > smallBundle) {
			made.Upload, err = b.upload(ctx, g, conn, sealed)
		}
	}
	reason := protocol.ReasonOf(err)
	if made.Upload == "" && (err == nil || session.Lasting(err) || reason == uploadwire.ReasonQuota || reason == uploadwire.ReasonSpace) {
		err = seal(inlineSize)
		made.Content = sealed
	}
	if err != nil {
		return err
	}
	made.Size, made.Hash, made.Partial = int64(len(sealed)), sha256.Sum256(sealed), next.Cut || next.lacks
	if next.first > 0 {
		made.Partial, made.Cut = next.lacks, next.Cut
	}
	made.Boxes = map[protocol.AccountID]group.Box{}
	for _, account := range next.to {
		// It fails for one who has gone meanwhile.
		if box, err := (group.HistoryBox{Group: g.WireID(), Account: account}).Seal(b.Network, g.Chain.Members[account].Key, key); err == nil {
			made.Boxes[account] = box
		}
	}
	return b.update(g.ID, func(tx *profile.Tx, s *state) error { return b.queueOffer(tx, s, next.to, made) })
}

func (b *Backlog) queueOffer(tx *profile.Tx, s *state, to []protocol.AccountID, made offer) error {
	for _, account := range to {
		d, owed := s.Duties[account]
		if !owed || d.Due.IsZero() { // another member was quicker
			delete(made.Boxes, account)
			continue
		}
		if d.First >= made.First { // else more has been asked for meanwhile
			s.Duties[account] = duty{arrival: d.arrival, Given: d.Given + 1}
		}
		if i := slices.IndexFunc(s.Uploads, func(u uploaded) bool { return u.Lease.ID == made.Upload }); i >= 0 {
			s.Uploads[i].For = append(s.Uploads[i].For, account)
		}
	}
	if len(made.Boxes)+len(made.NothingFor) == 0 {
		return nil
	}
	entry, err := groups.Say(tx, b.Outbox, s.Group, "history for a member", typeOffer, made)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.offered[s.Group] = entry
	return err
}

// upload stores its lease first, and as nobody's, so that what a kill leaves on the host is removed.
func (b *Backlog) upload(ctx context.Context, g groups.Group, conn *session.Conn, sealed []byte) (uploadwire.ID, error) {
	lease, err := upload.Reserve(ctx, conn, int64(len(sealed)), upload.Right{Group: g.WireID()})
	if err == nil {
		err = b.update(g.ID, func(_ *profile.Tx, s *state) error {
			s.Uploads = append(s.Uploads, uploaded{Lease: lease, Until: b.Now().Add(keptFor)})
			return nil
		})
	}
	if err == nil {
		err = upload.Send(ctx, b.Dialer, conn, lease, bytes.NewReader(sealed), nil)
	}
	if err != nil {
		return "", err
	}
	return lease.ID, nil
}

// removeUploads has the host drop the bundles that nobody waits for.
func (b *Backlog) removeUploads(ctx context.Context, id group.ID) error {
	var host protocol.RelayID
	s, err := profile.Read(b.Store, func(tx *profile.Tx) state {
		host = groups.Peek(tx, id).Host.ID
		return stateOf(tx, id)
	})
	for _, u := range s.Uploads {
		if err != nil || u.due().After(b.Now()) {
			continue
		}
		var conn *session.Conn
		// A host that the group has left may be dead, and drops the bundle by itself in time.
		if host == "" || u.Lease.Relay.ID == host || b.Pool.State(u.Lease.Relay.ID).Conn != nil {
			conn, err = b.Pool.Conn(ctx, u.Lease.Relay)
		}
		if conn != nil && err == nil {
			err = upload.Delete(ctx, conn, u.Lease.ID)
		}
		if err == nil || session.Lasting(err) || b.Now().Unix() > u.Lease.KeepUntil {
			err = b.update(id, func(_ *profile.Tx, s *state) error {
				s.Uploads = slices.DeleteFunc(s.Uploads, func(other uploaded) bool { return other.Lease.ID == u.Lease.ID })
				return nil
			})
		}
	}
	return err
}
