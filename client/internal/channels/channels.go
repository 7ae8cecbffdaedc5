// Package channels follows and writes to public channels.
//
// The host is trusted for order and time, and for nothing else: every event is verified before it is
// stored. What is stored changes only by reading the timeline, also after the user's own writes.
package channels

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/mention"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/synced"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/internal/hostwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/storage/profile"
)

// Channels is one profile's channels.
type Channels struct {
	// Watcher keeps them up to date while it runs.
	*hosted.Watcher

	self     *account.Self
	outbox   *outbox.Outbox
	inbox    *inbox.Inbox
	values   *synced.Map
	log      *slog.Logger
	mentions mention.Reader

	mu sync.Mutex
	// checkedOn holds the connection on which each channel's host was seen to have kept what it had shown.
	checkedOn map[channel.ID]*session.Conn
	// chats leads from the IDs that have been subscribed to, to their chats.
	chats map[channel.ID]string

	trail    trail
	movesDue wake.Signal
}

// New returns a profile's channels. It starts nothing.
func New(c *core.Core, values *synced.Map) *Channels {
	m := &Channels{self: c.Self, outbox: c.Outbox, inbox: c.Inbox, values: values, log: c.Log, mentions: c.Mentions, checkedOn: map[channel.ID]*session.Conn{}, chats: map[channel.ID]string{}}
	m.trail = trail{m}
	m.Watcher = hosted.NewWatcher(c.Self, c.Log, hosted.Module{
		Capability: protocol.CapChannelHost,
		List:       hosts,
		Subscribe:  m.subscribe,
		Limit:      func(l protocol.Limits) *int64 { return l.MaxChannelSubscriptions },
		Notices:    map[string]func(protocol.Doc) string{channel.NotifyChanged: m.changedChat},
		Survey:     hostwire.SurveyChannels,
		Position:   m.positionOf,
		CatchUp: func(ctx context.Context, conn *session.Conn, chat string, heard hosted.Report) (bool, error) {
			return m.readNewer(ctx, conn, channel.ID(chat), heard)
		},
		Trouble: m.trouble,
	})
	m.followOtherDevices()
	return m
}

func hosts(tx *profile.Tx) map[string]session.Target {
	list := map[string]session.Target{}
	for _, c := range followed.Scan(tx, profile.Range{}) {
		list[string(c.ID())] = c.Host
	}
	return list
}

func (m *Channels) subscribe(ctx context.Context, conn *session.Conn, chats []string) error {
	var p channel.SubscribeParams
	for _, chat := range chats {
		wire := channel.ID(chat)
		if c, err := m.get(wire); err == nil {
			wire = c.WireID()
		}
		if !slices.Contains(p.ChannelIDs, wire) {
			p.ChannelIDs = append(p.ChannelIDs, wire)
		}
		m.mu.Lock()
		m.chats[wire] = chat
		m.mu.Unlock()
	}
	_, err := session.Call[protocol.None](ctx, conn, channel.MethodSubscribe, p)
	if refusal, ok := errors.AsType[*protocol.Error](err); ok { // the watcher knows only chats
		for i, wire := range refusal.Data.ChannelIDs {
			refusal.Data.ChannelIDs[i] = m.subscribed(channel.ID(wire))
		}
	}
	return err
}

// positionOf also notes which chat the channel's ID leads to, as a survey may subscribe to that.
func (m *Channels) positionOf(tx *profile.Tx, chat string) hostwire.Position {
	c, err := Get(tx, channel.ID(chat))
	if err != nil {
		return hostwire.Position{ID: chat}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.chats[c.WireID()] = chat
	return c.surveyed()
}

func (c Channel) surveyed() hostwire.Position {
	return hostwire.Position{ID: string(c.WireID()), Sequence: &c.Synced, Digest: c.Last}
}

func (m *Channels) subscribed(wire channel.ID) (chat string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.chats[wire]
}

func (m *Channels) changedChat(params protocol.Doc) string {
	var changed channel.Changed
	_ = protocol.Decode(params, &changed) // an unreadable hint is a lost one
	return m.subscribed(changed.ChannelID)
}

// trouble shows on a channel's chat why it is not up to date.
func (m *Channels) trouble(chat string, cause error) {
	problem := "not up to date: " + session.Explain(explain(cause))
	err := m.self.Store.Update(func(tx *profile.Tx) error {
		if c, err := Get(tx, channel.ID(chat)); err == nil && c.Problem != problem {
			if c.Problem == "" {
				tx.OnCommit(m.movesDue.Fire)
			}
			c.Problem = problem
			c.save(tx, m.self.Account, m.self.Now())
		}
		return nil
	})
	if err != nil {
		m.log.Error("storing a channel's state failed", "error", err)
	}
}

func (m *Channels) get(id channel.ID) (c Channel, err error) {
	err = m.self.Store.View(func(tx *profile.Tx) error {
		c, err = Get(tx, id)
		return err
	})
	return c, err
}

func (m *Channels) connect(ctx context.Context, host session.Target) (*session.Conn, error) {
	return hosted.Connect(ctx, m.self, host, protocol.CapChannelHost)
}

// connectNow is connect for a person who is waiting: it does not sit out a back-off.
func (m *Channels) connectNow(ctx context.Context, host session.Target) (*session.Conn, error) {
	m.self.Pool.Retry()
	return m.connect(ctx, host)
}

// explain puts a host's refusal into words.
func explain(err error) error {
	switch {
	case fault.CodeOf(err) != "":
		return err
	case protocol.ReasonOf(err) == channel.ReasonQuota:
		return fault.New(fault.Refused, "the host refused: %s", session.Explain(err)).From(err)
	case protocol.ReasonOf(err) == protocol.ReasonNotHome:
		return fault.New(fault.Refused, "that relay hosts channels only for accounts that live on it").
			Try("create the channel on your own relay, or move there first").From(err)
	}
	return session.Fault(err)
}

// refusedBySettings turns a refusal by the channel's own descriptor into an error for the user.
func refusedBySettings(err error) error {
	if refusal, ok := errors.AsType[*protocol.Error](err); ok {
		return fault.New(fault.Refused, "%s", refusal.Message)
	}
	return err
}
