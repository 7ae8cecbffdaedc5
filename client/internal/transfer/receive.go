package transfer

import (
	"bytes"
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/history"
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
	s := series(in.Key)
	conn, part, err := t.find(ctx, s, in.Part)
	switch {
	case err == nil && conn == nil && t.Now().Sub(in.LastAt) > longest:
		return false, false, t.Store.Update(t.giveUp)
	case err != nil || conn == nil:
		return false, true, err
	case part.Size <= 0 || part.Size > maxPart:
		return false, true, errDamaged
	}
	sealed := bytes.NewBuffer(make([]byte, 0, part.Size+bytes.MinRead))
	if err := upload.Fetch(ctx, upload.From(t.Dialer, part.Relay.ID, part.Relay.Endpoint), part.URI(), 0, part.Size, sealed, nil); err != nil {
		return false, true, err
	}
	if err := unpack(s, in.Part, sealed.Bytes(), func(line []byte) error {
		merged, err := snapshot.Merge(t.Engine, line)
		in.Progress = merged.Progress
		return protocol.First(err, ctx.Err())
	}); err != nil {
		return false, true, err
	}
	if err := t.Store.Update(func(tx *profile.Tx) error {
		t.advance(tx, incoming{in.Key, in.Part + 1, t.Now(), in.Progress})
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
	if t.Standing().AwaitsContacts && (in.Progress.Messages > 0 || in.Progress.Done) {
		t.Edit(tx, func(s *account.Standing) { s.AwaitsContacts = false })
	}
	if !in.Progress.Done {
		receiving.Put(tx, in)
		return
	}
	receiving.Delete(tx)
	t.gaps.CatchUp(tx)
}

func (t *Transfers) giveUp(tx *profile.Tx) error {
	t.advance(tx, incoming{Progress: snapshot.Progress{Done: true}})
	history.AddNotice(tx, string(t.Account), history.NoticeGap,
		"Not all of your history has reached this device. To get it, remove this device and link it again.", t.Now())
	return nil
}
