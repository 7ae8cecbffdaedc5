package group

import "github.com/godwit-im/godwit/protocol"

// CapReplay announces [MethodReplay], and the head in each [Page].
const CapReplay = "godwit.group.replay.v1"

// MethodReplay gives a host that has gone back in time the operations that it has lost.
var MethodReplay = method("godwit.group.replay", "POST") // [ReplayParams] → [Replayed]

// MaxReplayed is the most operations in one replay.
const MaxReplayed = 100

// Leapt reports whether an epoch is one of a host that has gone back in time. Such a host goes on
// from the time in microseconds, which no group's own count comes near.
func Leapt(epoch int64) bool { return epoch > 1<<40 }

// ReplayParams is the end of a member's chain.
type ReplayParams struct {
	Group ID `json:"group_id"`
	// Operations are in the chain's order, and may start before what the host has lost.
	Operations []SignedOperation `json:"operations"`
	// Boxes has the last secret for each member of the last state.
	Boxes Boxes `json:"client_secret_boxes"`
	// Beyond, if set, is a sequence that the caller has read and the host is to leap past.
	Beyond *int64 `json:"beyond,omitzero"`
}

// SignedOperation is an operation with the certificate of the device that signed it.
type SignedOperation struct {
	Operation Operation            `json:"operation"`
	Signer    protocol.Certificate `json:"signer"`
}

// Check implements [protocol.Checker].
func (p ReplayParams) Check() error {
	return protocol.First(p.Boxes.check(), protocol.Require(len(p.Operations) > 0 && len(p.Operations) <= MaxReplayed, "there must be 1 to 100 operations"))
}

// Replayed is the result of [MethodReplay].
type Replayed struct {
	// Leap is the sequence after which the host last went on, or 0.
	Leap int64 `json:"leap"`
}
