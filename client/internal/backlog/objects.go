package backlog

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/bundle"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/crypto/keybox"
	"github.com/godwit-im/godwit/internal/uploadwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// The $type values. Word that history was taken has no fields.
const (
	typeOffer   = "godwit.group.history.offer"
	typeRequest = "godwit.group.history.request"
	typeTaken   = "godwit.group.history.taken"
)

const (
	// approverTime is how long a newcomer waits for the approver's offer before it asks.
	approverTime = 10 * time.Second
	// answerTime is how long members wait for those whose turn is before theirs.
	answerTime = 5 * time.Second
	// maxOffers is how many a newcomer holds at a time, and maxGifts how many one device makes to one newcomer.
	maxOffers, maxGifts = 3, 3
)

// offer gives newcomers the key to a bundle, which is an upload on the host or else is in Content.
type offer struct {
	Boxes   map[protocol.AccountID]group.Box `json:"boxes"`
	Upload  uploadwire.ID                    `json:"upload_id,omitzero"`
	Content protocol.Bytes                   `json:"content,omitzero"`
	// Size and Hash are those of the encrypted bundle.
	Size int64           `json:"size"`
	Hash protocol.Digest `json:"hash"`
	// Partial is set if the giver knows that messages are missing.
	Partial bool `json:"partial,omitzero"`
	// First is where the bundle starts for those who have followed a move. For them Partial means
	// that the giver lacks messages, and Cut that they did not fit. If there are none, NothingFor
	// takes the place of the bundle.
	First      int64                `json:"first,omitzero"`
	Cut        bool                 `json:"cut,omitzero"`
	NothingFor []protocol.AccountID `json:"nothing_for,omitzero"`
}

// covers reports whether no other member would have more for one who has missed everything from first on.
func (o offer) covers(first int64) bool { return 0 < o.First && o.First <= first && !o.Partial }

// request asks for history, or with First for what was missed in a move.
type request struct {
	First int64 `json:"first,omitzero"`
}

// Check implements [protocol.Checker].
func (o offer) Check() error {
	return protocol.Require((0 < o.Size || len(o.NothingFor) > 0) && o.Size <= bundle.MaxSize+keybox.TagSize, "size is out of range")
}

// arrivalAt returns the approval at a sequence, if it is recent and there is history to give for it.
func (b *Backlog) arrivalAt(tx *profile.Tx, id group.ID, sequence int64) (arrival, bool) {
	point, ok := groups.PointAt(tx, id, sequence)
	a := arrival{Sequence: sequence, At: point.At}
	return a, ok && b.Now().Before(a.end()) && point.HasHistory(tx)
}

func (b *Backlog) onOperation(tx *profile.Tx, op groups.Operation) {
	g := op.Group
	if len(op.Removed) > 0 {
		b.change(tx, g.ID, func(s *state) {
			for _, account := range op.Removed {
				s.release(account)
				s.settle(account)
			}
		})
	}
	approval, _ := op.Action.(group.Approval)
	newcomers := group.AccountsOf(approval.Members)
	approves := op.Sender.Device == b.DeviceID && len(newcomers) > 0
	if !approves && !slices.Contains(newcomers, b.Account) {
		return
	}
	b.change(tx, g.ID, func(s *state) {
		newcomers = nil
		for _, e := range approval.Members {
			if (approves || e.Account == b.Account) && !b.onReturn(tx, s, op, e) {
				newcomers = append(newcomers, e.Account)
			}
		}
	})
	a, ok := b.arrivalAt(tx, g.ID, op.Sequence)
	if !ok || len(newcomers) == 0 {
		return
	}
	b.change(tx, g.ID, func(s *state) {
		if approves {
			for _, account := range newcomers {
				s.Duties[account] = duty{arrival: a, Due: b.Now()}
			}
			return
		}
		b.endWant(tx, s, "")
		applied := g.AppliedUntil != 0 || g.Opening != nil
		s.Want = &want{arrival: a, Approver: op.Sender.Account, Passive: !applied && b.HasOtherDevices(), AskAt: a.At.Add(approverTime)}
		if !s.Want.Passive {
			b.tell(tx, s, "Waiting for a member to pass on the earlier messages")
		}
	})
}

func (b *Backlog) onOffer(tx *profile.Tx, o groups.Object) error {
	var made offer
	if err := protocol.Decode(o.Content, &made); err != nil {
		return err
	}
	b.change(tx, o.Group.ID, func(s *state) {
		to := slices.AppendSeq(slices.Clip(made.NothingFor), maps.Keys(made.Boxes))
		for _, account := range to {
			if d := s.Duties[account]; d.Asked && (!d.returns() || made.covers(d.First)) {
				s.settle(account)
			}
		}
		w := s.Want
		if w != nil && slices.Contains(to, b.Account) && len(w.Offers) < maxOffers && (w.Asked > 0 || o.Account == w.Approver) && w.returns() == (made.First > 0) {
			made.NothingFor = nil
			maps.DeleteFunc(made.Boxes, func(account protocol.AccountID, _ group.Box) bool { return account != b.Account })
			w.Offers = append(w.Offers, offered{o.Account, made})
		}
	})
	return nil
}

func (b *Backlog) onRequest(tx *profile.Tx, o groups.Object) error {
	member, in := o.Group.Chain.Members[o.Account]
	a, recent := b.arrivalAt(tx, o.Group.ID, member.Since)
	var asked request
	if err := protocol.Decode(o.Content, &asked); err != nil {
		return err
	}
	if asked.First > 0 {
		a = returnAt(tx, o.Group, o.Account, asked.First)
		recent = member.Returned && b.Now().Before(a.end())
	}
	if !in || !recent || o.Sequence < member.Since {
		return nil
	}
	b.change(tx, o.Group.ID, func(s *state) {
		if o.Mine {
			if s.Want != nil && !s.Want.returns() && o.Device != b.DeviceID {
				s.Want.Asked++
			}
			return
		}
		d := s.Duties[o.Account]
		if d.Sequence != a.Sequence {
			d = duty{arrival: a}
		}
		if d.Due.IsZero() {
			d.First, d.Due = a.First, b.Now().Add(b.turnAfter(o))
		}
		d.First = min(d.First, a.First)
		if d.Given < maxGifts || d.returns() && d.Given < maxGifts*maxGifts { // each of its devices may ask
			d.Asked = true
			s.Duties[o.Account] = d
		}
	})
	return nil
}

// turnAfter returns how long this device leaves a request to others. Every member works out the
// same order. The first answers at once, and each later turn has twice as many members.
func (b *Backlog) turnAfter(request groups.Object) time.Duration {
	lot := func(account protocol.AccountID) []byte {
		sum := sha256.Sum256(fmt.Append(nil, request.Account, account))
		return sum[:]
	}
	own, ahead := lot(b.Account), uint(0)
	for account := range request.Group.Chain.Members {
		if account != request.Account && bytes.Compare(lot(account), own) < 0 {
			ahead++
		}
	}
	wait := time.Duration(bits.Len(ahead)) * answerTime
	if !b.First() {
		wait += answerTime / 2
	}
	return wait
}

func (b *Backlog) onTaken(tx *profile.Tx, o groups.Object) error {
	b.change(tx, o.Group.ID, func(s *state) {
		s.release(o.Account)
		if s.Want != nil && s.Want.returns() {
			return
		}
		if w := s.Want; o.Mine && w != nil && o.Sequence > w.Sequence && len(w.Offers) == 0 {
			b.endWant(tx, s, takenElsewhere)
		} else if o.Mine && w != nil && o.Sequence > w.Sequence {
			w.Taken = true
		}
	})
	return nil
}
