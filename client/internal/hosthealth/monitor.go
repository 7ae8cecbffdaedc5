package hosthealth

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// lookEvery is how soon a chat that was joined gets its line, and askEvery how often a host is asked
	// for a notice that it could not push.
	lookEvery, askEvery = 30 * time.Second, 10 * time.Minute
	askTimeout          = 10 * time.Second
)

// Chats is what the monitor needs to know of groups and channels.
type Chats interface {
	// Hosts returns the host of each that is followed.
	Hosts(*profile.Tx) map[string]session.Target
	// Open describes one, and reports false if it needs no host any more.
	Open(tx *profile.Tx, chat string) (Chat, bool)
}

// Monitor keeps what is known of the hosts' health. That is stored, so short-lived processes add to it.
type Monitor struct {
	*core.Core
	chats     Chats
	announced wake.Signal

	// mu is held during a look.
	mu sync.Mutex
	// notices has the latest word of each relay that has been connected to: its notice's time, or 0.
	notices map[protocol.RelayID]int64
}

// New returns a monitor that does nothing until it runs.
func New(c *core.Core, chats Chats) *Monitor {
	return &Monitor{Core: c, chats: chats, notices: map[protocol.RelayID]int64{}}
}

// Connected must be told of each new connection.
func (m *Monitor) Connected(conn *session.Conn) {
	conn.On(protocol.NotifyClosing, func(protocol.Doc) { m.announced.Fire() })
	m.hear(conn, conn.Info.Closing)
}

