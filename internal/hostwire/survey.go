// Package hostwire holds the extensions that hosts of groups and of channels share: a survey asks
// in one call which of many chats have news, and a window sends many messages to one.
package hostwire

import "github.com/godwit-im/godwit/protocol"

const (
	// CapSurvey announces surveys.
	CapSurvey = "godwit.survey.v1"
	// MaxChats bounds one survey.
	MaxChats = 1000
)

// The methods take a [Question], and return an [Answer].
var (
	SurveyGroups   = protocol.Method{Name: "godwit.group.survey", Verb: "POST"}
	SurveyChannels = protocol.Method{Name: "godwit.channel.survey", Verb: "POST"}
)

// Position is how far a device has read a timeline.
type Position struct {
	ID string `json:"id"`
	// Sequence is that of the last event read. A chat without one always has news.
	Sequence *int64 `json:"sequence,omitzero"`
	// Digest is that of the event's payload, if it is known.
	Digest protocol.Digest `json:"digest,omitzero"`
	// Lasting is set if the event is one that never expires.
	Lasting bool `json:"lasting,omitzero"`
}

// Check implements [protocol.Checker].
func (p Position) Check() error {
	return protocol.Require(p.Sequence == nil || *p.Sequence >= 0, "sequence is negative")
}

// Same reports whether two positions name one event of one timeline.
func (p Position) Same(other Position) bool {
	return p.ID == other.ID && p.Sequence != nil && other.Sequence != nil && *p.Sequence == *other.Sequence && p.Digest == other.Digest
}

// Agrees reports whether the device has read what the host has at the position. payload is nil if that is nothing.
func (p Position) Agrees(n protocol.Network, payload protocol.Doc) bool {
	if payload == nil {
		return !p.Lasting
	}
	return p.Digest == protocol.Digest{} || p.Digest == n.Hash(payload)
}

// Question lists the chats that are asked about.
type Question struct {
	Chats []Position `json:"chats"`
	// Subscribe first replaces the connection's subscriptions with those of the chats that it may follow.
	Subscribe bool `json:"subscribe,omitzero"`
}

// Check implements [protocol.Checker].
func (q Question) Check() error {
	return protocol.Require(len(q.Chats) <= MaxChats, "a survey has at most 1000 chats")
}

// Answer holds IDs from the question.
type Answer struct {
	// News has the chats whose reading would bring anything, if only a refusal.
	News []string `json:"news"`
	// Requests has the groups in which applications or recoveries may wait that the caller manages.
	Requests []string `json:"requests,omitzero"`
	// Unsubscribed has the chats that could not be subscribed to.
	Unsubscribed []string `json:"unsubscribed,omitzero"`
}
