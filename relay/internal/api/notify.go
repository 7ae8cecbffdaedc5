package api

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gorilla/websocket"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// Notice is a notification for the connections that follow a topic.
type Notice struct {
	Topic  Topic        `json:"-"`
	Method string       `json:"method"`
	Params protocol.Doc `json:"params"`
	// Only names the accounts that get it. If it is nil, all do.
	Only []protocol.AccountID `json:"only,omitzero"`
	// Key keeps notices apart. One that is still waiting to be written is
	// replaced by the next with the same topic, method and key.
	Key string `json:"key,omitzero"`
}

// The wake-ups of this package. Each is followed by a topic's kind and ID.
const (
	wakeNotice      = "notice"
	wakeUnsubscribe = "unsubscribe"
	wakeRevoke      = "revoke"
)

func wake[T any](tx relaystore.Tx, what string, topic Topic, data T) {
	encoded, _ := json.Marshal(data) // IDs and canonical JSON always encode
	tx.Wake(relaystore.Wakeup{Topic: what + " " + topic.Kind + " " + topic.ID, Data: encoded})
}

// Notify sends n once tx has committed. Notices, unsubscriptions and
// revocations take effect in the order in which they were made.
func Notify(tx relaystore.Tx, n Notice) { wake(tx, wakeNotice, n.Topic, n) }

// Unsubscribe ends the accounts' subscriptions to a topic once tx has committed.
func Unsubscribe(tx relaystore.Tx, topic Topic, accounts ...protocol.AccountID) {
	wake(tx, wakeUnsubscribe, topic, accounts)
}

// Revoke ends the sessions of one of an account's devices once tx has committed.
func Revoke(tx relaystore.Tx, account protocol.AccountID, device protocol.DeviceID) error {
	wake(tx, wakeRevoke, AccountTopic(account), []protocol.DeviceID{device})
	return unshareDevices(tx, account, []protocol.DeviceID{device})
}

// RevokeAll ends every session of an account once tx has committed.
func RevokeAll(tx relaystore.Tx, account protocol.AccountID) error {
	wake(tx, wakeRevoke, AccountTopic(account), []protocol.DeviceID{})
	return unshareDevices(tx, account, nil)
}

func (s *Server) dispatch(w relaystore.Wakeup) error {
	var topic Topic
	what, rest, _ := strings.Cut(w.Topic, " ")
	topic.Kind, topic.ID, _ = strings.Cut(rest, " ")
	switch what {
	case wakeNotice:
		return s.notify(topic, w.Data)
	case wakeUnsubscribe:
		var accounts []protocol.AccountID
		err := json.Unmarshal(w.Data, &accounts)
		s.hub.expel(topic, accounts)
		return err
	case wakeRevoke:
		var devices []protocol.DeviceID
		err := json.Unmarshal(w.Data, &devices)
		for _, sess := range s.accountSessions(protocol.AccountID(topic.ID)) {
			if len(devices) == 0 || slices.Contains(devices, sess.Device) {
				sess.revoked.Store(true)
			}
		}
		for _, c := range s.hub.members(topic) {
			if c.session.Load().revoked.Load() {
				time.AfterFunc(revokedGrace, func() { c.dismiss(websocket.ClosePolicyViolation, "the session was revoked") })
			}
		}
		return err
	}
	return nil
}

func (s *Server) notify(topic Topic, data []byte) error {
	conns := s.hub.members(topic)
	if len(conns) == 0 {
		return nil
	}
	var n Notice
	if err := json.Unmarshal(data, &n); err != nil {
		return err
	}
	shared := &notification{Request: protocol.Request{Method: n.Method, Params: n.Params}}
	shared.frame = shared.Frame()
	now := s.cfg.Now()
	for _, c := range conns {
		if sess := c.session.Load(); sess.valid(now) && (n.Only == nil || slices.Contains(n.Only, sess.Account)) {
			c.push(noticeKey{topic, n.Method, n.Key}, shared)
		}
	}
	return nil
}

// notification is a notice on its way to any number of connections.
type notification struct {
	protocol.Request
	frame []byte
}

// Details has fn add to the parameters of a notification, for each connection that has asked for that,
// just before it is written. It is called before the server serves.
func (s *Server) Details(method string, fn func(context.Context, Session, protocol.Doc) protocol.Doc) {
	s.details[method] = fn
}

// SendDetails turns [Server.Details] on for the caller's WebSocket connection, if it has one.
func (c *Call) SendDetails() {
	if c.conn != nil {
		c.conn.wantsDetails.Store(true)
	}
}

func (c *conn) frameOf(n *notification) []byte {
	s, sess := c.server, c.session.Load()
	add := s.details[n.Method]
	if add == nil || !c.wantsDetails.Load() || !sess.valid(s.cfg.Now()) {
		return n.frame
	}
	return protocol.Request{Method: n.Method, Params: add(s.stopping, sess.Session, n.Params)}.Frame()
}
