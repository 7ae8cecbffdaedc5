package mesh

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/peer"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// Of the processes that serve a relay, one is elected to run the transport. The
// others pass it what needs other relays, as wake-ups of the store.
const (
	wakeAsk    = "ask "    // and a name and an ID
	wakeAnswer = "answer " // and that ID

	askTimeout = 30 * time.Second
	// askAgain covers an election, during which nobody listens.
	askAgain = time.Second
	maxAsks  = 1024
)

type term struct {
	ctx       context.Context
	transport peer.Transport
	// answering holds the IDs of the requests under way.
	answering sync.Map
	slots     chan struct{}
}

// Lead makes this process the one that deals with other relays, until ctx ends.
// It must be told of the pins afresh.
func (m *Mesh) Lead(ctx context.Context, t peer.Transport) {
	m.mu.Lock()
	clear(m.pinned)
	clear(m.connected)
	m.mu.Unlock()
	m.term.Store(&term{ctx: ctx, transport: t, slots: make(chan struct{}, maxAsks)})
}

// Leading reports whether this process runs the transport now.
func (m *Mesh) Leading() bool {
	t := m.term.Load()
	return t != nil && t.ctx.Err() == nil
}

// Transport is for the elected process's workers, and for functions given to [OnLeader].
func (m *Mesh) Transport() peer.Transport { return m.term.Load().transport }

type answer struct {
	Result jsontext.Value  `json:"result,omitzero"`
	Error  *protocol.Error `json:"error,omitzero"`
}

var errNoLeader = protocol.Errorf(protocol.TemporarilyUnavailable, "the relay cannot reach other relays just now")

// OnLeader returns a function that runs fn in the elected process. fn may run
// twice, and P and R must survive JSON.
func OnLeader[P, R any](m *Mesh, name string, fn func(context.Context, P) (R, error)) func(context.Context, P) (R, error) {
	m.leaderCalls[name] = func(ctx context.Context, data []byte) (jsontext.Value, error) {
		var params P
		if err := json.Unmarshal(data, &params); err != nil {
			return nil, err
		}
		result, err := fn(ctx, params)
		if err != nil {
			return nil, err
		}
		return json.Marshal(result)
	}
	return func(ctx context.Context, params P) (result R, _ error) {
		if m.Leading() || !m.cfg.Shared {
			return fn(ctx, params)
		}
		data, err := json.Marshal(params)
		if err == nil {
			data, err = m.ask(ctx, name, data)
		}
		if err == nil {
			err = json.Unmarshal(data, &result)
		}
		return result, err
	}
}

func (m *Mesh) broadcast(ctx context.Context, topic string, data []byte) error {
	return m.env.Store.Update(ctx, nil, func(tx relaystore.Tx) error {
		tx.Wake(relaystore.Wakeup{Topic: topic, Data: data})
		return nil
	})
}

func (m *Mesh) ask(ctx context.Context, name string, params []byte) ([]byte, error) {
	id, answered := protocol.Random(12).String(), make(chan []byte, 1)
	m.asked.Store(id, answered)
	defer m.asked.Delete(id)
	for giveUp := time.After(askTimeout); ; {
		if err := m.broadcast(ctx, wakeAsk+name+" "+id, params); err != nil {
			return nil, err
		}
		select {
		case data := <-answered:
			var a answer
			if err := json.Unmarshal(data, &a); err != nil || a.Error == nil {
				return a.Result, err
			}
			return nil, a.Error
		case <-time.After(askAgain):
		case <-giveUp:
			return nil, errNoLeader
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Woken acts on a wake-up from the store. It never blocks.
func (m *Mesh) Woken(w relaystore.Wakeup) {
	if id, ok := strings.CutPrefix(w.Topic, wakeAnswer); ok {
		if answered, ours := m.asked.LoadAndDelete(id); ours {
			answered.(chan []byte) <- w.Data
		}
	}
	rest, ok := strings.CutPrefix(w.Topic, wakeAsk)
	name, id, _ := strings.Cut(rest, " ")
	if !ok || !m.Leading() || m.leaderCalls[name] == nil {
		return
	}
	t := m.term.Load()
	select {
	case t.slots <- struct{}{}:
	default:
		return // it is asked again
	}
	go func() {
		defer func() { <-t.slots }()
		if _, busy := t.answering.LoadOrStore(id, nil); !busy {
			defer t.answering.Delete(id)
			m.runLeaderCall(t.ctx, name, id, w.Data)
		}
	}()
}

func (m *Mesh) runLeaderCall(term context.Context, name, id string, params []byte) {
	ctx, cancel := context.WithTimeout(term, askTimeout)
	defer cancel()
	result, err := m.leaderCalls[name](ctx, params)
	a := answer{Result: result}
	a.Error, _ = errors.AsType[*protocol.Error](err)
	if err != nil && a.Error == nil {
		a.Error = errNoLeader
	}
	if data, err := json.Marshal(a); err == nil {
		_ = m.broadcast(term, wakeAnswer+id, data) // it is asked again
	}
}
