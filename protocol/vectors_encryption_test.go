package protocol_test

import (
	"bytes"
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/sha256"
	"slices"
	"testing"

	"github.com/godwit-im/godwit/crypto/keybox"
	"github.com/godwit-im/godwit/internal/testkit/vectors"
	. "github.com/godwit-im/godwit/protocol"
)

func TestEncryptionVectors(t *testing.T) {
	runVectors(t, "message-encryption-v1-notify.json", map[string]func(vector){
		"envelope_signature": envelopeSignatureVector,
		"payload":            payloadEncryptionVectors,
		"timeline":           timelineVector,
		"notification":       notificationVectors,
	})
}

func envelopeSignatureVector(v vector) {
	envelope := wire[Envelope](v, "unsigned_object")
	unsigned := envelope.JSON().Without("device_signature")
	v.same("input", v.network.Input(unsigned), v.hex("signing_input_utf8_hex"))
	v.same("signature", v.network.Sign(unsigned, v.signer("private_key"), "device_signature").Get("device_signature"), v.doc("signature"))
	must(v, v.network.VerifyDevice(envelope.JSON(), wire[Key32](v, "public_key"), envelope.Signature, "device_signature"))
	must(v, SendParams{Envelope: envelope, RecipientBoxes: wire[[]KeyBox](v, "recipient_boxes")}.Check())
}

// sealsAs seals the vector's plaintext with its key and nonce for randomness.
func (v vector) sealsAs(want Envelope, device *Device) Envelope {
	random := bytes.NewReader(slices.Concat(v.base64("content_key"), v.base64("payload_nonce")))
	got, key, err := SealEnvelope(v.network, random, device, want.Header, v.hex("plaintext_utf8_hex"))
	must(v, err)
	v.same("content key", key, v.base64("content_key"))
	v.same("payload", MustEncode(got.Payload), MustEncode(want.Payload))
	return got
}

// boxSteps is what a vector gives of the making of one key box.
type boxSteps struct {
	ephemeral, nonce, shared, info, aad, wrappingKey, sealed []byte
}

func (v vector) checkBox(envelope Envelope, box KeyBox, account AccountID, private *ecdh.PrivateKey, want boxSteps) {
	var cert Certificate
	cert.Account, cert.EncryptionKey = account, Key32(private.PublicKey().Bytes())
	random := bytes.NewReader(slices.Concat(want.ephemeral, want.nonce))
	boxes, err := envelope.SealBoxes(v.network, random, v.base64("content_key"), Devices{box.Device: cert})
	must(v, err)
	v.same("box", MustEncode(boxes), MustEncode([]KeyBox{box}))
	v.same("sealed key", box.SealedKey, want.sealed)

	info := envelope.BoxInfo(v.network, account, box.Device, box.Enc[:])
	v.same("KDF info", info, want.info)
	v.same("box AAD", info, want.aad)
	shared, err := keybox.Agree(private, box.Enc[:])
	must(v, err)
	v.same("shared secret", shared, want.shared)
	key, err := keybox.WrappingKey(shared, KeyBoxLabel, info)
	must(v, err)
	v.same("wrapping key", key, want.wrappingKey)
	salted, err := hkdf.Key(sha256.New, shared, v.base64("hkdf_salt"), string(info), keybox.KeySize)
	must(v, err)
	v.same("key under the vector's salt", salted, key)

	plaintext, err := envelope.Open(v.network, box, account, private)
	must(v, err)
	v.same("plaintext", plaintext, v.hex("plaintext_utf8_hex"))
}

