package channel

import (
	"slices"
	"strings"

	"github.com/godwit-im/godwit/protocol"
)

// The types of what owner and moderators write, and the limit on each in canonical JSON.
const (
	TypePost   = "meshline.channel.post"
	TypeEdit   = "meshline.channel.post.edit"
	TypeDelete = "meshline.channel.post.delete"

	MaxContentSize = 64 << 10
)

// Content is the known part of what a post says.
type Content struct {
	Body        *protocol.Body              `json:"body,omitzero"`
	Attachments []protocol.ContentReference `json:"attachments,omitzero"`
}

// Post is a signed publication.
type Post struct {
	PostBody
	protocol.Signed
}

// PostBody holds the known fields of a [Post].
type PostBody struct {
	ChannelID ID                 `json:"channel_id"`
	MessageID protocol.MessageID `json:"message_id"`
	Content
	// LocalID and Depth, as in [protocol.Identity], and ReplyTo, the sequence of the post that this one
	// answers, are Godwit's additions. They are left unread, so that no value of theirs makes a post invalid.
	LocalID protocol.Doc `json:"godwit_id,omitzero"`
	Depth   protocol.Doc `json:"godwit_depth,omitzero"`
	ReplyTo protocol.Doc `json:"godwit_reply_to,omitzero"`
	// So are these three. EarlierReply is as in [State.EarlierReply], Copied is a [Copy], and Moved
	// marks the last post of a channel that has moved, which is for other clients.
	EarlierReply protocol.Doc       `json:"godwit_earlier_reply,omitzero"`
	Copied       protocol.Doc       `json:"godwit_copy,omitzero"`
	Moved        protocol.Doc       `json:"godwit_moved,omitzero"`
	Signature    protocol.Signature `json:"device_signature"`
}

// Check implements [protocol.Checker].
func (p PostBody) Check() error { return protocol.CheckContent(p.Body, p.Attachments) }

// UnmarshalJSON checks the structure and keeps the JSON.
func (p *Post) UnmarshalJSON(data []byte) error {
	return protocol.ReadSigned(&p.Signed, &p.PostBody, data, protocol.Rules{Type: TypePost, MaxSize: MaxContentSize})
}

// NewPost signs body.
func NewPost(n protocol.Network, device *protocol.Device, body PostBody) (Post, error) {
	return protocol.SignNew[Post](n, TypePost, body, device, signatureField)
}

// Verify checks the signature.
func (p Post) Verify(n protocol.Network, signer protocol.Key32) error {
	return n.VerifyDevice(p.JSON(), signer, p.Signature, signatureField)
}

// State returns what the post says before any edit.
func (p Post) State() State {
	return State{p.Content, p.JSON().Without("$type", "channel_id", "message_id", signatureField)}
}

// Target names a post.
type Target struct {
	ChannelID ID    `json:"channel_id"`
	Sequence  int64 `json:"target_sequence"`
}

func (t Target) check() error {
	return protocol.Require(t.Sequence > 0, "target_sequence must be positive")
}

// Edit is a signed change to a post. A field that it omits stays, one that is null goes, and any
// other replaces the post's whole.
type Edit struct {
	EditBody
	protocol.Signed
}

// EditBody holds the known fields of an [Edit]. Its Content does not tell null from omitted.
type EditBody struct {
	Target
	Content
	Signature protocol.Signature `json:"device_signature"`
}

// Check implements [protocol.Checker].
func (e EditBody) Check() error {
	distinct := protocol.Distinct(e.Attachments, func(r protocol.ContentReference) protocol.Digest { return r.Hash })
	return protocol.First(e.check(), protocol.Require(distinct, "an attachment is listed twice"))
}

// editFrame names the fields of an edit that are no part of the change.
var editFrame = []string{"$type", "channel_id", "target_sequence", signatureField}

// Nullable says where an edit may hold null: in place of a whole field of the post.
func (Edit) Nullable(pointer string) bool {
	name, ok := strings.CutPrefix(pointer, "/")
	return ok && !strings.Contains(name, "/") && !slices.Contains(editFrame, name)
}

// UnmarshalJSON checks the structure and keeps the JSON.
func (e *Edit) UnmarshalJSON(data []byte) error {
	rules := protocol.Rules{Type: TypeEdit, MaxSize: MaxContentSize, Nullable: e.Nullable}
	if err := protocol.ReadSigned(&e.Signed, &e.EditBody, data, rules); err != nil {
		return err
	}
	change := e.JSON().Without(editFrame...)
	return protocol.First(
		protocol.Require(string(change) != "{}", "the edit changes no field"),
		protocol.Require(change.Get("message_id") == nil, "an edit must not carry message_id"),
	)
}

// NewEdit signs an edit that replaces a post's body and leaves the rest. Its revision comes from
// [State.NextRevision].
func NewEdit(n protocol.Network, device *protocol.Device, target Target, body protocol.Body, revision int64) (Edit, error) {
	edit := struct {
		EditBody
		Revision int64 `json:"godwit_revision,omitzero"`
	}{EditBody{Target: target, Content: Content{Body: &body}}, revision}
	return protocol.SignNew[Edit](n, TypeEdit, edit, device, signatureField)
}

// Verify checks the signature.
func (e Edit) Verify(n protocol.Network, signer protocol.Key32) error {
	return n.VerifyDevice(e.JSON(), signer, e.Signature, signatureField)
}

// Delete is a signed deletion of a post and its edits.
type Delete struct {
	DeleteBody
	protocol.Signed
}

// DeleteBody holds the known fields of a [Delete].
type DeleteBody struct {
	Target
	Reason *string `json:"reason,omitzero"` // public
	// Copied is as in [Delete.Original].
	Copied    protocol.Doc       `json:"godwit_original,omitzero"`
	Signature protocol.Signature `json:"device_signature"`
}

// Check implements [protocol.Checker].
func (d DeleteBody) Check() error {
	return protocol.First(d.check(), protocol.Require(d.Reason == nil || !protocol.Blank(*d.Reason), "reason is blank"))
}

// UnmarshalJSON checks the structure and keeps the JSON.
func (d *Delete) UnmarshalJSON(data []byte) error {
	return protocol.ReadSigned(&d.Signed, &d.DeleteBody, data, protocol.Rules{Type: TypeDelete, MaxSize: MaxContentSize})
}

// NewDelete signs body.
func NewDelete(n protocol.Network, device *protocol.Device, body DeleteBody) (Delete, error) {
	return protocol.SignNew[Delete](n, TypeDelete, body, device, signatureField)
}

// Verify checks the signature.
func (d Delete) Verify(n protocol.Network, signer protocol.Key32) error {
	return n.VerifyDevice(d.JSON(), signer, d.Signature, signatureField)
}
