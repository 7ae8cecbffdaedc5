package transfer

import (
	"time"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/snapshot"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const typeStalled = "godwit.history.stalled"

// stalled says that a part has not come. It may have expired or been lost, or its sender may be gone.
type stalled struct {
	// Device is the one that is to start again under Spare, unless it has yet to send that part.
	Device protocol.DeviceID `json:"device_id"`
	Key    protocol.Key32    `json:"key"`
	Part   int64             `json:"part"`
	Spare  protocol.Key32    `json:"spare_key"`
}

// stallAfter is how long a part is awaited before that is said.
const stallAfter = 2 * time.Minute

// noteStall tells the first device of a part that is late, ever less often, and in the end gives up.
func (t *Transfers) noteStall(tx *profile.Tx, in incoming) error {
	now := t.Now()
	switch {
	case now.Sub(in.LastAt) < stallAfter, now.Sub(in.AskedAt) < max(in.AskedAt.Sub(in.StalledAt), stallAfter):
		return nil
	case in.StalledAt.IsZero():
		in.StalledAt, in.Spare = now, protocol.Key32(protocol.Random(len(in.Spare)))
	case in.AskedAt.Sub(in.StalledAt) > longest/2:
		t.advance(tx, incoming{Progress: snapshot.Progress{Done: true}})
		history.AddNotice(tx, string(t.Account), history.NoticeGap,
			"Not all of your history has reached this device. To get it, remove this device and link it again.", now)
		return nil
	}
	in.AskedAt = now
	receiving.Put(tx, in)
	for _, cert := range t.State().Devices.Certificates {
		if id := cert.ID(t.Network); id != t.DeviceID {
			_, err := contacts.Send(tx, t.book, t.Account, "", typeStalled, stalled{id, in.Key, int64(in.Part), in.Spare})
			return err
		}
	}
	return nil
}

func (t *Transfers) onStalled(tx *profile.Tx, in inbox.Incoming, s stalled) error {
	from := in.Envelope.FromDevice
	out, sendingNow := sending.Get(tx, tx.Blind(string(from)))
	if s.Device == t.DeviceID && (!sendingNow || out.Key != s.Spare && (out.Key != s.Key || int64(out.Part) > s.Part)) {
		Begin(tx, from, s.Spare, t.Now())
		tx.OnCommit(t.nudge.Fire)
	}
	return nil
}
