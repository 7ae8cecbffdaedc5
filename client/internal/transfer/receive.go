package transfer

import (
	"bytes"
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/snapshot"
	"github.com/godwit-im/godwit/client/internal/upload"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

type incoming struct {
	// Key is only the [series.name] of the transfer. Earlier versions kept the key itself here, and Spare.
	Key protocol.Key32
	// Part is the next to fetch, and LastAt when the one before it came.
	Part     int
	LastAt   time.Time
	Progress snapshot.Progress
	Spare    protocol.Key32 `json:",omitzero"`
	// A new start was first asked for at StalledAt, and last at AskedAt.
	StalledAt, AskedAt time.Time `json:",omitzero"`
}

const receiving = profile.Cell[incoming]("history_incoming")

// Expect stores, in a new profile, that its history is to come under a key.
func Expect(tx *profile.Tx, key protocol.Key32, now time.Time) {
	incoming{LastAt: now}.save(tx, keys{Key: key})
}

func (in incoming) save(tx *profile.Tx, k keys) {
	in.Key, in.Spare = series(k.Key).name(), protocol.Key32{}
	receiving.Put(tx, in)
	receivingKeys.Put(tx, k)
}

// hideKeys moves the keys that an earlier version has stored into the secret tables. Where those have
// lost a record, the name is taken for the key, so nothing is found and the transfer starts again.
func hideKeys(tx *profile.Tx) {
	if in, expecting := receiving.Get(tx); expecting {
		if _, hidden := receivingKeys.Get(tx); !hidden {
			in.save(tx, keys{Key: in.Key, Spare: in.Spare})
			tx.NoteErased()
		}
	}
	for key, out := range formerSending.Scan(tx, profile.Range{}) {
		if !sending.Has(tx, key) {
			sending.Put(tx, key, out)
		}
		formerSending.Delete(tx, key)
		tx.NoteErased()
	}
}

// fetch returns a finished upload.
func (t *Transfers) fetch(ctx context.Context, found upload.Lease) ([]byte, error) {
	if found.Size <= 0 || found.Size > maxPart {
		return nil, errDamaged
	}
	content := bytes.NewBuffer(make([]byte, 0, found.Size+bytes.MinRead))
	err := upload.Fetch(ctx, upload.From(t.Dialer, found.Relay.ID, found.Relay.Endpoint), found.URI(), 0, found.Size, content, nil)
	return content.Bytes(), err
}

// receiveNext merges the next part, if it has come.
func (t *Transfers) receiveNext(ctx context.Context) (got, expecting bool, err error) {
	var k keys
	in, err := profile.Read(t.Store, func(tx *profile.Tx) (in incoming) {
		in, expecting = receiving.Get(tx)
		k, _ = receivingKeys.Get(tx)
		return in
	})
	if !expecting || err != nil {
		return false, expecting, err
	}
	s := series(k.Key)
	conn, part, err := t.find(ctx, s.label(in.Part))
	if err == nil && conn == nil {
		got, err = t.missPart(ctx, in, k)
		return got, true, err
	}
	var sealed []byte
	if err == nil {
		sealed, err = t.fetch(ctx, part)
	}
	if err != nil {
		return false, true, err
	}
	if err := unpack(s, in.Part, sealed, func(line []byte) error {
		merged, err := t.snapshots.Merge(line)
		in.Progress = merged.Progress
		return protocol.First(err, ctx.Err())
	}); err != nil {
		return false, true, err
	}
	if err := t.Store.Update(func(tx *profile.Tx) error {
		t.advance(tx, incoming{Part: in.Part + 1, LastAt: t.Now(), Progress: in.Progress}, k.Key)
		return nil
	}); err != nil {
		return false, true, err
	}
	// A part stays until the next has come: before that, the sender may not know that it is there,
	// and would make another in its place. One that is not deleted expires.
	if conn, before, err := t.find(ctx, s.label(in.Part-1)); conn != nil && err == nil {
		_ = upload.Delete(ctx, conn, before.ID)
	}
	if in.Progress.Done {
		_ = upload.Delete(ctx, conn, part.ID)
	}
	return true, !in.Progress.Done, nil
}

func (t *Transfers) advance(tx *profile.Tx, in incoming, key protocol.Key32) {
	if t.State().AwaitsContacts && (in.Progress.Messages > 0 || in.Progress.Done) {
		t.Edit(tx, func(s *account.State) { s.AwaitsContacts = false })
	}
	if !in.Progress.Done {
		in.save(tx, keys{Key: key})
		return
	}
	receiving.Delete(tx)
	receivingKeys.Delete(tx)
	t.gaps.CatchUp(tx)
}

// Arriving reports whether this device's first copy of the history is still to come.
func Arriving(tx *profile.Tx) bool {
	_, expecting := receiving.Get(tx)
	return expecting
}
