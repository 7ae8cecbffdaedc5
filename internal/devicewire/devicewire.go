// Package devicewire is the wire format of what a relay does for an account's devices: the
// rendezvous at which one is linked, presence, and push wake-ups.
package devicewire

import (
	"net/url"
	"time"

	"github.com/godwit-im/godwit/protocol"
)

// The capabilities that announce the extensions.
const (
	CapLink     = "godwit.link.v1"
	CapPresence = "godwit.presence.v1"
	CapCarry    = "godwit.keys.carry.v1"
	CapPush     = "godwit.push.v1"
)

// The methods. The device that joins has no session yet, so the three that it uses need none.
var (
	LinkOpen  = protocol.Method{Name: "godwit.link.open", Verb: "POST"}  // [Meeting] → nothing
	LinkPut   = protocol.Method{Name: "godwit.link.put", Verb: "POST"}   // [PutParams] → nothing
	LinkGet   = protocol.Method{Name: "godwit.link.get", Verb: "POST"}   // [GetParams] → [Turn]
	LinkClose = protocol.Method{Name: "godwit.link.close", Verb: "POST"} // [Meeting] → nothing

	DevicePresence = protocol.Method{Name: "godwit.device.presence", Verb: "GET"} // nothing → [Presences]
	KeysCarry      = protocol.Method{Name: "godwit.keys.carry", Verb: "POST"}     // [CarriedKeys] → [CarriedKeys]
	PushSet        = protocol.Method{Name: "godwit.push.set", Verb: "POST"}       // [PushParams] → nothing
)

const (
	// LinkLife is how long a rendezvous waits for each turn.
	LinkLife = 5 * time.Minute
	// Turns is how many messages a rendezvous takes. The even ones are the joining device's.
	Turns = 4
	// MaxTurnSize is room for a device state with all of its certificates.
	MaxTurnSize = 192 << 10
)

// Meeting names a rendezvous.
type Meeting struct {
	ID protocol.Key32 `json:"rendezvous_id"`
}

// GetParams asks for one turn.
type GetParams struct {
	Meeting
	Turn int `json:"turn"`
}

// Check implements [protocol.Checker].
func (p GetParams) Check() error {
	return protocol.Require(0 <= p.Turn && p.Turn < Turns, "there is no such turn")
}

// Turn is a message that the relay cannot read. It has no data until it has been taken.
type Turn struct {
	Data protocol.Bytes `json:"data,omitzero"`
}

// PutParams takes a turn.
type PutParams struct {
	GetParams
	Data protocol.Bytes `json:"data"`
}

// State is whether a device can be reached.
type State string

// The states of a device.
const (
	Online       State = "online"
	MaybeOffline State = "maybe_offline" // connected, and late in answering a ping
	Offline      State = "offline"
)

// Presence is what the home relay knows of one device.
type Presence struct {
	State State `json:"state"`
	// SeenAt is when it last answered. It is left out for one that is online.
	SeenAt int64 `json:"seen_at,omitzero"`
}

// Presences has those of the caller's devices that the relay has ever seen.
type Presences struct {
	Devices map[protocol.DeviceID]Presence `json:"devices"`
}

// CarriedKeys holds last-resort key packages of the caller's devices.
type CarriedKeys struct {
	Packages []protocol.KeyPackage `json:"packages,omitzero"`
	// Whole has those with a whole X-Wing key, which not every client takes.
	Whole []protocol.KeyPackage `json:"whole,omitzero"`
}

// Check implements [protocol.Checker].
func (c CarriedKeys) Check() error {
	return protocol.Require(max(len(c.Packages), len(c.Whole)) <= protocol.MaxDevices, "there is at most one package for each device")
}

// MaxPushAddress is the longest push address, as in UnifiedPush.
const MaxPushAddress = 1000

// PushParams sets the calling device's push address, or deletes it.
type PushParams struct {
	Address string `json:"address,omitzero"`
}

// Check implements [protocol.Checker].
func (p PushParams) Check() error {
	if p.Address == "" {
		return nil
	}
	u, err := url.Parse(p.Address)
	return protocol.First(
		protocol.Require(len(p.Address) <= MaxPushAddress, "a push address has at most 1,000 bytes"),
		protocol.Require(err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Hostname() != "",
			"a push address starts with https:// or http://, and names a host"),
	)
}
