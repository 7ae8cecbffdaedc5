package api

import "github.com/godwit-im/godwit/protocol"

// Liveness is what a [Presence] says.
type Liveness int

const (
	// Heard comes at a sign-in, at the first sign of life after each ping, and at each HTTPS request.
	Heard Liveness = iota
	// Late says that a ping has gone unanswered for [Config.PingLate].
	Late
	// Gone says that the connection has ended.
	Gone
)

// Presence is news of a home account's device that is served by this process.
type Presence struct {
	Account protocol.AccountID
	Device  protocol.DeviceID
	// Connection is random for each WebSocket connection, and empty over HTTPS.
	Connection string
	State      Liveness
}

// OnPresence adds a listener before the server serves. It must never block.
func (s *Server) OnPresence(fn func(Presence)) { s.onPresence = append(s.onPresence, fn) }

func (s *Server) report(sess *session, connection string, state Liveness) {
	if sess == nil || sess.Mode != protocol.DeviceMode || !sess.Resident || state != Gone && !sess.valid(s.cfg.Now()) {
		return
	}
	for _, fn := range s.onPresence {
		fn(Presence{sess.Account, sess.Device, connection, state})
	}
}

func (c *conn) report(state Liveness) { c.server.report(c.session.Load(), c.id, state) }
