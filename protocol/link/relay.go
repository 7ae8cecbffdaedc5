package link

import "github.com/godwit-im/godwit/protocol"

// Relay is a link to a relay, and the start of every other link.
type Relay struct {
	Network protocol.Network
	protocol.RelayHint
	// Token lets its holder open an account there. It is empty if the link gives no such right,
	// or if none is needed.
	Token []byte
}

// String returns the link.
func (r Relay) String() string {
	var w writer
	w.relay(r)
	w.others(r.Others)
	return format(KindRelay, w)
}

// ParseRelay finds a relay link in text. If network is not empty, the link must be for it.
func ParseRelay(text string, network protocol.Network) (Relay, error) {
	relay, r, err := open(text, KindRelay, network)
	if err != nil {
		return Relay{}, err
	}
	err = r.others(&relay)
	return relay, err
}

// RelayOf returns the relay in a link of any kind, or the zero hint if the text has none.
func RelayOf(text string) protocol.RelayHint {
	relay, _ := ParseRelay(text, "")
	invite, _ := ParseInvite(text, "")
	group, _ := ParseGroup(text, "")
	channel, _ := ParseChannel(text, "")
	device, _ := ParseDevice(text, "")
	for _, found := range []Relay{relay, invite.Relay, group.Relay, channel.Relay, device.Relay} {
		if found.Endpoint != "" {
			return found.RelayHint
		}
	}
	return protocol.RelayHint{}
}
