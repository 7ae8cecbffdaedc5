package link

import (
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
)

// Channel is a link to a public channel. It never expires and gives no right but to read.
type Channel struct {
	// Relay is the channel's host.
	Relay Relay
	ID    channel.ID
	// Name is what the channel was called. It is not signed, and may be cut short.
	Name string
}

// String returns the link.
func (c Channel) String() string {
	var w writer
	w.relay(c.Relay)
	w.id(string(c.ID))
	w.name(c.Name)
	w.others(c.Relay.Others)
	return format(KindChannel, w)
}

// ParseChannel finds a channel link in text. If network is not empty, the link must be for it.
func ParseChannel(text string, network protocol.Network) (Channel, error) {
	relay, r, err := open(text, KindChannel, network)
	if err != nil {
		return Channel{}, err
	}
	c := Channel{Relay: relay, ID: channel.ID(r.id("chan_")), Name: r.name()}
	err = r.others(&c.Relay)
	return c, err
}
