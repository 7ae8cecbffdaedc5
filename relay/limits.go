package relay

import (
	"math"

	"github.com/godwit-im/godwit/relay/internal/hooks"
	"github.com/godwit-im/godwit/relay/internal/limiter"
)

// Limits are the bounds that an operator can change. 0 means the default.
// Connections and rates are counted by each process for itself.
type Limits struct {
	// ConnectionsPerAddress bounds the connections from one IPv4 address or IPv6 /64.
	ConnectionsPerAddress int
	// AnonymousConnections bounds the WebSocket connections that have not signed
	// in, and SignInSeconds how long each may go without doing so.
	AnonymousConnections, SignInSeconds int
	// Requests a second: from one address without a session, from one account,
	// and from the unpinned relays of one subnet.
	AnonymousRate, AccountRate, StrangerRelayRate int
	// Subscriptions bounds the groups, and the channels, that one connection follows.
	Subscriptions int
	// Bytes stored for one account: from all others, from one contact, from all
	// senders without a grant, from one of those, and from itself.
	Mailbox, MailboxPerContact, MailboxStrangers, MailboxPerStranger, MailboxOwn int64
	// Outgoing bounds the bytes of an account's messages that wait for other relays.
	Outgoing int64
}

// apply puts the limits that are set over the defaults.
func (l Limits) apply(to *hooks.Limits) error {
	ok := override(&to.ConnectionsPerAddress, l.ConnectionsPerAddress) &&
		override(&to.AnonymousConnections, l.AnonymousConnections) &&
		override(&to.SignInSeconds, l.SignInSeconds) &&
		override(&to.Subscriptions, l.Subscriptions) &&
		overrideRate(&to.AnonymousRate, l.AnonymousRate) &&
		overrideRate(&to.AccountRate, l.AccountRate) &&
		overrideRate(&to.StrangerRate, l.StrangerRelayRate) &&
		override(&to.Quotas.Mailbox, l.Mailbox) &&
		override(&to.Quotas.Contact, l.MailboxPerContact) &&
		override(&to.Quotas.Strangers, l.MailboxStrangers) &&
		override(&to.Quotas.Stranger, l.MailboxPerStranger) &&
		override(&to.Quotas.Own, l.MailboxOwn) &&
		override(&to.Quotas.Outgoing, l.Outgoing)
	if !ok || l.SignInSeconds > 24*60*60 {
		return badOption("a limit cannot be negative, nor the time to sign in longer than a day")
	}
	return nil
}

func override[T int | int64](limit *T, value T) bool {
	if value > 0 {
		*limit = value
	}
	return value >= 0
}

// overrideRate keeps the burst as many seconds' worth as it was.
func overrideRate(rate *limiter.Rate, perSecond int) bool {
	if perSecond > 0 {
		burst := float64(rate.Burst) / rate.PerSecond * float64(perSecond)
		*rate = limiter.Rate{PerSecond: float64(perSecond), Burst: int(min(burst, math.MaxInt32))}
	}
	return perSecond >= 0
}
