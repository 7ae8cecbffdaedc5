package protocol_test

import (
	"slices"
	"testing"
	"time"

	. "github.com/godwit-im/godwit/protocol"
)

func TestContactVectors(t *testing.T) {
	runVectors(t, "contacts-v1.json", map[string]func(vector){
		"signing": grantSigningVectors,
		"grants":  grantVectors,
		"invites": inviteVectors,
	})
}

func grantSigningVectors(s vector) {
	base := s.at("vector")
	input := s.network.Input(base.doc("grant"), "signatures")
	s.same("text", input, []byte(base.text("signing_input_canonical_json")))
	s.same("bytes", input, base.hex("signing_input_utf8_hex"))
	s.same("signature", base.signer("private_key").Sign(input), base.base64("signature"))

	s.each("verification_cases", func(c vector) {
		v := base.over(c)
		doc := v.doc("grant")
		if v.has("grant_remove_fields") {
			doc = doc.Without(plain[[]string](v, "grant_remove_fields")...)
		}
		doc = v.override(doc, "grant_overrides")
		doc = doc.With("signatures", doc.Get("signatures").With(v.text("device_id"), v.doc("signature")))
		n, key := v.networkOr("network_context"), wire[Key32](v, "public_key")
		v.expect("expected_signature_valid", n.VerifyDevice(doc, key, wire[Signature](v, "signature"), "signatures"))

		var grant Grant
		err := Decode(doc, &grant)
		if err == nil {
			var cert Certificate
			cert.Account, cert.SigningKey = grant.Grantor, key
			err = grant.Verify(n, Devices{wire[DeviceID](v, "device_id"): cert}, time.Unix(0, 0))
		}
		v.expect("expected_signature_valid", err)
	})
}

func grantVectors(s vector) {
	now := time.Unix(plain[int64](s, "verification_time"), 0)
	certs, signers := map[string]Certificate{}, map[string]*Device{}
	s.each("signing_devices", func(v vector) {
		cert := wire[Certificate](v, "certificate")
		must(v, cert.Verify(v.network))
		v.same("ID", []byte(cert.ID(v.network)), []byte(v.text("device_id")))
		certs[v.text("label")], signers[v.text("device_id")] = cert, v.signer("signing_private_key")
	})

	grants := map[string]Doc{}
	s.each("grants", func(v vector) {
		doc := v.doc("grant")
		grants[v.text("label")] = doc
		input := v.network.Input(doc, "signatures")
		v.same("input", input, v.hex("signing_input_utf8_hex"))
		for id, signature := range doc.Get("signatures").Members() {
			v.same("signature", signers[id].Sign(input), decoded[Bytes](v, signature))
		}
	})

	s.each("format_cases", func(v vector) {
		if err := Decode([]byte(v.text("input_json")), new(Grant)); (err == nil) != (v.text("expected") == "accept") {
			v.Errorf("want %s, got %v", v.text("expected"), err)
		}
	})

	s.each("selection_cases", func(v vector) {
		devices := Devices{}
		for _, label := range plain[[]string](s.over(v), "current_valid_devices") {
			devices[certs[label].ID(v.network)] = certs[label]
		}
		current := decoded[Grant](v, grants[v.text("current")])
		selected, offered := current, Grant{}
		err := Decode(v.override(grants[v.text("candidate")], "candidate_overrides"), &offered)
		if err == nil {
			selected, err = current.Select(v.networkOr("candidate_network_context"), offered, devices, now)
		}
		if action := v.text("expected_action"); (err != nil) != slices.Contains([]string{"invalid", "out_of_scope"}, action) {
			v.Errorf("want %s, got %v", action, err)
		}
		v.same("selected", selected.JSON(), grants[v.text("expected_selected")])
	})
}

func inviteVectors(s vector) {
	cert, signer := wire[Certificate](s, "signing_device.certificate"), s.signer("signing_device.signing_private_key")
	invites := map[string]Doc{}
	s.each("invites", func(v vector) {
		invites[v.text("label")] = v.doc("object")
		input := v.network.Input(v.doc("object"), "device_signature")
		v.same("text", input, []byte(v.text("signing_input_canonical_json")))
		v.same("bytes", input, v.hex("signing_input_utf8_hex"))
		v.sameDigest(input, v.hex("signing_input_sha256_hex"))
		v.same("signature", signer.Sign(input), v.base64("object.device_signature"))
	})
	s.each("verification_cases", func(v vector) {
		n, doc := v.networkOr("network_context"), v.override(invites[v.text("invite")], "invite_overrides")
		signature := decoded[Signature](v, doc.Get("device_signature"))
		v.expect("expected_signature_valid", n.VerifyDevice(doc, cert.SigningKey, signature, "device_signature"))
		var invite Invite
		err := Decode(doc, &invite)
		if v.expect("expected_type_supported", err); err == nil {
			v.expect("expected_signature_valid", invite.Verify(n, Devices{cert.ID(v.network): cert}, time.Unix(0, 0)))
		}
	})
}
