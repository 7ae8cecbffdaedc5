package channels

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/storage/profile"
)

const hostWentBack = "posts may be missing here: the host has gone back to an earlier copy of this channel"

// leap is more sequences than a channel uses between two readings. A restored host skips that many.
const leap = 1 << 19

func (m *Channels) isChecked(id channel.ID, conn *session.Conn) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.checkedOn[id] == conn
}

func (m *Channels) setChecked(id channel.ID, conn *session.Conn) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.checkedOn[id] = conn
}

// fetchNewer reads the page after Synced. On a new connection it reads that event too, and reports
// whether the host has gone back to before it.
func (m *Channels) fetchNewer(ctx context.Context, conn *session.Conn, c Channel, heard hosted.Report) (_ page, wentBack bool, _ error) {
	if heard.Quiet(c.surveyed()) {
		m.setChecked(c.ID(), conn)
		return page{}, false, nil
	}
	checking := !m.isChecked(c.ID(), conn) && c.Last != protocol.Digest{} && c.Synced > 0
	after := c.Synced
	if checking {
		after--
	}
	p, err := m.fetch(ctx, conn, c, channel.ReadParams{After: &after, Limit: new(int64(newerPage))}, c.Floor)
	if err != nil {
		return p, checking && protocol.CodeOf(err) == protocol.BadRequest, err
	}
	if checking && len(p.events) > 0 && p.events[0].Sequence == c.Synced {
		wentBack, p.events = m.self.Network.Hash(p.events[0].Payload) != c.Last, p.events[1:]
	}
	wentBack = wentBack || checking && p.head > 0 && p.head < c.Synced
	if !wentBack {
		m.setChecked(c.ID(), conn)
	}
	return p, wentBack, nil
}

// noteLast keeps the digest of a page's last event, once Synced has moved on to that.
func (u *update) noteLast(p page) {
	if n := len(p.events); n > 0 {
		u.Last = u.m.self.Network.Hash(p.events[n-1].Payload)
	}
}

// goBack has all that was loaded read again. Posts that the host has lost stay in the chat, and
// give up their sequences as others take them.
func (u *update) goBack() {
	u.noteGoingBack()
	u.Synced, u.Floor, u.Last = max(min(u.Oldest, u.Synced)-1, 0), 0, protocol.Digest{}
	for key, p := range posts.Scan(u.tx, profile.Range{Prefix: u.key}) {
		if p.Deleted && int64(key.Last()) > u.Base { // its trace keeps the post itself out
			posts.Delete(u.tx, key)
		}
	}
}

// noteSkip says so if the timeline goes on at a later sequence than the next, and posts may have been there.
func (u *update) noteSkip(sequence int64) {
	switch {
	case sequence-u.Synced > leap:
		u.noteGoingBack()
	case u.Lapsed && sequence > u.Synced+1:
		history.GiveUpPlaces(u.tx, u.chat)
		u.announce(u.Synced+1, history.NoticeGap, "posts may have expired on the host before they were fetched")
	}
}

func (u *update) noteGoingBack() {
	u.HostMayBeBehind = u.Descriptor.Creator == u.m.self.Account
	history.GiveUpPlaces(u.tx, u.chat)
	u.announce(0, history.NoticeGap, hostWentBack)
}

// restoreSettings has the owner's settings win over those of a host that has gone back. A host takes
// only the next revision, so they are signed anew for each that it has lost.
func (m *Channels) restoreSettings(ctx context.Context, conn *session.Conn, c Channel) error {
	ours := c.Descriptor
	for range ours.Revision + 1 {
		theirs, err := m.resolve(ctx, conn, c.WireID(), nil)
		pointer, pointed := ours.Pointer()
		switch {
		case err != nil:
			return err
		case theirs.Revision >= ours.Revision || theirs.Status == channel.Closed:
			_, err := m.commit(c, func(u *update) { u.HostMayBeBehind = false })
			return err
		case ours.Status == channel.Closed && theirs.Revision == ours.Revision-1:
			var params channel.CloseParams
			params, err = theirs.Close(m.self.Network, m.self.Device, m.self.Now())
			if err == nil {
				_, err = session.Call[protocol.None](ctx, conn, channel.MethodClose, params)
			}
		default:
			if pointed {
				theirs, err = theirs.Point(m.self.Network, m.self.Device, pointer, ours.Settings, m.self.Now())
			} else {
				theirs, err = theirs.Revise(m.self.Network, m.self.Device, ours.Settings, m.self.Now())
			}
			if err == nil {
				_, err = conn.Raw(ctx, channel.MethodUpdate, theirs.JSON())
			}
		}
		if err != nil && protocol.CodeOf(err) != protocol.StateConflict { // which is another of the owner's devices at it
			return err
		}
	}
	return fault.New(fault.BadRelay, "the host does not keep the channel's settings")
}
