package channel

import "github.com/godwit-im/godwit/protocol"

// The methods of a channel host. All need a device session.
var (
	MethodCreate    = protocol.Method{Name: "channel.create", Verb: "POST"}        // a [Descriptor]
	MethodResolve   = protocol.Method{Name: "channel.resolve", Verb: "GET"}        // [ResolveParams] → [Resolved]
	MethodUpdate    = protocol.Method{Name: "channel.update", Verb: "PUT"}         // a [Descriptor]
	MethodClose     = protocol.Method{Name: "channel.close", Verb: "DELETE"}       // [CloseParams]
	MethodPost      = protocol.Method{Name: "channel.post", Verb: "PUT"}           // a [Post] → [Posted]
	MethodEdit      = protocol.Method{Name: "channel.post.edit", Verb: "PATCH"}    // an [Edit]
	MethodDelete    = protocol.Method{Name: "channel.post.delete", Verb: "DELETE"} // a [Delete]
	MethodReport    = protocol.Method{Name: "channel.post.report", Verb: "PUT"}    // [ReportParams]
	MethodRead      = protocol.Method{Name: "channel.read", Verb: "GET"}           // [ReadParams] → [Page]
	MethodSubscribe = protocol.Method{Name: "channel.subscribe"}                   // [SubscribeParams]
)

// NotifyChanged is the notification that carries a [Changed].
const NotifyChanged = "channel.timeline.changed"

// ReasonQuota marks a rate_limited that waiting a little will not cure: something is full.
const ReasonQuota protocol.Reason = "quota"

// ResolveParams asks for a channel's descriptor.
type ResolveParams struct {
	ChannelID ID     `json:"channel_id"`
	Revision  *int64 `json:"revision,omitzero"` // nil: the current one
}

// Check implements [protocol.Checker].
func (p ResolveParams) Check() error {
	return protocol.Require(p.Revision == nil || *p.Revision >= 0, "revision is negative")
}

// Resolved is a descriptor with the certificate of the device that signed it.
type Resolved struct {
	Descriptor Descriptor           `json:"descriptor"`
	Signer     protocol.Certificate `json:"signer_certificate"`
}

// Verify checks that r is what host was asked for, with valid signatures.
func (r Resolved) Verify(n protocol.Network, host protocol.RelayID, asked ResolveParams) error {
	return protocol.First(
		protocol.Require(r.Descriptor.ChannelID == asked.ChannelID, "the descriptor is another channel's"),
		protocol.Require(asked.Revision == nil || *asked.Revision == r.Descriptor.Revision, "the descriptor has another revision"),
		r.Signer.Verify(n),
		r.Descriptor.Verify(n, host, r.Signer),
	)
}

// CloseParams ends a channel. Its signature is that of the descriptor which [Descriptor.Final] builds.
type CloseParams struct {
	ChannelID ID                 `json:"channel_id"`
	Revision  int64              `json:"revision"`
	UpdatedAt int64              `json:"updated_at"`
	Signature protocol.Signature `json:"device_signature"`
}

// Check implements [protocol.Checker].
func (p CloseParams) Check() error { return protocol.Require(p.Revision >= 0, "revision is negative") }

// Posted says where in the timeline a post is.
type Posted struct {
	Sequence int64 `json:"sequence"`
}

// Check implements [protocol.Checker].
func (p Posted) Check() error { return protocol.Require(p.Sequence > 0, "sequence must be positive") }

// ReportParams brings a post to the attention of the host's operator.
type ReportParams struct {
	Target
	Reason string `json:"reason"`
}

// Check implements [protocol.Checker]. Each host sets its own limit on the reason's length.
func (p ReportParams) Check() error {
	return protocol.First(p.check(), protocol.Require(!protocol.Blank(p.Reason), "reason is blank"))
}

// ReadParams asks for a page of the timeline: the latest, unless it gives one boundary.
type ReadParams struct {
	ChannelID ID     `json:"channel_id"`
	Before    *int64 `json:"before,omitzero"`
	After     *int64 `json:"after,omitzero"` // -1: from the creation
	Limit     *int64 `json:"limit,omitzero"`
}

// Check implements [protocol.Checker].
func (p ReadParams) Check() error {
	return protocol.First(
		protocol.Require(p.Before == nil || p.After == nil, "give before or after, not both"),
		protocol.Require(p.Before == nil || *p.Before >= 0, "before is negative"),
		protocol.Require(p.After == nil || *p.After >= -1, "after is below -1"),
		protocol.Require(p.Limit == nil || *p.Limit > 0, "limit must be positive"),
	)
}

// SubscribeParams replaces the set of channels that a connection is notified about.
type SubscribeParams struct {
	ChannelIDs []ID `json:"channel_ids"`
}

// Check implements [protocol.Checker].
func (p SubscribeParams) Check() error {
	return protocol.Require(distinct(p.ChannelIDs), "a channel is listed twice")
}

// Changed hints that a channel has new events. It never moves a reader's position.
type Changed struct {
	ChannelID ID    `json:"channel_id"`
	Head      int64 `json:"head"`
}
