// Package channelhost is the relay's side of channel.host.v1: public channels, each one log of
// signed events.
//
// Every write locks its channel, so permissions, the descriptor and the state of a post are judged
// in the transaction that appends the event.
package channelhost

import (
	"time"

	"github.com/godwit-im/godwit/internal/hostwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/hosting"
	"github.com/godwit-im/godwit/relay/internal/limiter"
	"github.com/godwit-im/godwit/storage/relaystore"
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

// Capabilities are those that the module adds to the descriptor.
var Capabilities = []string{protocol.CapChannelHost}

// Accounts is what the module needs of the accounts' directory.
type Accounts interface {
	MayCreate(relaystore.Reader, protocol.AccountID) error
}

// Service is the module.
type Service struct {
	core.Env
	accounts   Accounts
	limits     limits
	reportRate *limiter.Limiter
}

// New registers the module's methods.
func New(env core.Env, accounts Accounts) *Service { return newService(env, accounts, defaultLimits) }

func newService(env core.Env, accounts Accounts, l limits) *Service {
	h := &Service{env, accounts, l, limiter.New(l.reports)}
	api.Handle(env.API, channel.MethodCreate, api.DeviceSession, h.create)
	api.Handle(env.API, channel.MethodResolve, api.DeviceSession, h.resolve)
	api.Handle(env.API, channel.MethodUpdate, api.DeviceSession, h.update)
	api.Handle(env.API, channel.MethodClose, api.DeviceSession, h.close)
	api.Handle(env.API, channel.MethodPost, api.DeviceSession, h.post)
	hosting.ServeWindows(env, hostwire.PostToChannel, h.postAll)
	api.Handle(env.API, channel.MethodEdit, api.DeviceSession, h.edit)
	api.Handle(env.API, channel.MethodDelete, api.DeviceSession, h.delete)
	api.Handle(env.API, channel.MethodReport, api.DeviceSession, h.report)
	api.Handle(env.API, channel.MethodRead, api.DeviceSession, h.read)
	api.Handle(env.API, channel.MethodSubscribe, api.DeviceSession, h.subscribe)
	h.serveSurveys()
	return h
}

// Announce returns l with the limits on channels, for relay.info.
func (h *Service) Announce(l protocol.Limits) protocol.Limits {
	l.ChannelTimelineRetention = h.RetentionSeconds()
	l.MaxChannelSubscriptions = new(int64(h.API.SubscriptionLimit(h.limits.subscriptions)))
	return l
}

// deadline is how long an event accepted now is promised to stay.
func (h *Service) deadline(now time.Time) time.Time {
	return now.Add(time.Duration(h.RetentionSeconds()) * time.Second)
}

func (h *Service) checkClock(signedAt int64) error {
	tolerance := int64(protocol.ClockTolerance / time.Second)
	if now := h.Now().Unix(); signedAt < now-tolerance || signedAt > now+tolerance {
		return protocol.Errorf(protocol.ClockSkew, "the descriptor's time is more than %v from this relay's", protocol.ClockTolerance)
	}
	return nil
}
