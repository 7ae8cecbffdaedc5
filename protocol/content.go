package protocol

import (
	"mime"
	"net/url"
	"strings"
)

// TypeDirectMessage is the $type of a [DirectMessage].
const TypeDirectMessage = "meshline.message.direct"

// The media types of a [Body] that clients interpret.
const (
	PlainText = "text/plain"
	Markdown  = "text/markdown"
)

// Body is the text of a direct message, group message or post.
type Body struct {
	ContentType string `json:"content_type"`
	Text        string `json:"text"`
}

// Check implements [Checker].
func (b Body) Check() error {
	params, err := parseMediaType(b.ContentType)
	charset, given := params["charset"]
	return First(
		err,
		Require(!given || strings.EqualFold(charset, "utf-8"), "charset must be utf-8"),
		Require(!Blank(b.Text), "text is blank"),
	)
}

func parseMediaType(text string) (map[string]string, error) {
	name, params, err := mime.ParseMediaType(text)
	return params, Require(err == nil && strings.Contains(name, "/"), "content_type is not a media type")
}

// ContentReference points to content stored elsewhere.
type ContentReference struct {
	URI         string             `json:"uri"`
	Hash        Digest             `json:"hash"`
	ContentType string             `json:"content_type"`
	Size        int64              `json:"size"`
	Encryption  *ContentEncryption `json:"encryption,omitzero"`
}

// Check implements [Checker].
func (r ContentReference) Check() error {
	_, typeErr := parseMediaType(r.ContentType)
	u, err := url.Parse(r.URI)
	return First(
		typeErr,
		Require(err == nil && u.Scheme == "https" && u.Hostname() != "", "uri must be an absolute HTTPS address"),
		Require(r.Size >= 0, "size is negative"),
	)
}

// ContentEncryption holds the key to the content behind a [ContentReference].
type ContentEncryption struct {
	Alg   string `json:"alg"`
	Key   Key32  `json:"key"`
	Nonce Nonce  `json:"nonce"`
}

// Check implements [Checker].
func (e ContentEncryption) Check() error {
	return Require(e.Alg == PayloadAlg, "alg must be "+PayloadAlg)
}

// CheckContent refuses a message or post that has no content, or lists an attachment twice.
func CheckContent(body *Body, attachments []ContentReference) error {
	return First(
		Require(body != nil || len(attachments) > 0, "a message needs a body or an attachment"),
		Require(Distinct(attachments, func(r ContentReference) Digest { return r.Hash }), "an attachment is listed twice"),
	)
}

// DirectMessage is a chat message to one account.
type DirectMessage struct {
	Body        *Body              `json:"body,omitzero"`
	Attachments []ContentReference `json:"attachments,omitzero"`
	ReplyTo     *MessageReference  `json:"reply_to,omitzero"`
	Identity
}

// Check implements [Checker].
func (m DirectMessage) Check() error {
	return First(CheckContent(m.Body, m.Attachments), m.Identity.Check())
}

// MessageReference names a direct message.
type MessageReference struct {
	From      AccountID `json:"from"`
	MessageID MessageID `json:"message_id"`
	// LocalID is the message's godwit_id, which stays the same when it is sealed again.
	LocalID string `json:"godwit_id,omitzero"`
}
