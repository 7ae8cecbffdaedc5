package channelhost

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// Posts race their author's dismissal. Whichever order wins, each event
// must verify under the descriptor that was current, which is what reading the timeline checks.
func TestConcurrentWrites(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		owner, moderator := r.user(), r.user()
		id := owner.create(moderator)
		var wg sync.WaitGroup
		var mu sync.Mutex
		accepted, updates := map[int64]bool{}, 0
		first, post := owner.current(id), owner.newPost(id)
		for i := range 6 {
			writer, rival, twin := r.deviceOf(moderator.Key), r.deviceOf(owner.Key), r.deviceOf(owner.Key)
			twin.Cert = owner.Cert
			wg.Go(func() {
				twinAt, _ := twin.send(post)
				writerAt, _ := writer.send(writer.newPost(id))
				err := rival.Do(channel.MethodUpdate, must(first.Revise(network, rival.Device, channel.Settings{Name: quote(i)}, r.Now())))
				mu.Lock()
				defer mu.Unlock()
				if accepted[twinAt], accepted[writerAt] = true, true; err == nil {
					updates++
				} else if protocol.CodeOf(err) != protocol.StateConflict {
					r.Error(err)
				}
			})
		}
		wg.Wait()
		delete(accepted, 0)
		events, copies := owner.timeline(id), 0
		for _, e := range events {
			if e.Payload.Equal(post) {
				copies++
			}
		}
		if updates != 1 || copies != 1 || len(events) != 2+len(accepted) {
			r.Errorf("%d updates won, the repeated post has %d copies, and %d posts made %d events", updates, copies, len(accepted), len(events))
		}
	})
}

func TestFailedCommitLeavesNothing(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		owner := r.user()
		d := owner.describe()
		id, post := d.ChannelID, owner.newPost(d.ChannelID)
		for _, write := range []func() error{
			func() error { return owner.Do(channel.MethodCreate, d) },
			func() error { _, err := owner.send(post); return err },
			func() error { return owner.edit(id, 1, "a", "1") },
			func() error { return owner.rename(id, "renamed") },
			func() error { return owner.delete(id, 1) },
			func() error { return owner.close(id) },
		} {
			r.DiskFull.Store(true)
			r.Want(protocol.InternalError, write(), "on a full disk")
			r.DiskFull.Store(false)
			r.Want("", write(), "once there is room")
		}
		before := owner.timeline(id)
		r.Clock.Add(3600)
		r.Restart()
		owner.wantTimeline(id, 0, 3, 4, 5)
		if !slices.EqualFunc(before, owner.timeline(id), func(a, b channel.Verified) bool { return quote(a.Event) == quote(b.Event) }) {
			r.Error("a restart changed the events")
		}
	})
}

func TestRetention(t *testing.T) {
	t.Parallel()
	r := newRig(t, false)
	owner, moderator := r.user(), r.user()
	id := owner.create(moderator)
	r.Pass(10 * day)
	r.Want("", protocol.First(moderator.post(id), moderator.post(id)), "posts 1 and 2, kept until day 40")
	r.Retention = day
	r.Restart()
	r.Want("", protocol.First(moderator.edit(id, 1, "a", "1"), owner.delete(id, 2)), "edit 3 and deletion 4")
	r.Want("", protocol.First(owner.rename(id, "second"), owner.rename(id, "third"), owner.post(id)), "5 to 7, kept for a day")
	resolvable := func(want ...int64) {
		t.Helper()
		for revision := range int64(3) {
			if _, err := owner.resolve(id, &revision); (err == nil) != slices.Contains(want, revision) {
				t.Errorf("revision %d: %v", revision, err)
			}
		}
	}

	r.Pass(day - time.Second)
	owner.wantTimeline(id, 0, 1, 3, 4, 5, 6, 7)
	resolvable(0, 1, 2)

	// The edit lasts as long as its post, the deletion as long as its post would have, and revision 0
	// outlives its own event for their sake.
	r.Pass(29 * day)
	owner.wantTimeline(id, 1, 3, 4)
	resolvable(0, 2)
	r.Want(protocol.StateConflict, owner.delete(id, 2), "a deletion that is retained")
	r.Want("", owner.report(id, 1, "spam"), "reporting")

	r.Pass(2 * time.Second)
	owner.wantTimeline(id)
	resolvable(2)
	r.Want(protocol.NotFound, owner.edit(id, 1, "a", "2"), "an expired post")
	r.Want(protocol.NotFound, owner.delete(id, 2), "an expired deletion")
	r.Want("", r.Env.Store.View(t.Context(), func(v relaystore.Reader) error {
		left := len(must(posts.Scan(v, relaystore.Keys{}))) + len(must(publications.Scan(v, relaystore.Keys{}))) + len(must(reports.Scan(v, relaystore.Keys{})))
		return protocol.Require(left == 0 && must(findChannel(v, id)).Bytes == 0, "records or quota remain")
	}), "what is left")
	if sequence := must(owner.send(owner.newPost(id))); sequence != 8 {
		t.Errorf("after the sweep a post is at %d", sequence)
	}
}

func TestRead(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		owner, reader := r.user(), r.user()
		id := owner.create()
		for range 6 {
			r.Want("", owner.post(id), "posting")
		}
		r.Want("", protocol.First(owner.delete(id, 3), owner.delete(id, 4)), "deleting")
		n := func(n int64) *int64 { return &n }
		for _, c := range []struct {
			before, after, limit *int64
			more                 bool
			want                 []int64
		}{
			{want: []int64{0, 1, 2, 5, 6, 7, 8}},
			{limit: n(protocol.MaxInteger), want: []int64{0, 1, 2, 5, 6, 7, 8}},
			{limit: n(2), more: true, want: []int64{7, 8}},
			{before: n(99), limit: n(2), more: true, want: []int64{7, 8}},
			{before: n(6), limit: n(2), more: true, want: []int64{2, 5}},
			{before: n(4), limit: n(3), want: []int64{0, 1, 2}},
			{before: n(0)},
			{after: n(-1), limit: n(2), more: true, want: []int64{0, 1}},
			{after: n(3), limit: n(4), want: []int64{5, 6, 7, 8}},
			{after: n(8)},
		} {
			asked := channel.ReadParams{ChannelID: id, Before: c.before, After: c.after, Limit: c.limit}
			if events, more := reader.read(asked); !slices.Equal(sequences(events), c.want) || more != c.more {
				r.Errorf("%s: got %v and %v", quote(asked), sequences(events), more)
			}
		}
		for _, asked := range []channel.ReadParams{{Before: n(5), After: n(1)}, {Before: n(-1)}, {After: n(-2)}, {After: n(9)}, {Limit: n(0)}} {
			asked.ChannelID = id
			r.Want(protocol.BadRequest, reader.Do(channel.MethodRead, asked), quote(asked))
		}
		r.Want(protocol.NotFound, reader.Do(channel.MethodRead, channel.ReadParams{ChannelID: owner.describe().ChannelID}), "an unknown channel")
	})
}

func TestLargePagesFitAFrame(t *testing.T) {
	t.Parallel()
	owner := newRig(t, true).user()
	id := owner.create()
	for range 18 {
		owner.Want("", owner.post(id, "extra", letters(65_000)), "posting")
	}
	var all []channel.Verified
	for after, more := int64(-1), true; more; after = all[len(all)-1].Sequence {
		var events []channel.Verified
		events, more = owner.read(channel.ReadParams{ChannelID: id, After: &after})
		all = append(all, events...)
	}
	if len(all) != 19 {
		t.Errorf("read %v", sequences(all))
	}
}
