package transfer

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/gaps"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/snapshot"
	"github.com/godwit-im/godwit/client/internal/upload"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

type outgoing struct {
	Device    protocol.DeviceID
	StartedAt time.Time
	Key       protocol.Key32
	// Capsule gives the device that key, if the linking did not.
	Capsule *capsule `json:",omitzero"`
	// Part is the next to send, and At where it starts.
	Part int
	At   snapshot.Cursor
	// Ends is where that part ends, once the relay may have it. The history changes meanwhile, so
	// the part could not be made again as it was.
	Ends *snapshot.Cursor `json:",omitzero"`
}

const (
	sending = profile.Table[outgoing](profile.SecretPrefix + "history_outgoing") // by blinded device
	// formerSending is where earlier versions kept those.
	formerSending = profile.Table[outgoing]("history_outgoing")
)

// Begin stores a transfer to a device. It starts once that is one of the account's.
func Begin(tx *profile.Tx, device protocol.DeviceID, key protocol.Key32, now time.Time) {
	outgoing{Device: device, StartedAt: now, Key: key}.begin(tx)
}

func (out outgoing) begin(tx *profile.Tx) {
	out.At = snapshot.Cursor{Live: true}
	sending.Put(tx, tx.Blind(string(out.Device)), out)
	gaps.Begin(tx, out.Device)
}

// dropStale forgets the transfers that are over, and those to devices that never joined.
func (t *Transfers) dropStale(tx *profile.Tx) error {
	hideKeys(tx)
	for key, out := range sending.Scan(tx, profile.Range{}) {
		if _, current := t.Devices()[out.Device]; out.At.Done || !current && t.Now().Sub(out.StartedAt) > longest {
			sending.Delete(tx, key)
		}
	}
	return nil
}

// outgoing lists the transfers to current devices.
func (t *Transfers) outgoing(tx *profile.Tx) (list []outgoing) {
	for _, out := range sending.Scan(tx, profile.Range{}) {
		if _, current := t.Devices()[out.Device]; current {
			list = append(list, out)
		}
	}
	return list
}

// edit changes a transfer, unless its device has been removed or it has started again meanwhile.
func (t *Transfers) edit(was outgoing, edit func(*outgoing)) error {
	return t.Store.Update(func(tx *profile.Tx) error {
		key := tx.Blind(string(was.Device))
		if out, ok := sending.Get(tx, key); ok && out.Key == was.Key {
			edit(&out)
			sending.Put(tx, key, out)
		}
		return nil
	})
}

// sendNext sends one part, if one is left.
func (t *Transfers) sendNext(ctx context.Context) (sent bool, _ error) {
	list, err := profile.Read(t.Store, t.outgoing)
	list = slices.DeleteFunc(list, func(out outgoing) bool { return out.At.Done })
	if len(list) == 0 {
		return false, err
	}
	// The one that is least far goes first, so that no device waits long for its contacts.
	out := slices.MinFunc(list, func(a, b outgoing) int { return a.Part - b.Part })
	ends, err := t.send(ctx, out)
	if err != nil {
		return false, err
	}
	return true, t.edit(out, func(out *outgoing) {
		out.Part, out.At, out.Ends = out.Part+1, ends, nil
		if ends.Done {
			out.Key = protocol.Key32{}
		}
	})
}

func (t *Transfers) send(ctx context.Context, out outgoing) (ends snapshot.Cursor, _ error) {
	s := series(out.Key)
	if out.Ends != nil {
		if conn, _, err := t.find(ctx, s.label(out.Part)); conn != nil || err != nil {
			return *out.Ends, err
		}
	}
	conn, err := t.HomeConn(ctx)
	if err == nil && out.Capsule != nil && !out.Capsule.Sent {
		err = t.sendCapsule(ctx, conn, out)
	}
	if err != nil {
		return ends, err
	}
	var sealed []byte
	var lease upload.Lease
	for size := partSize; ; size /= 4 { // down to one page, for a relay that takes little
		sealed, ends, err = t.pack(s, out.Part, out.At, size)
		if err != nil {
			return ends, err
		}
		lease, err = upload.ReserveLabelled(ctx, conn, int64(len(sealed)), s.label(out.Part))
		if protocol.CodeOf(err) != protocol.RequestTooLarge || size < 4 {
			break
		}
	}
	if err == nil {
		err = t.edit(out, func(out *outgoing) { out.Ends = &ends })
	}
	if err != nil {
		return ends, err
	}
	return ends, upload.Send(ctx, t.Dialer, conn, lease, bytes.NewReader(sealed), nil)
}

func (t *Transfers) sendCapsule(ctx context.Context, conn *session.Conn, out outgoing) error {
	lease, err := upload.ReserveLabelled(ctx, conn, int64(len(out.Capsule.Ciphertext)), out.Capsule.Label)
	if err == nil {
		err = upload.Send(ctx, t.Dialer, conn, lease, bytes.NewReader(out.Capsule.Ciphertext), nil)
	}
	if err != nil {
		return err
	}
	return t.edit(out, func(out *outgoing) { out.Capsule.Sent = true })
}
