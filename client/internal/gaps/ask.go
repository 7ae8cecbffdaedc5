package gaps

import (
	"context"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// sibling is what is kept of another of the account's devices.
type sibling struct {
	Device protocol.DeviceID
	// Floor is where our ledger stood when it joined.
	Floor int64 `json:",omitzero"`
	// Heard is how far its ledger is known without a break. Behind is set if there may be more.
	Heard  int64 `json:",omitzero"`
	Behind bool  `json:",omitzero"`
	// AfterGap is set until it has sent again what is no message, too. AskedAll is set once that was asked for.
	AfterGap, AskedAll bool `json:",omitzero"`
	// Since is when the messages start that it may have and its ledger does not list.
	Since int64 `json:",omitzero"`
	// Missing is what it has and this device lacks. The first Asked of them were asked for at AskedAt,
	// which is zero once that has been answered.
	Missing []missing `json:",omitzero"`
	Asked   int       `json:",omitzero"`
	AskedAt time.Time `json:",omitzero"`
}

type missing struct {
	Mark  history.Mark
	Tries int `json:",omitzero"`
	DueAt time.Time
}

const siblings = profile.Table[sibling]("ledger_siblings") // by blinded device

// grace lets a message come by itself.
const grace = time.Second

// retries are the pauses after an answer that did not bring a message. Its group may be yet to come,
// or it has been erased there.
var retries = []time.Duration{5 * time.Second, time.Minute, time.Hour}

// patience is how long an answer is awaited before asking again.
const patience = 24 * time.Hour

func siblingOf(tx *profile.Tx, device protocol.DeviceID) sibling {
	s, _ := siblings.Get(tx, tx.Blind(string(device)))
	s.Device = device
	return s
}

func (s sibling) save(tx *profile.Tx) { siblings.Put(tx, tx.Blind(string(s.Device)), s) }

// forgetFound drops what has come meanwhile, and returns how much is left.
func (s *sibling) forgetFound(tx *profile.Tx) int {
	s.Missing = slices.DeleteFunc(s.Missing, func(m missing) bool { return !history.Lacks(tx, m.Mark) })
	return len(s.Missing)
}

// CatchUp has every other device asked for its ledger, once the first copy of the history has come.
func (f *Filler) CatchUp(tx *profile.Tx) { f.askAll(tx, false) }

func (f *Filler) askAll(tx *profile.Tx, afterGap bool) {
	for id := range f.Devices() {
		if s := siblingOf(tx, id); id != f.DeviceID {
			s.Behind, s.AfterGap, s.Asked, s.AskedAt = true, s.AfterGap || afterGap, 0, time.Time{}
			s.AskedAll = false
			s.save(tx)
		}
	}
}

func (f *Filler) onIndex(tx *profile.Tx, in inbox.Incoming, i index) error {
	if i.For != "" && i.For != f.DeviceID || f.arriving(tx) {
		return nil
	}
	s, now := siblingOf(tx, in.Envelope.FromDevice), f.Now()
	if i.For != "" {
		s.answered(now)
	}
	s.Behind = true
	if i.After <= s.Heard && len(s.Missing) <= batch {
		// Heard goes back if that device has, and so uses its numbers again.
		s.Heard, s.Behind = i.Through, i.Through < i.Head
		for _, mark := range i.Marks {
			if history.ApplyMark(tx, mark, now) {
				s.Missing = append(s.Missing, missing{Mark: mark, DueAt: now.Add(grace)})
			}
		}
	}
	s.save(tx)
	return nil
}

// answered puts off, or gives up, what was asked for. [sibling.forgetFound] drops what the answer brought.
func (s *sibling) answered(now time.Time) {
	asked, rest := s.Missing[:s.Asked], slices.Clone(s.Missing[s.Asked:])
	for _, m := range asked {
		if m.Tries < len(retries) {
			rest = append(rest, missing{m.Mark, m.Tries + 1, now.Add(retries[m.Tries])})
		}
	}
	s.Missing, s.Asked, s.AskedAt = rest, 0, time.Time{}
	s.AfterGap, s.AskedAll = s.AfterGap && !s.AskedAll, false
	if !s.AfterGap {
		s.Since = 0
	}
}

// ask sends a device the request that is due, if one is, and else returns when the next is.
func (f *Filler) ask(tx *profile.Tx, s sibling, hurry bool) (next time.Duration, _ error) {
	now := f.Now()
	if waited := now.Sub(s.AskedAt); 0 <= waited && waited < patience {
		return patience - waited, nil
	}
	had := len(s.Missing)
	s.forgetFound(tx)
	slices.SortStableFunc(s.Missing, func(a, b missing) int { return a.DueAt.Compare(b.DueAt) })
	request := wanted{Device: s.Device, After: s.Heard, IDs: []string{}, All: s.AfterGap, Since: s.Since}
	next = wake.Forever
	for _, m := range s.Missing[:min(len(s.Missing), batch)] {
		if m.DueAt.After(now) && (!hurry || m.Tries > 1) {
			next = m.DueAt.Sub(now)
			break
		}
		request.IDs = append(request.IDs, m.Mark.ID)
	}
	s.Asked = len(request.IDs)
	if s.Asked == 0 && !s.AfterGap && (!s.Behind || len(s.Missing) > batch) {
		if len(s.Missing) < had {
			s.save(tx)
		}
		return next, nil
	}
	s.AskedAt, s.AskedAll = now, s.AfterGap
	s.save(tx)
	return patience, send(tx, f, typeWanted, request)
}

func (f *Filler) onPage(_ *profile.Tx, in inbox.Incoming, p page) error {
	if in.LookedUp {
		return nil
	}
	return inbox.Lookup(func(context.Context) error { // a merge is a transaction of its own
		if _, err := f.snapshots.Merge(p.Page); fault.CodeOf(err) == "" {
			return err
		}
		return nil // an unreadable page must not hold up the messages behind it
	})
}
