// Package ratchet makes what goes from account to account forward secret. Inside the ordinary
// envelope, the content is encrypted once more under a key of its own, and that key goes to each
// device through an Olm session. A device that cannot read a message asks for it again.
package ratchet

import (
	"cmp"
	"slices"

	"github.com/godwit-im/godwit/client/internal/pqchain"
	"github.com/godwit-im/godwit/protocol"
)

// The $type values.
const (
	// TypeMessage is a [message]. The next two travel inside one.
	TypeMessage = "godwit.ratchet.message"
	typeAck     = "godwit.ratchet.ack"
	typeResent  = "godwit.ratchet.resent"
	// typeOffer is an [offer], which travels in the standard form.
	typeOffer = "godwit.ratchet.offer"
)

// inTheClear lists what is never wrapped. These objects give or keep up the right to write, which
// a reader needs before it can ask for anything again.
var inTheClear = []string{
	protocol.TypeConsent, protocol.TypeGrant, protocol.TypeDeviceStateChanged, protocol.TypeContactCard, typeOffer,
}

type message struct {
	Payload protocol.Payload `json:"payload"`
	Boxes   []box            `json:"boxes"`
}

// postQuantum reports whether every box is. They all have the same key, so the weakest counts.
func (m message) postQuantum() bool {
	return !slices.ContainsFunc(m.Boxes, func(b box) bool { return b.PostQuantum == nil })
}

// box is one device's part of a message.
type box struct {
	Device  protocol.DeviceID `json:"device_id"`
	Session string            `json:"session"`
	PreKey  bool              `json:"pre_key,omitzero"`
	Olm     string            `json:"olm"`
	// PostQuantum is there if the session has a chain, which then masks the key inside Olm.
	PostQuantum *pqchain.Header `json:"pq,omitzero"`
	// Number rises with each message to this device, and Previous is the one before.
	Number   int64 `json:"number"`
	Previous int64 `json:"previous"`
	// Received is the highest number heard from this device. All up to it were read, but for Missing.
	Received int64 `json:"received"`
	Missing  spans `json:"missing,omitzero"`
	// Answered echoes what the device had asked for, all of which that can be has been queued again.
	Answered spans `json:"answered,omitzero"`
	// Forked says that a message from the device did not follow the last one heard from it.
	Forked bool `json:"forked,omitzero"`
}

// Check implements [protocol.Checker].
func (b box) Check() error {
	return protocol.Require(0 <= b.Previous && b.Previous < b.Number && len(b.Missing) <= maxSpans && len(b.Answered) <= maxSpans &&
		len(b.Session) <= 64 && len(b.Olm) <= 1024, "a box's numbers or sizes are out of range")
}

// resent is an earlier message again.
type resent struct {
	Header  protocol.Header `json:"header"`
	Content protocol.Doc    `json:"content"`
	// PostQuantum says that all of its boxes were, the first time.
	PostQuantum bool `json:"post_quantum,omitzero"`
}

// offer hands over a key package where relays do not.
type offer struct {
	// Packages holds one for each device that the offer is meant for, as each is used once.
	Packages map[protocol.DeviceID]protocol.KeyPackage `json:"packages"`
	// Reply asks those devices for one of theirs.
	Reply bool `json:"reply,omitzero"`
}

// span is the numbers above After, up to and including Through.
type span struct {
	After   int64 `json:"after"`
	Through int64 `json:"through"`
}

// spans is a set of numbers, as ascending spans that do not touch.
type spans []span

const maxSpans = 32

func (s spans) has(n int64) bool {
	return slices.ContainsFunc(s, func(p span) bool { return p.After < n && n <= p.Through })
}

func (s spans) with(add span) spans {
	if add.After >= add.Through {
		return s
	}
	var out spans
	for _, p := range s {
		if p.Through < add.After || p.After > add.Through {
			out = append(out, p)
		} else {
			add = span{min(p.After, add.After), max(p.Through, add.Through)}
		}
	}
	at, _ := slices.BinarySearchFunc(out, add, func(a, b span) int { return cmp.Compare(a.After, b.After) })
	return slices.Insert(out, at, add).bounded()
}

func (s spans) without(cut span) spans {
	if cut.After >= cut.Through {
		return s
	}
	var out spans
	for _, p := range s {
		for _, part := range []span{{p.After, min(p.Through, cut.After)}, {max(p.After, cut.Through), p.Through}} {
			if part.After < part.Through {
				out = append(out, part)
			}
		}
	}
	return out.bounded()
}

// bounded joins the oldest spans of too many. Asking for too much does no harm.
func (s spans) bounded() spans {
	for len(s) > maxSpans {
		s[1].After = s[0].After
		s = s[1:]
	}
	return s
}
