// Package wakewire is the wire format of godwit.wake.v1, by which a group's host has a member's home
// relay wake the member's devices.
//
// The member gives the host a [Token], and the home only digests of it. So the home cannot tell the
// group or its members, and the host learns nothing of devices, push addresses or blocks.
package wakewire

import (
	"crypto/hmac"
	"crypto/sha256"
	"strings"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

// Capability announces both the home's side and the host's.
const Capability = "godwit.wake.v1"

// The methods of clients.
var (
	Permit = protocol.Method{Name: "godwit.wake.permit", Verb: "POST"} // at home: [Permits] → nothing
	Ask    = protocol.Method{Name: "godwit.wake.ask", Verb: "POST"}    // at a host: [Requests] → nothing
)

// Wake is the method that a host calls at a home: [Call] → [Answer].
const Wake = "godwit.wake"

const (
	// MaxBatch is the most permits or requests in one call.
	MaxBatch = 50
	// MaxBlocked is the most blocked senders in one permit.
	MaxBlocked = 200
	// MaxSenders is the most senders that a call names.
	MaxSenders = 16
)

// Token is a secret of one member and the host, for one membership of one group.
type Token protocol.Key32

func mac(key []byte, parts ...string) [sha256.Size]byte {
	h := hmac.New(sha256.New, key)
	h.Write([]byte(Capability + "\x00" + strings.Join(parts, "\x00")))
	return [sha256.Size]byte(h.Sum(nil))
}

// NewToken derives a token from an account's key. membership tells a later one from an earlier one.
func NewToken(key protocol.Key32, id group.ID, membership string) Token {
	return mac(key[:], "token", string(id), membership)
}

// Ticket is what the host shows to the home.
func (t Token) Ticket() protocol.Key32 { return mac(t[:], "ticket") }

// Sender is the pseudonym under which the home hears of a member.
func (t Token) Sender(account protocol.AccountID) protocol.Key32 {
	return mac(t[:], "sender", string(account))
}

// Tag names a permit. It holds the host's ID, so a ticket is of no use to another relay.
func Tag(ticket protocol.Key32, host protocol.RelayID) protocol.Key32 {
	return mac(ticket[:], "tag", string(host))
}

// Permission says whether one group may wake the account.
type Permission struct {
	Tag protocol.Key32 `json:"tag"`
	// Revision decides between devices: the greater wins. At an equal one, only the device that said Off can undo it.
	Revision int64 `json:"revision"`
	Off      bool  `json:"off,omitzero"`
	// Blocked are the senders who wake nobody.
	Blocked []protocol.Key32 `json:"blocked,omitempty"`
}

// Permits adds to, or changes, what the home holds for the caller.
type Permits struct {
	Permits []Permission `json:"permits"`
}

// Check implements [protocol.Checker].
func (p Permits) Check() error {
	err := protocol.Require(len(p.Permits) <= MaxBatch, "there are too many permits")
	for _, permit := range p.Permits {
		err = protocol.First(err,
			protocol.Require(permit.Revision >= 0, "a revision is not negative"),
			protocol.Require(len(permit.Blocked) <= MaxBlocked, "a permit has too many blocked senders"))
	}
	return err
}

// Request asks a host for wake-ups from one group.
type Request struct {
	Group group.ID       `json:"group_id"`
	Token protocol.Key32 `json:"token"`
}

// Requests adds to, or changes, what the host holds for the caller.
type Requests struct {
	Groups []Request `json:"groups"`
}

// Check implements [protocol.Checker].
func (p Requests) Check() error {
	return protocol.Require(len(p.Groups) <= MaxBatch, "there are too many groups")
}

// Call tells a home that a group has something for an account to read.
type Call struct {
	Account protocol.AccountID `json:"account"`
	Ticket  protocol.Key32     `json:"ticket"`
	// Senders is empty if there were more than [MaxSenders].
	Senders []protocol.Key32 `json:"senders,omitempty"`
}

// Check implements [protocol.Checker].
func (c Call) Check() error {
	return protocol.Require(len(c.Senders) <= MaxSenders, "there are too many senders")
}

// Answer does not say whether a device was woken.
type Answer struct {
	// Wanted is false if the host is to forget the request.
	Wanted bool `json:"wanted"`
}
