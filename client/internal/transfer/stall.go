package transfer

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/snapshot"
	"github.com/godwit-im/godwit/crypto/xwing"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const typeStalled = "godwit.history.stalled"

// stalled says that a part has not come. It may have expired or been lost, or its sender may be gone.
type stalled struct {
	// Device is the one that is to start again, unless it has yet to send that part.
	Device protocol.DeviceID `json:"device_id"`
	// Key is the transfer's [series.name], or its key if either device is of an earlier version.
	Key  protocol.Key32 `json:"key"`
	Part int64          `json:"part"`
	// Spare is the new key, or with XWingKey one half of it.
	Spare    protocol.Key32 `json:"spare_key"`
	XWingKey protocol.Bytes `json:"xwing_key,omitzero"`
}

// stallAfter is how long a part is awaited before that is said.
const stallAfter = 2 * time.Minute

func (t *Transfers) postQuantum() bool {
	return slices.Contains(t.Device.Features, protocol.FeaturePostQuantum)
}

// missPart goes over to a new start if there is one, and else asks for one when that is due.
func (t *Transfers) missPart(ctx context.Context, in incoming, k keys) (restarted bool, err error) {
	var key protocol.Key32
	if !in.AskedAt.IsZero() {
		key, restarted, err = t.findRestart(ctx, k)
	}
	if err != nil {
		return false, err
	}
	return restarted, t.Store.Update(func(tx *profile.Tx) error {
		if !restarted {
			return t.noteStall(tx, in, k)
		}
		Expect(tx, key, t.Now())
		return nil
	})
}

// findRestart returns the key under which the transfer has started again, if it has.
func (t *Transfers) findRestart(ctx context.Context, k keys) (key protocol.Key32, ok bool, _ error) {
	conn, found, err := t.find(ctx, capsuleLabel(k.Spare))
	if err == nil && conn == nil { // a sender without X-Wing takes the spare key as it is
		conn, _, err = t.find(ctx, series(k.Spare).label(0))
		return k.Spare, conn != nil, err
	}
	var ciphertext []byte
	if err == nil {
		ciphertext, err = t.fetch(ctx, found)
	}
	if err == nil {
		key, err = k.decapsulate(ciphertext)
	}
	return key, err == nil, err
}

// noteStall tells the first device of a part that is late, ever less often, and in the end gives up.
func (t *Transfers) noteStall(tx *profile.Tx, in incoming, k keys) error {
	now := t.Now()
	switch {
	case now.Sub(in.LastAt) < stallAfter, now.Sub(in.AskedAt) < max(in.AskedAt.Sub(in.StalledAt), stallAfter):
		return nil
	case in.StalledAt.IsZero(), k.Spare == protocol.Key32{}:
		in.StalledAt, k.Spare = now, protocol.Key32(protocol.Random(len(k.Spare)))
	case in.AskedAt.Sub(in.StalledAt) > longest/2:
		t.advance(tx, incoming{Progress: snapshot.Progress{Done: true}}, k.Key)
		history.AddNotice(tx, string(t.Account), history.NoticeGap,
			"Not all of your history has reached this device. To get it, remove this device and link it again.", now)
		return nil
	}
	request := stalled{Key: series(k.Key).name(), Part: int64(in.Part), Spare: k.Spare}
	if t.postQuantum() {
		k.Seed = cmp.Or(k.Seed, protocol.Key32(protocol.Random(len(k.Seed))))
		request.XWingKey = xwing.Seed(k.Seed).Public()
	}
	in.AskedAt = now
	in.save(tx, k)
	for _, cert := range t.State().Devices.Certificates {
		if id := cert.ID(t.Network); id != t.DeviceID {
			request.Device = id
			if !cert.Declares(protocol.FeaturePostQuantum) { // it knows no names, and would start again at every pause
				request.Key = k.Key
			}
			_, err := contacts.Send(tx, t.book, t.Account, "", typeStalled, request)
			return err
		}
	}
	return nil
}

func (t *Transfers) onStalled(tx *profile.Tx, in inbox.Incoming, s stalled) error {
	from := in.Envelope.FromDevice
	hideKeys(tx)
	out, sendingNow := sending.Get(tx, tx.Blind(string(from)))
	answered := out.Key == s.Spare || out.Capsule != nil && out.Capsule.Label == capsuleLabel(s.Spare)
	behind := (s.Key == series(out.Key).name() || s.Key == out.Key) && int64(out.Part) <= s.Part
	if s.Device != t.DeviceID || sendingNow && (answered || behind) {
		return nil
	}
	next := outgoing{Device: from, StartedAt: t.Now(), Key: s.Spare}
	if s.XWingKey != nil && t.postQuantum() {
		var err error
		next.Key, next.Capsule, err = encapsulate(s.Spare, s.XWingKey)
		if err != nil {
			return err
		}
	}
	next.begin(tx)
	tx.OnCommit(t.nudge.Fire)
	return nil
}
