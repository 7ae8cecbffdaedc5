package api

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/protocol"
)

// CapPresence announces [DevicePresence].
const CapPresence = "godwit.presence.v1"

// DevicePresence tells a device which devices of its own account are connected.
var DevicePresence = protocol.Method{Name: "godwit.device.presence", Verb: "GET"}

// Presence is the result of [DevicePresence]. A device without a WebSocket
// connection is left out.
type Presence struct {
	Devices map[protocol.DeviceID]string `json:"devices"`
}

const (
	online       = "online"
	maybeOffline = "maybe_offline" // each of its connections is late with a pong
)

// Presence serves [DevicePresence].
func (s *Server) Presence(_ context.Context, call *Call, _ protocol.None) (Presence, error) {
	devices := map[protocol.DeviceID]string{}
	for _, c := range s.hub.members(AccountTopic(call.Account)) {
		sess, pinged := c.session.Load(), c.pinged.Load()
		switch {
		case !sess.valid(s.cfg.Now()):
		case pinged == nil || time.Since(*pinged) < s.cfg.PingLate:
			devices[sess.Device] = online
		case devices[sess.Device] != online:
			devices[sess.Device] = maybeOffline
		}
	}
	return Presence{devices}, nil
}
