package channels

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/storage/profile"
)

// update applies verified events to one channel, inside one transaction.
type update struct {
	Channel
	m    *Channels
	tx   *profile.Tx
	key  profile.Key
	chat string
	now  time.Time
}

func (m *Channels) begin(tx *profile.Tx, c Channel) *update {
	return &update{c, m, tx, keyOf(tx, c.ID()), string(c.ID()), m.self.Now()}
}

const unverified = "the host sent something that does not verify; it was left out"

// addNewer applies the page that follows Synced. Its posts are unread.
func (u *update) addNewer(p page) {
	u.storeNames(p.names)
	for i, e := range p.events {
		u.noteSkip(e.Sequence)
		u.Synced, u.Lapsed = e.Sequence, false
		u.raiseFloor(e)
		switch {
		case e.Fault != nil:
			if i == 0 || p.events[i-1].Fault == nil {
				u.announce(e.Sequence, history.NoticeGap, unverified)
			}
		case e.Descriptor != nil:
			u.adopt(*e.Descriptor, e.Sequence)
		case e.Post != nil:
			u.addPost(e, true)
		case e.Edit != nil:
			u.edit(e)
		case e.Delete != nil:
			u.delete(*e.Delete)
		}
	}
	u.noteLast(p)
	if !p.more && p.head > u.Synced {
		u.noteSkip(p.head + 1)
		u.Synced, u.Lapsed, u.Last = p.head, false, protocol.Digest{}
	}
	u.adopt(p.latest, 0)
}

// addOlder applies the page that comes before Oldest, and returns how many posts that added.
func (u *update) addOlder(p page) (added int) {
	u.storeNames(p.names)
	// Going backwards, a post finds its edits and its deletion waiting, from this page or a later one.
	for i, e := range slices.Backward(p.events) {
		u.raiseFloor(e)
		switch {
		case e.Fault != nil:
			if i == 0 || p.events[i-1].Fault == nil {
				history.Backfill(u.tx, u.notice(e.Sequence, history.NoticeGap, unverified, u.timeOf(e.AcceptedAt)), u.Base+e.Sequence)
			}
		case e.Descriptor != nil && e.Sequence == 0 && u.Base > 0:
			history.Backfill(u.tx, u.movedLine(u.timeOf(e.AcceptedAt)), u.Base)
		case e.Descriptor != nil && e.Sequence == 0:
			text := u.called(e.Author) + " created this public channel"
			history.Backfill(u.tx, u.notice(0, history.NoticeEvent, text, u.timeOf(e.AcceptedAt)), 0)
		case e.Post != nil:
			if u.addPost(e, false) {
				added++
			}
		case e.Edit != nil:
			u.edit(e)
		case e.Delete != nil:
			u.delete(*e.Delete)
		}
		u.Oldest = e.Sequence
	}
	u.Older = p.more
	if !p.more {
		heldEdits.Clear(u.tx, u.key)
	}
	if !p.more && u.Base == 0 { // else copies may be still to come
		heldReplies.Clear(u.tx, u.key)
	}
	history.Log(u.tx, history.Change{Type: history.ChatChanged, Chat: u.chat})
	return added
}

func (u *update) raiseFloor(e channel.Verified) {
	if e.Descriptor != nil || e.Post != nil || e.Edit != nil || e.Delete != nil {
		u.Floor = max(u.Floor, e.DescriptorRev)
	}
}

// timeOf is the host's time for an event, held to what can be true.
func (u *update) timeOf(acceptedAt int64) time.Time {
	return time.Unix(max(min(acceptedAt, u.now.Add(protocol.ClockTolerance).Unix()), 0), 0)
}

func (u *update) notice(sequence int64, kind history.Notice, text string, at time.Time) history.Message {
	return history.Message{ID: history.DeriveID(u.chat, "event", strconv.FormatInt(u.Base+sequence, 10)), Chat: u.chat, Notice: kind, Text: text, SentAt: at}
}

// announce adds a line at a sequence that holds no post, or at the end if sequence is 0.
func (u *update) announce(sequence int64, kind history.Notice, text string) {
	if sequence == 0 {
		history.AddNotice(u.tx, u.chat, kind, text, u.now)
	} else {
		history.Insert(u.tx, u.notice(sequence, kind, text, u.now), u.Base+sequence, u.now)
	}
}

// adopt makes d the current descriptor, and says in the chat what has changed. It never goes back
// to an earlier revision, and never reopens a channel.
func (u *update) adopt(d channel.Descriptor, sequence int64) {
	old := u.Descriptor
	if d.Revision <= old.Revision || old.Status == channel.Closed {
		return
	}
	var news []string
	tell := func(changed bool, text string) {
		if changed {
			news = append(news, text)
		}
	}
	tell(d.Name != old.Name, "renamed the channel to "+d.Name)
	tell(d.Description != old.Description, "changed the description")
	for _, account := range d.Moderators {
		tell(!slices.Contains(old.Moderators, account), "made "+u.called(account)+" a moderator")
	}
	for _, account := range old.Moderators {
		tell(!slices.Contains(d.Moderators, account), "removed "+u.called(account)+" as a moderator")
	}
	tell(d.Status == channel.Closed, "closed the channel")
	u.Descriptor = d
	if news != nil && !u.leaving() {
		u.announce(sequence, history.NoticeEvent, u.called(d.Creator)+" "+strings.Join(news, " and "))
	}
	history.Log(u.tx, history.Change{Type: history.ChatChanged, Chat: u.chat})
}