func (m *Monitor) hear(conn *session.Conn, notice protocol.Retirement) {
	var at int64
	if !notice.IsZero() && notice.Verify(m.Network, conn.Descriptor.Key) == nil {
		at = notice.CreatedAt
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.notices[conn.Descriptor.RelayID] = at
}

// Run watches until ctx ends.
func (m *Monitor) Run(ctx context.Context) {
	var asking sync.WaitGroup
	defer asking.Wait()
	announced := m.announced.C()
	asking.Go(func() {
		for wake.Sleep(ctx, askEvery, announced) {
			announced = m.announced.C()
			_ = m.Sync(ctx, time.Now())
			wake.Sleep(ctx, time.Second, nil) // a host must not keep the client asking
		}
	})
	for changed := m.Pool.Changed.C(); ; {
		m.Look()
		if !wake.Sleep(ctx, lookEvery, changed) {
			return
		}
		changed = m.Pool.Changed.C()
	}
}

// Sync asks the relays that are connected whether they are retiring, unless they have said so since a time.
func (m *Monitor) Sync(ctx context.Context, since time.Time) error {
	m.mu.Lock()
	relays := slices.Collect(maps.Keys(m.notices))
	m.mu.Unlock()
	timed, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	var calls sync.WaitGroup
	for _, id := range relays {
		switch conn := m.Pool.State(id).Conn; {
		case conn == nil || !conn.Descriptor.Has(protocol.CapAdmission):
		case conn.SignedInAfter(since) && !conn.HadNews():
			m.hear(conn, conn.Info.Closing)
		default:
			calls.Go(func() {
				if info, err := session.Call[protocol.Info](timed, conn, protocol.RelayInfo, protocol.None{}); err == nil {
					m.hear(conn, info.Closing)
				}
			})
		}
	}
	calls.Wait()
	m.Look()
	return ctx.Err()
}

// host is a relay with the chats that are followed there.
type host struct {
	session.Target
	chats []string
}

func (m *Monitor) hosts(tx *profile.Tx) map[protocol.RelayID]host {
	hosts := map[protocol.RelayID]host{}
	for chat, target := range m.chats.Hosts(tx) {
		hosts[target.ID] = host{target, append(hosts[target.ID].chats, chat)}
	}
	return hosts
}

// Look stores what the connections show now. It sends nothing.
func (m *Monitor) Look() {
	m.mu.Lock()
	defer m.mu.Unlock()
	var hosts map[protocol.RelayID]host
	var before map[protocol.RelayID]state
	err := m.Store.View(func(tx *profile.Tx) error {
		hosts = m.hosts(tx)
		before, _ = troubled.Get(tx)
		return nil
	})
	after := map[protocol.RelayID]state{}
	for id, h := range hosts {
		if s := m.next(before[id], h, hosts); s.RetiringAt != 0 || !s.Silence.Since.IsZero() {
			after[id] = s
		}
	}
	if err == nil && len(before)+len(after) > 0 && !reflect.DeepEqual(before, after) {
		err = m.Store.Update(func(tx *profile.Tx) error {
			troubled.Put(tx, after)
			for id, h := range hosts {
				m.tell(tx, h, before[id], after[id])
			}
			return nil
		})
	}
	if err != nil {
		m.Log.Error("the state of the hosts could not be stored", "error", err)
	}
}

func (m *Monitor) next(s state, h host, all map[protocol.RelayID]host) state {
	switch at, heard := m.notices[h.ID]; {
	case heard && at == 0:
		s.RetiringAt, s.Told = 0, nil
	case heard || s.RetiringAt != 0:
		s.RetiringAt, s.Told = cmp.Or(s.RetiringAt, at), slices.Sorted(slices.Values(h.chats))
	}
	switch link := m.Pool.State(h.ID); {
	case link.Conn != nil || link.Try == session.Answered:
		s.Silence = silence{}
	case link.Try == session.Unanswered:
		online, known := m.online(h, link.Err, all)
		if online {
			s.Silence = s.Silence.missed(m.Now())
		} else if known {
			s.Silence = s.Silence.offline()
		}
	}
	return s
}

// online judges whether this computer could have reached a host that did not answer. The best sign is
// another relay, about as far away, that does. known is false while one is still being tried.
func (m *Monitor) online(h host, cause error, all map[protocol.RelayID]host) (online, known bool) {
	class := addrguard.Widest(h.Endpoints())
	if tor := m.Dialer.Way.Tor.State(); class == addrguard.Onion && m.Dialer.Way.NoOnions() != nil || class >= addrguard.Onion && tor.Started && tor.Percent < 100 {
		return false, true
	}
	s := m.State()
	others := []session.Target{s.Home.Target}
	for _, other := range all {
		others = append(others, other.Target)
	}
	var failed, trying bool
	for _, other := range others {
		if other.ID == h.ID || other.ID == s.EmbeddedID || addrguard.Widest(other.Endpoints()) < min(class, addrguard.Onion) {
			continue
		}
		link := m.Pool.State(other.ID)
		if link.Conn != nil || link.Try == session.Answered {
			return true, true
		}
		failed, trying = failed || link.Try == session.Unanswered, trying || link.Try == session.Untried && link.Trying
	}
	switch {
	case errors.Is(cause, session.ErrNotRunning): // its machine has said so
		return true, true
	case trying || failed || class == addrguard.Loopback:
		return false, !trying
	}
	network := m.Dialer.Way.Look()
	return network.Main4.IsValid() || network.Main6.IsValid() || class == addrguard.LAN && len(network.Shared) > 0, true
}

// tell gives chats their line about a retirement, and reports those whose note changes.
func (m *Monitor) tell(tx *profile.Tx, h host, before, after state) {
	for _, id := range h.chats {
		chat, open := m.chats.Open(tx, id)
		stored, exists := history.GetChat(tx, id)
		if !open || !exists {
			continue
		}
		untold := after.RetiringAt != 0 && !slices.Contains(before.Told, id)
		if untold {
			history.AddQuietly(tx, stored, history.Message{
				ID:     history.DeriveID(id, "retiring", string(h.ID), strconv.FormatInt(after.RetiringAt, 10)),
				Notice: history.NoticeEvent, Text: "T" + strings.TrimPrefix(chat.retiringNote(), "t"), SentAt: m.Now(),
			})
		}
		if untold || before.RetiringAt != after.RetiringAt || before.Silence.long() != after.Silence.long() {
			history.Log(tx, history.Change{Type: history.ChatChanged, Chat: id})
		}
	}
}

// Trouble is what is wrong with a chat's host, and what would mend it.
type Trouble struct {
	// Note is empty if nothing is.
	Note string
	// Silent is set if the host has not answered for a day, so that nothing goes out.
	Silent bool
}

// Trouble returns what a chat of any kind is to say about its host.
func (m *Monitor) Trouble(tx *profile.Tx, id string) Trouble {
	states, _ := troubled.Get(tx)
	if len(states) == 0 {
		return Trouble{}
	}
	chat, open := m.chats.Open(tx, id)
	switch s := states[chat.Host]; {
	case open && s.Silence.long():
		return Trouble{chat.silentNote(s.Silence.Since), true}
	case open && s.RetiringAt != 0:
		return Trouble{Note: chat.retiringNote()}
	}
	return Trouble{}
}

// Delay says why a chat's messages wait, if that is for a silent host.
func (m *Monitor) Delay(tx *profile.Tx, id string) string {
	if trouble := m.Trouble(tx, id); trouble.Silent {
		return trouble.Note
	}
	return ""
}

// Report is how one host stands.
type Report struct {
	ID protocol.RelayID
	// Chats counts the open ones there, and Owned those of them that are the user's.
	Chats, Owned      int
	Answers, Retiring bool
	// SilentSince is zero unless it has been silent for a day.
	SilentSince time.Time
}

// Examine tries every host, until ctx ends, and reports on those that have an open chat.
func (m *Monitor) Examine(ctx context.Context) ([]Report, error) {
	hosts, err := profile.Read(m.Store, m.hosts)
	if len(hosts) == 0 {
		return nil, err
	}
	m.Pool.Retry()
	var tries sync.WaitGroup // the pool keeps what comes of them
	tries.Go(func() { _, _ = m.HomeConn(ctx) })
	for _, h := range hosts {
		tries.Go(func() { _, _ = m.Pool.Conn(ctx, h.Target) })
	}
	tries.Wait()
	_ = m.Sync(ctx, time.Now()) // it looks even if time is up
	return profile.Read(m.Store, func(tx *profile.Tx) (reports []Report) {
		states, _ := troubled.Get(tx)
		for _, id := range slices.Sorted(maps.Keys(hosts)) {
			r := Report{ID: id, Answers: m.Pool.State(id).Conn != nil, Retiring: states[id].RetiringAt != 0}
			if silence := states[id].Silence; silence.long() {
				r.SilentSince = silence.Since
			}
			for _, name := range hosts[id].chats {
				chat, open := m.chats.Open(tx, name)
				if open {
					r.Chats++
				}
				if open && chat.Owner {
					r.Owned++
				}
			}
			if r.Chats > 0 {
				reports = append(reports, r)
			}
		}
		return reports
	})
}