func payloadEncryptionVectors(s vector) {
	v := s.at("encryption")
	envelope, box := wire[Envelope](v, "envelope"), wire[[]KeyBox](v, "recipient_boxes")[0]
	v.same("AAD", envelope.AAD(v.network), s.hex("aad.utf8_hex"))
	v.same("ciphertext", v.sealsAs(envelope, NewDevice(Key32{}, Key32{})).Payload.Ciphertext, v.base64("ciphertext"))
	v.same("recipient key", v.x25519("recipient_private_key").PublicKey().Bytes(), v.base64("recipient_public_key"))
	v.same("ephemeral key", box.Enc[:], v.base64("ephemeral_public_key"))
	v.checkBox(envelope, box, envelope.To, v.x25519("recipient_private_key"), boxSteps{
		v.base64("ephemeral_private_key"), v.base64("key_box_nonce"), v.base64("shared_secret"),
		plain[[]byte](v, "hkdf_info"), plain[[]byte](v, "key_box_aad"), v.base64("wrap_key"), v.base64("sealed_key"),
	})

	s.each("aad_rejection_cases", func(c vector) {
		header := decoded[Header](c, c.override(MustEncode(envelope.Header), "aad_overrides").Without("$context"))
		v.over(c).opens(envelope.Payload, header.AAD(c.at("aad_overrides").networkOr("$context")))
	})
}

func timelineVector(v vector) {
	send, deliver := wire[SendParams](v, "request"), wire[DeliverParams](v, "request")
	envelope := send.Envelope
	sender := NewDevice(wire[Key32](v, "sender_signing_private_key"), wire[Key32](v, "sender_encryption_private_key"))
	must(v, deliver.Signer.Verify(v.network))
	must(v, envelope.Verify(v.network, deliver.Signer))
	v.same("envelope", v.sealsAs(envelope, sender).JSON(), envelope.JSON())
	v.same("AAD", envelope.AAD(v.network), v.hex("message_aad_utf8_hex"))
	v.same("input", v.network.Input(envelope.JSON(), "device_signature"), v.hex("envelope_signing_input_utf8_hex"))

	steps := func(b vector) boxSteps {
		return boxSteps{b.base64("ephemeral_private_key"), b.base64("nonce"), b.base64("shared_secret"),
			b.hex("kdf_info_utf8_hex"), b.hex("aad_utf8_hex"), b.base64("wrapping_key"), b.base64("sealed_key")}
	}
	v.checkBox(envelope, send.RecipientBoxes[0], envelope.To, v.x25519("target_encryption_private_key"), steps(v.at("target_key_box")))
	v.checkBox(envelope, send.SenderBoxes[0], envelope.From, sender.EncryptionKey(), steps(v.at("sender_key_box")))
}

// notificationVectors leaves retry_cases to the relay's tests.
func notificationVectors(s vector) {
	timeline := vector{T: s.T, network: s.network}
	vectors.Load(s, "message-encryption-v1-notify.json").DecodeAt(s, "/timeline", &timeline.members)
	signer, sender := wire[DeliverParams](timeline, "request").Signer, s.signer("signing_private_key")
	edited := func(c vector, doc Doc) Doc {
		if c.has("remove") {
			doc = doc.Without(plain[[]string](c, "remove")...)
		}
		if c.has("set") {
			doc = doc.With("notify", Doc(c.raw("set.notify")))
		}
		return doc
	}

	s.each("variants", func(c vector) {
		envelope := wire[Envelope](c, "envelope")
		must(c, envelope.Verify(c.network, signer))
		c.same("input", c.network.Input(envelope.JSON(), "device_signature"), c.hex("signing_input_utf8_hex"))
		c.same("signed anew", c.network.Sign(envelope.JSON().Without("device_signature"), sender, "device_signature"), envelope.JSON())
		c.same("AAD", envelope.AAD(c.network), timeline.hex("message_aad_utf8_hex"))
		c.same("notify", MustEncode(envelope.Notify), c.doc("expected_allows_push"))
		if c.text("name") != "explicit_false" { // which is never written
			c.same("sealed anew", timeline.over(c).sealsAs(envelope, sender).JSON(), envelope.JSON())
		}
	})
	s.each("field_cases", func(c vector) {
		var envelope Envelope
		err := Decode(edited(c, s.doc("base_envelope")), &envelope)
		if c.expect("expected_format_valid", err); err == nil {
			c.same("notify", MustEncode(envelope.Notify), c.doc("expected_allows_push"))
		}
	})
	s.each("signature_tampering", func(c vector) {
		c.expect("expected_signature_valid", decoded[Envelope](c, edited(c, c.doc("envelope"))).Verify(c.network, signer))
	})
}
