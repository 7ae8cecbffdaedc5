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
	Key protocol.Key32
	// Part is the next to fetch, and LastAt when the one before it came.
	Part     int
	LastAt   time.Time
	Progress snapshot.Progress
	// Spare is the key under which the transfer may start again. That was first asked for at
	// StalledAt, and last at AskedAt.
	Spare              protocol.Key32 `json:",omitzero"`
	StalledAt, AskedAt time.Time      `json:",omitzero"`
}

const receiving = profile.Cell[incoming]("history_incoming")

// Expect stores, in a new profile, that its history is to come under a key.
func Expect(tx *profile.Tx, key protocol.Key32, now time.Time) {
	receiving.Put(tx, incoming{Key: key, LastAt: now})
}

// receiveNext merges the next part, if it has come.
func (t *Transfers) receiveNext(ctx context.Context) (got, expecting bool, err error) {
	in, err := profile.Read(t.Store, func(tx *profile.Tx) (in incoming) {
		in, expecting = receiving.Get(tx)
		return in
	})
	if !expecting {
		return false, false, err
	}
	conn, part, err := t.find(ctx, series(in.Key), in.Part)
	if err == nil && conn == nil && !in.AskedAt.IsZero() {
		conn, part, err = t.find(ctx, series(in.Spare), 0)
		if conn != nil {
			in = incoming{Key: in.Spare}
		}
	}
	s := series(in.Key)
	switch {
	case err != nil:
		return false, true, err
	case conn == nil:
		return false, true, t.Store.Update(func(tx *profile.Tx) error { return t.noteStall(tx, in) })
	case part.Size <= 0 || part.Size > maxPart:
		return false, true, errDamaged
	}
	sealed := bytes.NewBuffer(make([]byte, 0, part.Size+bytes.MinRead))
	if err := upload.Fetch(ctx, upload.From(t.Dialer, part.Relay.ID, part.Relay.Endpoint), part.URI(), 0, part.Size, sealed, nil); err != nil {
		return false, true, err
	}
	if err := unpack(s, in.Part, sealed.Bytes(), func(line []byte) error {
		merged, err := t.snapshots.Merge(line)
		in.Progress = merged.Progress
		return protocol.First(err, ctx.Err())
	}); err != nil {
		return false, true, err
	}
	if err := t.Store.Update(func(tx *profile.Tx) error {
		t.advance(tx, incoming{Key: in.Key, Part: in.Part + 1, LastAt: t.Now(), Progress: in.Progress})
		return nil
	}); err != nil {
		return false, true, err
	}
	// A part stays until the next has come: before that, the sender may not know that it is there,
	// and would make another in its place. One that is not deleted expires.
	if conn, before, err := t.find(ctx, s, in.Part-1); conn != nil && err == nil {
		_ = upload.Delete(ctx, conn, before.ID)
	}
	if in.Progress.Done {
		_ = upload.Delete(ctx, conn, part.ID)
	}
	return true, !in.Progress.Done, nil
}

func (t *Transfers) advance(tx *profile.Tx, in incoming) {
	if t.State().AwaitsContacts && (in.Progress.Messages > 0 || in.Progress.Done) {
		t.Edit(tx, func(s *account.State) { s.AwaitsContacts = false })
	}
	if !in.Progress.Done {
		receiving.Put(tx, in)
		return
	}
	receiving.Delete(tx)
	t.gaps.CatchUp(tx)
}

// Arriving reports whether this device's first copy of the history is still to come.
func Arriving(tx *profile.Tx) bool {
	_, expecting := receiving.Get(tx)
	return expecting
}
