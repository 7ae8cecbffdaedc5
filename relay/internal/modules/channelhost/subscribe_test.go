package channelhost

import (
	"errors"
	"slices"
	"testing"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
)

func (u *user) subscribe(ids ...channel.ID) error {
	return u.Do(channel.MethodSubscribe, channel.SubscribeParams{ChannelIDs: ids})
}

// heardUntil returns the other channels that were announced before id reached head.
func (u *user) heardUntil(id channel.ID, head int64) (others []channel.ID) {
	defer func() { u.Heard = nil }()
	for i := 0; ; i++ {
		for i == len(u.Heard) {
			u.Receive()
		}
		var changed channel.Changed
		u.Want("", protocol.Decode(u.Heard[i].Params, &changed), u.Heard[i].Method)
		if changed.ChannelID != id {
			others = append(others, changed.ChannelID)
		} else if changed.Head == head {
			return others
		}
	}
}

func TestSubscribe(t *testing.T) {
	t.Parallel()
	r := newRig(t, true)
	r.limits.subscriptions = 3
	r.Restart()
	owner, reader := r.user(), r.user()
	a, b, c, marker := owner.create(), owner.create(), owner.create(), owner.create()
	// Notifications keep their order, so a post to the marker shows that no earlier one is still to come.
	wantHeard := func(when string, want ...channel.ID) {
		t.Helper()
		r.Want("", protocol.First(owner.post(a), owner.post(b), owner.post(c)), "posting")
		if got := reader.heardUntil(marker, must(owner.send(owner.newPost(marker)))); !slices.Equal(got, want) {
			t.Errorf("%s: heard of %v, want %v", when, got, want)
		}
	}
	r.Want("", reader.subscribe(a, b, marker), "subscribing")
	wantHeard("at first", a, b)
	r.Want("", reader.subscribe(marker, c), "replacing")
	wantHeard("after replacing", c)

	r.Want(protocol.BadRequest, reader.subscribe(a, a), "a repeated ID")
	r.Want(protocol.BadRequest, reader.subscribe("chan_x"), "a malformed ID")
	r.Want(protocol.BadRequest, reader.subscribe(a, b, c, marker), "too many")
	r.Want(protocol.BadRequest, reader.Do(channel.MethodSubscribe, protocol.None{}), "no set")
	x, y := owner.describe().ChannelID, owner.describe().ChannelID
	e, _ := errors.AsType[*protocol.Error](reader.subscribe(x, a, y))
	if e == nil || e.Code != protocol.NotFound || !slices.Equal(e.Data.ChannelIDs, []string{string(x), string(y)}) {
		t.Errorf("unknown channels: %+v", e)
	}
	wantHeard("after refusals", c)

	r.Want("", reader.subscribe(), "clearing")
	r.Want("", owner.post(c), "posting")
	r.Want("", reader.subscribe(marker), "subscribing again")
	wantHeard("after clearing")
}

func TestOnlyNewEventsAreAnnounced(t *testing.T) {
	t.Parallel()
	r := newRig(t, true)
	owner, reader := r.user(), r.user()
	id, marker := owner.create(), owner.create()
	post := owner.newPost(id)
	must(owner.send(post))
	r.Want("", reader.subscribe(id, marker), "subscribing")
	must(owner.send(post))
	r.Want("", protocol.First(owner.edit(id, 1, "body", text("hello")), reader.report(id, 1, "spam")), "writes that make no event")
	r.Want(protocol.Forbidden, reader.post(id), "a refusal")
	if heard := reader.heardUntil(marker, must(owner.send(owner.newPost(marker)))); heard != nil {
		t.Errorf("heard of %v", heard)
	}

	// However hints are merged, the last has the head, and reading catches up.
	r.Want("", protocol.First(owner.edit(id, 1, "a", "1"), owner.delete(id, 1), owner.rename(id, "x"), owner.close(id)), "writing")
	reader.heardUntil(id, 5)
	if events, _ := reader.read(channel.ReadParams{ChannelID: id, After: new(int64(1))}); !slices.Equal(sequences(events), []int64{3, 4, 5}) {
		t.Errorf("caught up on %v", sequences(events))
	}
}

func TestSubscriptionsCanBePaused(t *testing.T) {
	t.Parallel()
	r := newRig(t, true)
	r.limits.subscriptions = 0
	r.Restart()
	owner := r.user()
	r.Want(protocol.BadRequest, owner.subscribe(owner.create()), "adding")
	r.Want("", owner.subscribe(), "clearing")
}
