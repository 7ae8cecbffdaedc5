package group

import (
	"io"

	"github.com/godwit-im/godwit/protocol"
)

// The types of an [Envelope] and of what it may hold.
const (
	TypeMessage  = "meshline.group.message"
	TypeContent  = "meshline.group.message.content"
	TypeNickname = "meshline.group.member.nickname.update"
)

// Sender is the device that signed an event. An envelope does not name it, but is bound to it.
type Sender struct {
	Account protocol.AccountID `json:"from"`
	Device  protocol.DeviceID  `json:"from_device_id"`
}

// Header is what an envelope says in the clear. Its encryption is bound to all but Notify.
type Header struct {
	MessageID protocol.MessageID `json:"message_id"`
	Group     ID                 `json:"group_id"`
	Epoch     int64              `json:"epoch"`
	CreatedAt int64              `json:"created_at"`
	// Notify allows the host to wake the members' devices.
	Notify bool `json:"notify,omitzero"`
}

// key returns the message key and the additional authenticated data.
func (h Header) key(n protocol.Network, from Sender, secret protocol.Key32) (key protocol.Key32, aad []byte) {
	aad = h.aad(n, from)
	return derive(secret[:], "Meshline/group-message-salt/v1", aad), aad
}

func (h Header) aad(n protocol.Network, from Sender) []byte {
	h.Notify = false
	return n.Input(protocol.MustEncode(struct {
		Type string `json:"$type"`
		Header
		Sender
	}{"meshline.group.message.aad", h, from}))
}

// Seal encrypts plaintext under the epoch's application secret, and signs it.
func (h Header) Seal(n protocol.Network, random io.Reader, device protocol.Signer, from Sender, secret protocol.Key32, plaintext []byte) (Envelope, error) {
	key, aad := h.key(n, from, secret)
	payload, err := protocol.SealPayload(random, key[:], plaintext, aad)
	if err != nil {
		return Envelope{}, err
	}
	return protocol.SignNew[Envelope](n, TypeMessage, EnvelopeBody{Header: h, Payload: payload}, device, signatureField)
}

// Envelope is a signed, encrypted message to a group.
type Envelope struct {
	EnvelopeBody
	protocol.Signed
}

// EnvelopeBody holds the known fields of an [Envelope].
type EnvelopeBody struct {
	Header
	Payload   protocol.Payload   `json:"payload"`
	Signature protocol.Signature `json:"device_signature"`
}

// Check implements [protocol.Checker].
func (e EnvelopeBody) Check() error { return protocol.Require(e.Epoch >= 0, "epoch is negative") }

// UnmarshalJSON checks the structure and keeps the JSON.
func (e *Envelope) UnmarshalJSON(data []byte) error {
	return protocol.ReadSigned(&e.Signed, &e.EnvelopeBody, data, protocol.Rules{Type: TypeMessage, MaxSize: protocol.MaxEnvelopeSize})
}

// Verify checks that the device of signer, a certificate already verified, signed the envelope.
func (e Envelope) Verify(n protocol.Network, signer protocol.Certificate) error {
	return n.VerifyDevice(e.JSON(), signer.SigningKey, e.Signature, signatureField)
}

// Open decrypts a verified envelope with its epoch's application secret.
func (e Envelope) Open(n protocol.Network, from Sender, secret protocol.Key32) ([]byte, error) {
	key, aad := e.key(n, from, secret)
	return e.Payload.Open(key[:], aad)
}

// Content is a chat message in a group.
type Content struct {
	Body        *protocol.Body              `json:"body,omitzero"`
	Attachments []protocol.ContentReference `json:"attachments,omitzero"`
	ReplyTo     *int64                      `json:"reply_to_seq,omitzero"`
	// Mentions is Godwit's addition. It is left unread, so that no value of it makes a message invalid.
	Mentions protocol.Doc `json:"godwit_mentions,omitzero"`
	// RawEarlierReply stands for ReplyTo if that message is from before a move.
	RawEarlierReply protocol.Doc `json:"godwit_earlier_reply,omitzero"`
	// RawMoved is present in the message that tells other clients of a move.
	RawMoved protocol.Doc `json:"godwit_moved,omitzero"`
	protocol.Identity
}

// Check implements [protocol.Checker].
func (c Content) Check() error {
	return protocol.First(
		protocol.CheckContent(c.Body, c.Attachments),
		protocol.Require(c.ReplyTo == nil || *c.ReplyTo > 0, "reply_to_seq must be positive"),
		c.Identity.Check(),
	)
}

// NicknameUpdate sets its sender's name in one group, or with nil clears it.
type NicknameUpdate struct {
	Nickname *string `json:"nickname"`
}

// Check implements [protocol.Checker].
func (u NicknameUpdate) Check() error {
	if u.Nickname == nil {
		return nil
	}
	return protocol.CheckText("the nickname", *u.Nickname, protocol.MaxNameSize)
}

// Plaintext is what an envelope held. One of its fields is set.
type Plaintext struct {
	Content  *Content
	Nickname *NicknameUpdate
	// Other is an object of a type that the specification does not define.
	Other protocol.Doc
}

// ReadPlaintext validates the decrypted object of the message with this sequence.
func ReadPlaintext(data []byte, sequence int64) (Plaintext, error) {
	doc, err := protocol.Canonical(data)
	if err != nil {
		return Plaintext{}, err
	}
	var p Plaintext
	typ, err := doc.Type()
	switch typ {
	case TypeContent:
		p.Content = new(Content)
		err = protocol.Decode(doc, p.Content)
		if err == nil && p.Content.ReplyTo != nil {
			err = protocol.Require(*p.Content.ReplyTo < sequence, "reply_to_seq must name an earlier event")
		}
	case TypeNickname:
		p.Nickname = new(NicknameUpdate)
		err = protocol.DecodeNullable(doc, p.Nickname, func(pointer string) bool { return pointer == "/nickname" })
	default:
		p.Other = doc
	}
	if err != nil {
		return Plaintext{}, err
	}
	return p, nil
}
