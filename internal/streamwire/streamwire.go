// Package streamwire names the parts of the extension by which a timeline's new entry comes with its
// notification, which saves its reader a round trip.
package streamwire

const (
	// Capability is what a relay announces.
	Capability = "godwit.stream.v1"
	// Ask is the parameter of message.timeline.sync that, if true, turns it on for a WebSocket connection.
	Ask = "godwit_stream"
	// Page is the field of message.timeline.changed that then has the entry: the result of a
	// message.timeline.sync from just before the head. It is left out where that is large or has more.
	Page = "godwit_page"
)
