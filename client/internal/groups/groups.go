// Package groups takes part in private groups.
//
// The host is trusted for order and for nothing else. Members, roles and keys come only from the
// administration chain as verified here, and what is stored changes only by reading the timeline,
// also after the user's own writes. So whatever is left to do after a kill, such as a rotation,
// follows from the chain and is found again at the next start.
package groups

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/synced"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/hostwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// Groups is one profile's groups.
type Groups struct {
	*core.Core
	// Observers is for the features that are built on groups.
	Observers Observers
	Keeper    *Keeper

	book   *contacts.Book
	values *synced.Map
	// beforeStep, if set, runs before and after each request that administers a group. An error fails that try.
	beforeStep func(name string) error
	watcher    *hosted.Watcher
	// movesDue tells the [Mover] that it has work.
	movesDue wake.Signal
	// overseer is set by [NewAgent].
	overseer Overseer
	// fetching counts the pages that are on their way.
	fetching atomic.Int64

	mu   sync.Mutex
	live map[group.ID]*live
	// chats has the followed groups that have moved, by their IDs on the wire.
	chats map[group.ID]group.ID
}

// live is what is known of a group only while the client runs. The lock of [Groups] guards it.
type live struct {
	// turn is held by whoever reads the group's timeline or administers it.
	turn chan struct{}
	// readOn is the connection on which the timeline was last read to its end.
	readOn *session.Conn
	// checkedOn is the one on which the host was seen to have kept what it had shown, and offeredOn
	// the one on which it took the chain from a user whom it had shut out.
	checkedOn, offeredOn *session.Conn
	// askedOn and askedAt say when the host was last asked for what it otherwise announces: the
	// waiting requests, or the fate of the user's own application.
	askedOn *session.Conn
	askedAt time.Time
	// lastSent is the sequence of the user's last message, if only their own are unread ahead of it.
	lastSent int64
	keeping  keeping
}

// New registers groups with the inbox. It starts nothing. beforeStep is the tests' hook, or nil.
func New(c *core.Core, book *contacts.Book, gate *contacts.Gate, values *synced.Map, beforeStep func(name string) error) *Groups {
	m := &Groups{Core: c, book: book, values: values, beforeStep: beforeStep, live: map[group.ID]*live{}, chats: map[group.ID]group.ID{}}
	m.Observers.objects = map[string]func(*profile.Tx, Object) error{}
	m.Observers.unlocked = []string{group.TypeNickname, typeKeyRequest, TypePlaces}
	m.Keeper = newKeeper(m)
	m.watcher = hosted.NewWatcher(m.Self, m.Log, hosted.Module{
		Capability: protocol.CapGroupHost,
		List:       m.followed,
		Subscribe:  m.subscribe,
		Limit:      func(l protocol.Limits) *int64 { return l.MaxGroupSubscriptions },
		Notices: map[string]func(protocol.Doc) string{
			group.NotifyTimeline:     func(params protocol.Doc) string { return string(m.groupIn(params)) },
			group.NotifyApplications: m.onListChanged,
			group.NotifyRecoveries:   m.onListChanged,
			group.NotifyAccess:       m.onListChanged,
		},
		Survey:   hostwire.SurveyGroups,
		Position: positionOf,
		CatchUp:  m.catchUp,
		Trouble:  m.trouble,
	})
	m.Inbox.Handle(group.TypeInvitation, gate.Messages(m.onInvitation))
	answered.Handle(values, onAnswered)
	(&keySync{c, m}).register()
	return m
}

// Run follows the groups' hosts until ctx ends.
func (m *Groups) Run(ctx context.Context) {
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	var keeper sync.WaitGroup
	keeper.Go(func() { m.Keeper.run(watching) })
	m.watcher.Run(ctx)
	stop()
	keeper.Wait()
}

// Sync catches up once with every host that answers.
func (m *Groups) Sync(ctx context.Context) error {
	m.mu.Lock()
	for _, l := range m.live {
		l.askedOn = nil
	}
	m.mu.Unlock()
	err := m.watcher.Sync(ctx)
	m.Keeper.sync(ctx)
	return err
}

// Hosts lists the relays that the groups are on.
func (m *Groups) Hosts(tx *profile.Tx) []session.Target { return m.watcher.Hosts(tx) }

func (m *Groups) followed(tx *profile.Tx) map[string]session.Target {
	list := map[string]session.Target{}
	for _, g := range records.Scan(tx, profile.Range{}) {
		if g.Membership.active() {
			list[string(g.ID)] = g.Host
		}
		if g.Successor != "" {
			m.mu.Lock()
			m.chats[g.Successor] = g.ID
			m.mu.Unlock()
		}
	}
	return list
}

