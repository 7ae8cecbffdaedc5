package hostwire

import (
	"slices"

	"github.com/godwit-im/godwit/protocol"
)

const (
	// CapWindow announces windows.
	CapWindow = "godwit.host.window.v1"
	// MaxWindow bounds one window.
	MaxWindow = 100
)

// The methods take a [Window], and return [Taken].
var (
	SendToGroup   = protocol.Method{Name: "godwit.group.send", Verb: "POST"}
	PostToChannel = protocol.Method{Name: "godwit.channel.post", Verb: "POST"}
)

// Window holds messages for one group, or posts for one channel. The host takes them in order, in one
// commit, up to the first that it refuses. If that is the very first, its refusal is the call's.
type Window struct {
	Messages []protocol.Doc `json:"messages"`
}

// Check implements [protocol.Checker].
func (w Window) Check() error {
	return protocol.Require(len(w.Messages) > 0 && len(w.Messages) <= MaxWindow, "a window has 1 to 100 messages")
}

// Taken has the sequences of a window's first messages.
type Taken struct {
	Sequences []int64 `json:"sequences"`
}

// Check implements [protocol.Checker].
func (t Taken) Check() error {
	return protocol.Require(len(t.Sequences) > 0 && slices.Min(t.Sequences) > 0, "there must be sequences, all positive")
}
