// Package channelhost is the relay's side of channel.host.v1: public channels, each one log of
// signed events.
//
// Every write locks its channel, so permissions, the descriptor and the state of a post are judged
// in the transaction that appends the event.
package channelhost

import (
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/limiter"
	"github.com/godwit-im/godwit/relay/internal/module"
)

// limits bounds what a host takes on. Nothing is evicted to stay within them: writes are refused.
type limits struct {
	channels      int   // of one owner, with those closed within the retention time
	channelBytes  int64 // of one channel's retained events
	edits         int   // of one post
	postBytes     int   // of a post's state, which edits can grow with unknown fields
	reporters     int   // of one post
	subscriptions int   // of one connection
	reports       limiter.Rate
}

var defaultLimits = limits{
	channels:      100,
	channelBytes:  256 << 20,
	edits:         1000,
	postBytes:     2 * channel.MaxContentSize,
	reporters:     100,
	subscriptions: 1000,
	reports:       limiter.Rate{PerSecond: 0.1, Burst: 30},
}

type host struct {
	*module.Host
	limits     limits
	reportRate *limiter.Limiter
}

// Register implements [module.Register].
func Register(m *module.Host) { register(m, defaultLimits) }

func register(m *module.Host, l limits) {
	h := &host{m, l, limiter.New(l.reports)}
	api.Handle(m.API, channel.MethodCreate, api.DeviceSession, h.create)
	api.Handle(m.API, channel.MethodResolve, api.DeviceSession, h.resolve)
	api.Handle(m.API, channel.MethodUpdate, api.DeviceSession, h.update)
	api.Handle(m.API, channel.MethodClose, api.DeviceSession, h.close)
	api.Handle(m.API, channel.MethodPost, api.DeviceSession, h.post)
	api.Handle(m.API, channel.MethodEdit, api.DeviceSession, h.edit)
	api.Handle(m.API, channel.MethodDelete, api.DeviceSession, h.delete)
	api.Handle(m.API, channel.MethodReport, api.DeviceSession, h.report)
	api.Handle(m.API, channel.MethodRead, api.DeviceSession, h.read)
	api.Handle(m.API, channel.MethodSubscribe, api.DeviceSession, h.subscribe)

	m.Capabilities = append(m.Capabilities, protocol.CapChannelHost)
	m.Limits.ChannelTimelineRetention = max(int64(m.Retention/time.Second), 1)
	m.Limits.MaxChannelSubscriptions = new(int64(l.subscriptions))
	m.Sweeps = append(m.Sweeps, h.sweep)
}

// deadline is how long an event accepted now is promised to stay.
func (h *host) deadline(now time.Time) time.Time {
	return now.Add(time.Duration(h.Limits.ChannelTimelineRetention) * time.Second)
}

func (h *host) checkClock(signedAt int64) error {
	tolerance := int64(protocol.ClockTolerance / time.Second)
	if now := h.Now().Unix(); signedAt < now-tolerance || signedAt > now+tolerance {
		return protocol.Errorf(protocol.ClockSkew, "the descriptor's time is more than %v from this relay's", protocol.ClockTolerance)
	}
	return nil
}
