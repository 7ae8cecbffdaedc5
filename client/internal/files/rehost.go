package files

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/uploadwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// quotaPause is how long a host that has no more room is left alone.
	quotaPause = 6 * time.Hour
	// tellEvery is how long the group may wait to hear of a file, while more are uploaded.
	tellEvery = time.Minute
)

// rehosting is what this device owes a group that has moved: the files that it holds, on the new host.
type rehosting struct {
	Group, Wire group.ID
	// OwnAfter is set unless this device moved the group. It then sees only to the user's own messages
	// after that sequence, which the mover had not read.
	OwnAfter *int64 `json:",omitzero"`
	// Untold has been uploaded, and the group has yet to hear of it.
	Untold           []groups.Place `json:",omitempty"`
	NotBefore, Until time.Time
}

const rehostings = profile.Table[rehosting]("file_rehostings") // by blinded group

// rehoster carries them out.
type rehoster struct {
	*core.Core
	files *Files
	// turn keeps a sync and the background from uploading the same file.
	turn wake.Turn
}

// FollowMoves has files put on a group's new host.
func (f *Files) FollowMoves(observers *groups.Observers) {
	observers.OnOperation(func(tx *profile.Tx, op groups.Operation) {
		g := op.Group
		_, created := op.Action.(group.Create)
		job := rehosting{Group: g.ID, Wire: g.WireID(), Until: f.Now().Add(keptFor)}
		switch me := g.Chain.Members[f.Account]; {
		case g.Following == nil || me.Role == "" || me.Since != op.Sequence:
			return
		case !created || op.Sender.Device != f.DeviceID:
			job.OwnAfter = new(g.Chain.ReadThroughOf(g.Following.From))
		}
		rehostings.Put(tx, tx.Blind(string(g.ID)), job)
		tx.OnCommit(f.rehosting.nudge)
	})
}

// Relocated returns an attachment with the address that it has been given on its group's present host, if any.
func Relocated(tx *profile.Tx, g groups.Record, m history.Message, ref protocol.ContentReference) protocol.ContentReference {
	if uri, ok := g.PlaceOf(tx, m.From, digestOf(ref)); ok && ref.Encryption != nil {
		ref.URI = uri
	}
	return ref
}

// elsewhere reports whether a file is an upload on another relay than host.
func elsewhere(ref protocol.ContentReference, host protocol.RelayID) bool {
	relay, _, onRelay := uploadwire.ParseURI(ref.URI)
	return onRelay && ref.Encryption != nil && host != "" && relay != host
}

// rehostOwed reports whether nothing is left to try again.
func (rh *rehoster) rehostOwed(ctx context.Context) (finished bool) {
	if rh.turn.Take(ctx) != nil {
		return false
	}
	defer rh.turn.Release()
	jobs, err := profile.Read(rh.Store, func(tx *profile.Tx) (jobs []rehosting) {
		for _, job := range rehostings.Scan(tx, profile.Range{}) {
			jobs = append(jobs, job)
		}
		return jobs
	})
	finished = err == nil
	for _, job := range jobs {
		finished = !job.NotBefore.After(rh.Now()) && rh.rehost(ctx, job) && finished
	}
	return finished
}

// left lists the files that are still to be uploaded, newest first.
func (rh *rehoster) left(tx *profile.Tx, job rehosting, g groups.Record) (list []wanted) {
	if g.WireID() != job.Wire || g.Membership != groups.Joined || rh.Now().After(job.Until) {
		return nil
	}
	for key, r := range records.Scan(tx, profile.Range{}) {
		m, i, ok := r.user(tx, key)
		sequence, placed := m.Sequence()
		switch {
		case !ok || !placed || m.Chat != string(g.ID) || !elsewhere(m.Attachments[i], g.Host.ID):
		case job.OwnAfter != nil && (m.Device != rh.DeviceID || sequence <= *job.OwnAfter):
		case r.UploadedAt.IsZero() || r.Lease.Relay.ID != g.Host.ID:
			list = append(list, wanted{rh.files.slotAt(key), m, m.Attachments[i]})
		}
	}
	slices.SortFunc(list, func(a, b wanted) int { return bytes.Compare(b.m.Place, a.m.Place) })
	return list
}

// rehost uploads what it can, tells the group, and reports whether that was all.
func (rh *rehoster) rehost(ctx context.Context, job rehosting) (finished bool) {
	list, err := profile.Read(rh.Store, func(tx *profile.Tx) []wanted { return rh.left(tx, job, groups.Peek(tx, job.Group)) })
	full, toldAt := false, time.Now()
	for i := 0; i < len(list) && err == nil; i++ {
		err = rh.upload(ctx, job, list[i])
		if reason := protocol.ReasonOf(err); endsUpload(err) { // a smaller one may fit
			full, err = full || reason == uploadwire.ReasonQuota || reason == uploadwire.ReasonSpace, nil
		}
		if time.Since(toldAt) > tellEvery {
			err, toldAt = errors.Join(err, rh.edit(job, rh.tell)), time.Now()
		}
	}
	stored := rh.edit(job, func(tx *profile.Tx, job *rehosting) {
		rh.tell(tx, job)
		if full {
			job.NotBefore = rh.Now().Add(quotaPause)
		} else if err == nil {
			job.Wire = ""
		}
	})
	return stored == nil && err == nil && !full
}

// edit changes the stored job, unless a later move has replaced it. One that is left without Wire is removed.
func (rh *rehoster) edit(job rehosting, fn func(*profile.Tx, *rehosting)) error {
	return rh.Store.Update(func(tx *profile.Tx) error {
		job.edit(tx, fn)
		return nil
	})
}

func (job rehosting) edit(tx *profile.Tx, fn func(*profile.Tx, *rehosting)) {
	key := tx.Blind(string(job.Group))
	stored, _ := rehostings.Get(tx, key)
	if stored.Wire != job.Wire {
		return
	}
	fn(tx, &stored)
	if stored.Wire == "" {
		rehostings.Delete(tx, key)
	} else {
		rehostings.Put(tx, key, stored)
	}
}

func (rh *rehoster) upload(ctx context.Context, job rehosting, file wanted) error {
	return rh.files.locks.hold(ctx, file.slot, history.Message{}, func(ctx context.Context, _ func(int64)) error {
		r, here, err := rh.files.record(file.slot)
		if err != nil || !here {
			return err
		}
		return rh.files.store(ctx, file, r, nil, func(tx *profile.Tx, r record) {
			job.edit(tx, func(_ *profile.Tx, job *rehosting) {
				job.Untold = append(job.Untold, groups.Place{File: digestOf(file.ref), Upload: r.Lease.ID})
			})
		})
	})
}

func (rh *rehoster) tell(tx *profile.Tx, job *rehosting) {
	g := groups.Peek(tx, job.Group)
	for part := range slices.Chunk(job.Untold, groups.MaxPlaces) {
		if g.WireID() == job.Wire {
			_, _ = groups.Say(tx, rh.Outbox, g.ID, "word about files", groups.TypePlaces, groups.Places{Relay: g.Host.ID, Files: part}) // it is valid
			rh.files.spoke.Store(true)
		}
	}
	job.Untold = nil
}
