package protocol

import (
	"crypto/ecdh"
	"io"
	"maps"
	"slices"

	"github.com/godwit-im/godwit/crypto/keybox"
)

// The type, algorithms and limit of an [Envelope].
const (
	typeEnvelope    = "meshline.message.envelope"
	PayloadAlg      = "AES-256-GCM"
	KeyBoxAlg       = "X25519-HKDF-SHA256-AES256GCM"
	MaxEnvelopeSize = 256 << 10

	// KeyBoxLabel is what the HKDF salt of a key box is the hash of.
	KeyBoxLabel = "Meshline/keybox-salt/v1"
	// SealedKeySize is the length of a wrapped 32-byte key with its nonce and tag.
	SealedKeySize = keybox.NonceSize + keybox.KeySize + keybox.TagSize
)

// Payload is an encrypted JSON object.
type Payload struct {
	Alg        string `json:"alg"`
	Nonce      Nonce  `json:"nonce"`
	Ciphertext Bytes  `json:"ciphertext"`
}

// Check implements [Checker].
func (p Payload) Check() error {
	return First(
		Require(p.Alg == PayloadAlg, "alg must be "+PayloadAlg),
		Require(len(p.Ciphertext) >= keybox.TagSize, "ciphertext is shorter than its tag"),
	)
}

// SealPayload encrypts plaintext under key, with a nonce read from random.
func SealPayload(random io.Reader, key, plaintext, aad []byte) (Payload, error) {
	p := Payload{Alg: PayloadAlg}
	_, err := io.ReadFull(random, p.Nonce[:])
	if err == nil {
		p.Ciphertext, err = keybox.Encrypt(key, p.Nonce[:], plaintext, aad)
	}
	return p, err
}

// Open is the inverse of [SealPayload].
func (p Payload) Open(key, aad []byte) ([]byte, error) {
	return keybox.Decrypt(key, p.Nonce[:], p.Ciphertext, aad)
}

// Header is what an envelope says in the clear. Its encryption is bound to all but Notify and Member.
type Header struct {
	MessageID  MessageID `json:"message_id"`
	CreatedAt  int64     `json:"created_at"`
	From       AccountID `json:"from"`
	FromDevice DeviceID  `json:"from_device_id"`
	To         AccountID `json:"to"`
	// Notify allows a relay to wake the recipient's devices.
	Notify bool `json:"notify,omitzero"`
	// Member says that it is sent under an invite that was given to a group.
	Member bool `json:"godwit_member,omitzero"`
}

// AAD returns the payload's additional authenticated data.
func (h Header) AAD(n Network) []byte {
	return append(h.appendOrigin(n.begin("meshline.message.aad").appendInteger("created_at", h.CreatedAt)).appendText("to", string(h.To)), '}')
}

func (h Header) appendOrigin(d Doc) Doc {
	return d.appendText("from", string(h.From)).appendText("from_device_id", string(h.FromDevice)).appendText("message_id", string(h.MessageID))
}

// BoxInfo returns the KDF info and AAD of the key box for one device of account.
func (h Header) BoxInfo(n Network, account AccountID, device DeviceID, enc []byte) []byte {
	d := n.begin("meshline.message.key_box.aad").appendText("account", string(account)).appendText("alg", KeyBoxAlg).
		appendInteger("created_at", h.CreatedAt).appendText("device_id", string(device)).appendBytes("enc", enc)
	return append(h.appendOrigin(d).appendText("payload_alg", PayloadAlg), '}')
}

// Envelope is a signed, encrypted message from one account to another, or to itself.
type Envelope struct {
	EnvelopeBody
	Signed
}

// EnvelopeBody holds the known fields of an [Envelope].
type EnvelopeBody struct {
	Header
	Payload   Payload   `json:"payload"`
	Signature Signature `json:"device_signature"`
}

// UnmarshalJSON checks the structure and keeps the JSON.
func (e *Envelope) UnmarshalJSON(data []byte) error {
	return ReadSigned(&e.Signed, &e.EnvelopeBody, data, Rules{Type: typeEnvelope, MaxSize: MaxEnvelopeSize})
}

// SealEnvelope encrypts and signs plaintext. It reads the content key and then the nonce from
// random, and returns the key, for [Header.SealBoxes].
func SealEnvelope(n Network, random io.Reader, device *Device, header Header, plaintext []byte) (Envelope, []byte, error) {
	key := make([]byte, keybox.KeySize)
	if _, err := io.ReadFull(random, key); err != nil {
		return Envelope{}, nil, err
	}
	payload, err := SealPayload(random, key, plaintext, header.AAD(n))
	if err != nil {
		return Envelope{}, nil, err
	}
	e, err := SignNew[Envelope](n, typeEnvelope, EnvelopeBody{Header: header, Payload: payload}, device, "device_signature")
	return e, key, err
}

// Verify checks that signer, a certificate already verified, is the sending device and signed this.
func (e Envelope) Verify(n Network, signer Certificate) error {
	if signer.Account != e.From || signer.ID(n) != e.FromDevice {
		return Errorf(BadRequest, "the certificate is not that of the sending device")
	}
	return n.VerifyDevice(e.doc, signer.SigningKey, e.Signature, "device_signature")
}

// Open decrypts the envelope with the box made for a device of account. Verify it first.
func (e Envelope) Open(n Network, box KeyBox, account AccountID, private *ecdh.PrivateKey) ([]byte, error) {
	key, err := keybox.Open(private, box.Enc[:], box.SealedKey, KeyBoxLabel, e.BoxInfo(n, account, box.Device, box.Enc[:]))
	if err != nil {
		return nil, err
	}
	return e.Payload.Open(key, e.AAD(n))
}

// KeyBox wraps a message's content key for one device.
type KeyBox struct {
	Device    DeviceID `json:"device_id"`
	Alg       string   `json:"alg"`
	Enc       Key32    `json:"enc"`
	SealedKey Bytes    `json:"sealed_key"`
}

// Check implements [Checker].
func (b KeyBox) Check() error {
	return First(
		Require(b.Alg == KeyBoxAlg, "alg must be "+KeyBoxAlg),
		Require(len(b.SealedKey) == SealedKeySize, "sealed_key must be 60 bytes"),
	)
}

// SealBoxes wraps a content key for each device, in the order of their IDs.
func (h Header) SealBoxes(n Network, random io.Reader, key []byte, devices Devices) ([]KeyBox, error) {
	var boxes []KeyBox
	for _, id := range slices.Sorted(maps.Keys(devices)) {
		cert := devices[id]
		enc, sealed, err := keybox.Seal(random, cert.EncryptionKey[:], key, KeyBoxLabel, func(enc []byte) []byte {
			return h.BoxInfo(n, cert.Account, id, enc)
		})
		if err != nil {
			return nil, Errorf(BadRequest, "device %s has an unusable encryption key", id)
		}
		boxes = append(boxes, KeyBox{id, KeyBoxAlg, Key32(enc), sealed})
	}
	return boxes, nil
}

func checkBoxes(name string, boxes []KeyBox) error {
	return Require(len(boxes) > 0 && len(boxes) <= MaxDevices && Distinct(boxes, func(b KeyBox) DeviceID { return b.Device }),
		name+" must be for 1 to 8 distinct devices")
}
