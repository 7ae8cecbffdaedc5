package api

import (
	"cmp"
	"slices"
	"sync"

	"github.com/godwit-im/godwit/protocol"
)

// Topic is something that connections follow, such as {"group", its ID}. A
// kind has no space in it.
type Topic struct{ Kind, ID string }

// AccountTopic is followed by all of an account's device connections.
func AccountTopic(account protocol.AccountID) Topic { return Topic{"account", string(account)} }

// Residents is followed by the device connections of all home accounts.
var Residents = Topic{Kind: "residents"}

// Everyone is followed by all device connections, visitors' too.
var Everyone = Topic{Kind: "everyone"}

// Subscribe replaces the set of topics of one kind that the caller's WebSocket
// connection follows. It refuses, as bad_request, a repeated ID, and a set
// larger than limit that adds a topic. Then it runs check, which decides on
// access; if that fails, the old set stays. An [Unsubscribe] that commits while
// check runs is not missed.
func Subscribe[ID ~string](call *Call, kind string, ids []ID, limit int, check func() error) error {
	c, h := call.conn, &call.server.hub
	if c == nil {
		return errNoMethod
	}
	wanted := make(map[Topic]bool, len(ids))
	for _, id := range ids {
		wanted[Topic{kind, string(id)}] = true
	}
	if len(wanted) != len(ids) {
		return protocol.Errorf(protocol.BadRequest, "an ID is listed twice")
	}
	limit = call.server.SubscriptionLimit(limit)
	c.subscribing.Lock()
	defer c.subscribing.Unlock()
	if !h.propose(c, wanted, limit) {
		return protocol.Errorf(protocol.BadRequest, "a connection follows at most %d of these", limit)
	}
	err := check()
	h.settle(c, kind, wanted, err == nil)
	return err
}

// SubscriptionLimit returns the operator's limit on one connection's subscriptions, or else a module's own.
func (s *Server) SubscriptionLimit(own int) int { return cmp.Or(s.cfg.Subscriptions, own) }

// hub knows who follows what. Its lock also guards each connection's topics.
type hub struct {
	mu sync.RWMutex
	// topics holds false for a subscription that is only proposed.
	topics map[Topic]map[*conn]bool
}

func (h *hub) set(c *conn, topic Topic, active bool) {
	if h.topics[topic] == nil {
		h.topics[topic] = map[*conn]bool{}
	}
	h.topics[topic][c], c.topics[topic] = active, struct{}{}
}

func (h *hub) remove(c *conn, topic Topic) {
	delete(c.topics, topic)
	delete(h.topics[topic], c)
	if len(h.topics[topic]) == 0 {
		delete(h.topics, topic)
	}
}

func (h *hub) join(c *conn, topic Topic) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.set(c, topic, true)
}

func (h *hub) propose(c *conn, wanted map[Topic]bool, limit int) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for topic := range wanted {
		if _, has := c.topics[topic]; has {
			continue
		}
		if len(wanted) > limit {
			return false
		}
		h.set(c, topic, false)
	}
	return true
}

func (h *hub) settle(c *conn, kind string, wanted map[Topic]bool, granted bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for topic := range c.topics {
		switch {
		case topic.Kind != kind:
		case granted && wanted[topic]:
			h.topics[topic][c] = true
		case granted || !h.topics[topic][c]:
			h.remove(c, topic)
		}
	}
}

func (h *hub) expel(topic Topic, accounts []protocol.AccountID) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for c := range h.topics[topic] {
		if slices.Contains(accounts, c.session.Load().Account) {
			h.remove(c, topic)
		}
	}
}

func (h *hub) leave(c *conn) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for topic := range c.topics {
		h.remove(c, topic)
	}
}

func (h *hub) members(topic Topic) []*conn {
	h.mu.RLock()
	defer h.mu.RUnlock()
	conns := make([]*conn, 0, len(h.topics[topic]))
	for c, active := range h.topics[topic] {
		if active {
			conns = append(conns, c)
		}
	}
	return conns
}
