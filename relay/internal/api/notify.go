package api

import (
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
	frame := protocol.Request{Method: n.Method, Params: n.Params}.Frame()
	now := s.cfg.Now()
	for _, c := range conns {
		if sess := c.session.Load(); sess.valid(now) && (n.Only == nil || slices.Contains(n.Only, sess.Account)) {
			c.push(noticeKey{topic, n.Method, n.Key}, frame)
		}
	}
	return nil
}
