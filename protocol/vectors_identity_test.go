package protocol_test

import (
	"testing"
	"time"

	"github.com/godwit-im/godwit/internal/testkit/vectors"
	. "github.com/godwit-im/godwit/protocol"
)

func TestIdentityVectors(t *testing.T) {
	runVectors(t, "identity-auth-v1.json", map[string]func(vector){
		"device_identity":    deviceIdentityVector,
		"device_certificate": certificateVector,
		"relay_origin":       originVectors,
		"session_auth":       sessionVectors,
	})
}

func deviceIdentityVector(v vector) {
	input := v.network.Input(v.doc("input"))
	v.same("text", input, []byte(v.text("canonical_json")))
	v.same("bytes", input, v.hex("utf8_hex"))
	v.same("hash", []byte(v.network.Hash(v.doc("input")).String()), []byte(v.text("hash")))
	v.same("ID", []byte(wire[DeviceIdentity](v, "input").ID(v.network)), []byte(v.text("derived_device_id")))
}

func certificateVector(v vector) {
	// This file gives only the public half of the device's encryption key.
	var encryptionKey Key32
	vectors.Load(v, "message-encryption-v1-notify.json").DecodeAt(v, "/timeline/sender_encryption_private_key", &encryptionKey)
	account, device := v.accountKey("private_key"), NewDevice(wire[Key32](v, "device_private_key"), encryptionKey)
	cert, err := NewCertificate(v.network, account, device,
		time.Unix(plain[int64](v, "unsigned_object.not_before"), 0), time.Unix(plain[int64](v, "unsigned_object.expires_at"), 0))
	must(v, err)
	must(v, cert.Verify(v.network))

	want := v.doc("unsigned_object").With("device_signature", v.doc("device_signature")).With("account_signature", v.doc("account_signature"))
	v.same("certificate", cert.JSON(), want)
	v.same("account", []byte(cert.Account), []byte(v.text("account")))
	v.same("account key", cert.AccountKey[:], v.base64("public_key"))
	v.same("device key", cert.SigningKey[:], v.base64("device_public_key"))
	v.same("device input", v.network.Input(want, "device_signature", "account_signature"), v.hex("device_signing_input_utf8_hex"))
	v.same("account input", v.network.Input(want, "account_signature"), v.hex("account_signing_input_utf8_hex"))
}

func (v vector) origin(path string) string {
	origin, err := Origin(v.text(path))
	must(v, err)
	return origin
}

func originVectors(s vector) {
	s.each("normalization_cases", func(v vector) {
		must(v, CheckEndpoint(v.text("endpoint")))
		v.same("text", []byte(v.origin("endpoint")), []byte(v.text("expected_origin")))
		v.same("bytes", []byte(v.origin("endpoint")), v.hex("expected_origin_utf8_hex"))
	})
	s.each("comparison_cases", func(v vector) {
		v.expect("expected_same_origin", Require(v.origin("left_endpoint") == v.origin("right_endpoint"), "they differ"))
	})
}

func sessionVectors(s vector) {
	target := Audience{RelayID: wire[RelayID](s, "target.relay_id"), Origin: s.origin("target.endpoint")}
	challenge, account := wire[Challenge](s, "challenge"), wire[AccountID](s, "signers.account")
	cert := wire[Certificate](s, "device_auth.request.signer_certificate")
	s.same("device ID", []byte(cert.ID(s.network)), []byte(s.text("signers.device_id")))

	// Signatures are deterministic, so an equal request shows that the product signed this very input.
	deviceProof := NewDeviceProof(s.network, target, s.signer("signers.device_private_key"), cert, challenge.Nonce,
		time.Unix(plain[int64](s, "device_auth.request.timestamp"), 0))
	accountProof := NewAccountProof(s.network, target, s.accountKey("signers.account_private_key"), challenge.Nonce)

	for _, mode := range []struct {
		name, signature string
		request         Doc
		signer          Signer
		verify          func(request Doc, n Network, to Audience) error
	}{
		{"device_auth", "device_signature", MustEncode(deviceProof), s.signer("signers.device_private_key"),
			func(request Doc, n Network, to Audience) error { return decoded[DeviceProof](s, request).Verify(n, to) }},
		{"account_auth", "account_signature", MustEncode(accountProof), s.accountKey("signers.account_private_key"),
			func(request Doc, n Network, to Audience) error {
				return decoded[AccountProof](s, request).Verify(n, to, account)
			}},
	} {
		s.Run(mode.name, func(t *testing.T) {
			s := vector{t, s.network, s.members}
			auth := s.at(mode.name)
			input := s.network.Input(auth.doc("auth_payload"))
			s.same("request", mode.request, auth.doc("request"))
			s.same("text", input, []byte(auth.text("signing_input_canonical_json")))
			s.same("bytes", input, auth.hex("signing_input_utf8_hex"))
			s.sameDigest(input, auth.hex("signing_input_sha256_hex"))
			s.same("signature", mode.signer.Sign(input), auth.base64("signature"))
			s.same("legacy signature", mode.signer.Sign(auth.hex("legacy_signing_input_utf8_hex")), auth.base64("legacy_signature"))

			s.each("verification_cases", func(v vector) {
				request := v.override(mode.request, "request_extra_fields").With(mode.signature, auth.doc(v.text("signature_field")))
				if v.has("nonce_override") {
					request = request.With("nonce", v.doc("nonce_override"))
				}
				to := Audience{RelayID: wire[RelayID](v, "trusted_relay_id"), Origin: v.origin("endpoint")}
				v.expect("expected_signature_valid", mode.verify(request, wire[Network](v, "network_context"), to))
			})
		})
	}
}