func (m *Groups) subscribe(ctx context.Context, conn *session.Conn, chats []string) error {
	wires, err := profile.Read(m.Store, func(tx *profile.Tx) (wires []group.ID) {
		for _, chat := range chats {
			wires = append(wires, cmp.Or(Peek(tx, group.ID(chat)).Successor, group.ID(chat)))
		}
		return wires
	})
	if err == nil {
		err = send(ctx, conn, group.MethodSubscribe, group.SubscribeParams{Groups: wires})
	}
	if refusal, ok := errors.AsType[*protocol.Error](err); ok { // the watcher knows only chats
		for i, wire := range refusal.Data.GroupIDs {
			if at := slices.Index(wires, group.ID(wire)); at >= 0 {
				refusal.Data.GroupIDs[i] = chats[at]
			}
		}
	}
	for _, chat := range chats {
		m.askAgain(group.ID(chat)) // what changed before now was not announced
	}
	return err
}

func (m *Groups) groupIn(params protocol.Doc) group.ID {
	var ref group.Ref
	_ = protocol.Decode(params, &ref) // an unreadable hint is a lost one
	m.mu.Lock()
	defer m.mu.Unlock()
	return cmp.Or(m.chats[ref.Group], ref.Group)
}

func (m *Groups) onListChanged(params protocol.Doc) string {
	id := m.groupIn(params)
	m.askAgain(id)
	return string(id)
}

// with runs fn on what is known of a group, under the lock.
func (m *Groups) with(id group.ID, fn func(*live)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.live[id] == nil {
		m.live[id] = &live{turn: make(chan struct{}, 1)}
	}
	fn(m.live[id])
}

func (m *Groups) askAgain(id group.ID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if l := m.live[id]; l != nil {
		l.askedOn = nil
	}
}

// shouldAsk reports whether an announcement may have been missed since the host was last asked, and
// notes that it is asked now.
func (m *Groups) shouldAsk(id group.ID, conn *session.Conn) (due bool) {
	m.with(id, func(l *live) {
		due = l.askedOn != conn || !conn.Pushes() || time.Since(l.askedAt) > time.Minute
		if due {
			l.askedOn, l.askedAt = conn, time.Now()
		}
	})
	return due
}

func (m *Groups) isRead(id group.ID, conn *session.Conn) (read bool) {
	m.with(id, func(l *live) { read = l.readOn == conn })
	return read
}

// visit is one turn at a group: nobody else in this process reads or administers it meanwhile.
type visit struct {
	*Groups
	// id is the stored group's, and wire what its host calls it.
	id, wire group.ID
	conn     *session.Conn
	pages    pager
	// heard is what a survey has said of the group, if one has led to this visit.
	heard hosted.Report
}

func (m *Groups) inTurn(ctx context.Context, id group.ID, conn *session.Conn, fn func(*visit) error) error {
	var turn chan struct{}
	m.with(id, func(l *live) { turn = l.turn })
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	record, err := profile.Read(m.Store, func(tx *profile.Tx) Record { return Peek(tx, id) })
	switch {
	case err != nil:
		return err
	case conn != nil && record.Successor != "" && record.Host.ID != conn.Target().ID:
		return errMoved
	}
	v := &visit{Groups: m, id: id, wire: cmp.Or(record.Successor, id), conn: conn}
	v.pages.visit = v
	defer v.pages.stop()
	return fn(v)
}

// readInTurn takes a turn at a group, and applies all that its host has.
func readInTurn(ctx context.Context, m *Groups, id group.ID, conn *session.Conn) (g Group, err error) {
	err = m.inTurn(ctx, id, conn, func(v *visit) error {
		g, err = v.readToEnd(ctx)
		return err
	})
	return g, err
}

// edit changes the group, unless it has moved during the visit: word from another of the account's
// devices takes no turn, and what the old host has said since must not be applied to the successor.
func (v *visit) edit(id group.ID, fn func(*update)) (Group, error) {
	var moved error
	g, err := v.Groups.edit(id, func(u *update) {
		if u.WireID() != v.wire {
			moved = errMoved
			return
		}
		fn(u)
	})
	return g, protocol.First(err, moved)
}

// visitNow connects to a stored group's host for a person who is waiting, and takes a turn.
func (m *Groups) visitNow(ctx context.Context, id group.ID, fn func(*visit) error) error {
	g, err := m.get(id)
	if err == nil && !g.Membership.active() {
		err = g.usable()
	}
	if err != nil {
		return err
	}
	conn, err := m.connectNow(ctx, g.Host)
	if err == nil {
		err = m.inTurn(ctx, id, conn, fn)
	}
	return explain(err)
}

func (m *Groups) connect(ctx context.Context, host session.Target) (*session.Conn, error) {
	return hosted.Connect(ctx, m.Self, host, protocol.CapGroupHost)
}

// connectNow is connect without sitting out a back-off.
func (m *Groups) connectNow(ctx context.Context, host session.Target) (*session.Conn, error) {
	m.Pool.Retry()
	return m.connect(ctx, host)
}

// send calls a method that has no result.
func send[P any](ctx context.Context, conn *session.Conn, method protocol.Method, params P) error {
	_, err := session.Call[protocol.None](ctx, conn, method, params)
	return err
}
