// Package uploadwire is the wire format of godwit.upload.v1: content that a relay keeps for a
// while, uploaded under a lease and downloaded by whoever knows its address.
package uploadwire

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/protocol/group"
)

// Capability announces the extension.
const Capability = "godwit.upload.v1"

// ModerateCapability announces [MethodModerate].
const ModerateCapability = "godwit.upload.moderate.v1"

// The methods. Each needs a device session.
var (
	MethodLease    = protocol.Method{Name: "godwit.upload.lease", Verb: "POST"}    // [LeaseParams] → [Lease]
	MethodStatus   = protocol.Method{Name: "godwit.upload.status", Verb: "GET"}    // [Params] → [Status]
	MethodFind     = protocol.Method{Name: "godwit.upload.find", Verb: "GET"}      // [FindParams] → [Found]
	MethodDelete   = protocol.Method{Name: "godwit.upload.delete", Verb: "POST"}   // [Params] → nothing
	MethodModerate = protocol.Method{Name: "godwit.upload.moderate", Verb: "POST"} // [ModerateParams] → nothing
)

const (
	// ContentPath follows a relay's endpoint, and is followed by the relay's ID and an [ID].
	ContentPath = "/godwit/content/"
	// TokenHeader carries [Lease.Token] in the PUT that uploads the content.
	TokenHeader = "Godwit-Lease"
	// ChunkSize is the unit in which content is stored. An upload resumes at a multiple of it.
	ChunkSize = 512 << 10
)

// The reasons for which a lease is refused as rate_limited.
const (
	ReasonQuota protocol.Reason = "upload_quota" // the account has used up today's quota
	ReasonSpace protocol.Reason = "upload_space" // the relay holds as much as it allows
)

// ID names an upload. It cannot be guessed, and is all that a download needs.
type ID string

// NewID returns a random ID.
func NewID() ID { return ID("up_" + protocol.Random(16).String()) }

// UnmarshalText accepts only the canonical form.
func (id *ID) UnmarshalText(text []byte) error { return protocol.ReadID(id, "up_", text) }

// Right is why an account that lives elsewhere may upload. One that lives on the relay needs none.
type Right struct {
	Group   group.ID   `json:"group_id,omitzero"`   // it is a member
	Channel channel.ID `json:"channel_id,omitzero"` // it may post there
	// Grant is from a contact who lives on the relay.
	Grant protocol.Grant `json:"grant,omitzero"`
}

// LeaseParams asks for room.
type LeaseParams struct {
	Size int64 `json:"size"`
	// Label lets the account's devices find the upload once it is finished. It passes from any
	// earlier upload to this one.
	Label *protocol.Key32 `json:"label,omitzero"`
	Right
}

// Check implements [protocol.Checker].
func (p LeaseParams) Check() error { return protocol.Require(p.Size > 0, "size must be positive") }

// Lease is the right to upload exactly the size that was asked for, once.
type Lease struct {
	ID    ID             `json:"upload_id"`
	Token protocol.Key32 `json:"token"`
	// ExpiresAt is when an unfinished upload is dropped, and KeepUntil when a finished one is.
	ExpiresAt int64 `json:"expires_at"`
	KeepUntil int64 `json:"keep_until"`
}

// Params names an upload of the caller's account.
type Params struct {
	ID ID `json:"upload_id"`
}

// ModerateParams names an upload that was made for a channel.
type ModerateParams struct {
	ID      ID         `json:"upload_id"`
	Channel channel.ID `json:"channel_id"`
}

// Status says how much of an upload is stored.
type Status struct {
	Received int64 `json:"received"`
}

// FindParams asks for the finished upload of the caller's account that has a label.
type FindParams struct {
	Label protocol.Key32 `json:"label"`
}

// Found is a finished upload.
type Found struct {
	ID   ID    `json:"upload_id"`
	Size int64 `json:"size"`
}

// URI returns where content is uploaded to and downloaded from.
func URI(endpoint string, relay protocol.RelayID, id ID) string {
	return strings.TrimSuffix(endpoint, "/") + ContentPath + string(relay) + "/" + string(id)
}

var contentPath = regexp.MustCompile(ContentPath + `(0x[0-9a-f]{40})/(up_[\w-]{22})$`)

// ParseURI is the inverse of [URI]. ok is false for any other address.
func ParseURI(uri string) (relay protocol.RelayID, id ID, ok bool) {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "https" || u.User != nil || u.RawQuery != "" {
		return "", "", false
	}
	match := contentPath.FindStringSubmatch(u.EscapedPath())
	if match == nil {
		return "", "", false
	}
	return protocol.RelayID(match[1]), ID(match[2]), true
}
