package link

import "github.com/godwit-im/godwit/protocol"

// Device is a link with which a new device asks to join an account. It is good for one use, and
// gives no access by itself: the device that made it must approve.
type Device struct {
	// Relay is the account's home, where the two devices meet.
	Relay Relay
	// Key is the X25519 public key that the first device made for this link alone.
	Key protocol.Key32
	// Secret names the meeting, and keeps the relay from taking part in it.
	Secret    [16]byte
	ExpiresAt int64
}

// String returns the link.
func (d Device) String() string {
	var w writer
	w.relay(d.Relay)
	w.fixed(d.Key[:])
	w.fixed(d.Secret[:])
	w.number(d.ExpiresAt)
	w.others(d.Relay.Others)
	return format(KindDevice, w)
}

// ParseDevice finds a device link in text. If network is not empty, the link must be for it.
func ParseDevice(text string, network protocol.Network) (Device, error) {
	relay, r, err := open(text, KindDevice, network)
	if err != nil {
		return Device{}, err
	}
	d := Device{Relay: relay, Key: protocol.Key32(r.fixed(32)), Secret: [16]byte(r.fixed(16)), ExpiresAt: r.number()}
	err = r.others(&d.Relay)
	return d, err
}
