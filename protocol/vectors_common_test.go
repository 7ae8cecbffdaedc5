package protocol_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/crypto/keybox"
	. "github.com/godwit-im/godwit/protocol"
)

func TestCommonVectors(t *testing.T) {
	runVectors(t, "common-v1.json", map[string]func(vector){
		"canonical_json":    canonicalVectors,
		"base64url":         base64Vectors,
		"unsigned_varint":   varintVectors,
		"object_types":      objectTypeVectors,
		"network_binding":   networkVectors,
		"x25519":            x25519Vectors,
		"encrypted_payload": payloadVectors,
	})
}

func canonicalVectors(s vector) {
	s.each("vectors", func(v vector) {
		v.same("input", []byte(v.text("input_json")), v.hex("input_utf8_hex"))
		doc, err := Canonical(v.hex("input_utf8_hex"))
		must(v, err)
		got := []byte(doc)
		if v.text("operation") == "network_bound_json" {
			got = v.network.Input(doc)
			v.same("hash", []byte(v.network.Hash(doc).String()), []byte(v.text("expected.network_bound_json_hash")))
		}
		v.same("text", got, []byte(v.text("expected.canonical_json")))
		v.same("bytes", got, v.hex("expected.utf8_hex"))
		v.sameDigest(got, v.hex("expected.sha256_hex"))
		v.sameDigest(got, wire[Bytes](v, "expected.sha256_base64url"))
	})
	s.each("rejection_vectors", func(v vector) {
		if doc, err := Canonical([]byte(v.text("input_json"))); doc != nil || CodeOf(err) != BadRequest {
			v.Errorf("got %s, %v", doc, err)
		}
	})
}

func base64Vectors(s vector) {
	s.each("cases", func(v vector) {
		prefix := ""
		got, err := ParseBytes(v.text("input"))
		if v.has("prefix") {
			prefix = v.text("prefix")
			got, err = ParsePrefixed(v.text("input"), prefix, plain[int](v, "decoded_length"))
		}
		if v.expect("expected_accepted", err); err == nil {
			v.same("bytes", got, v.hex("decoded_hex"))
			v.same("text", []byte(prefix+got.String()), []byte(v.text("input")))
		}
	})
}

type zeros struct{}

func (zeros) Read(b []byte) (int, error) { clear(b); return len(b), nil }

func varintVectors(s vector) {
	prefixes := map[string][]byte{}
	s.each("prefix_cases", func(v vector) {
		prefix := v.hex("input_hex")
		length, err := ReadLength(bytes.NewReader(prefix))
		if v.expect("expected_accepted", err); err != nil {
			return
		}
		prefixes[v.text("id")] = prefix
		v.same("value", strconv.AppendUint(nil, length, 10), []byte(v.text("decoded_value_decimal")))
		written := binary.AppendUvarint(nil, length) // what AppendFrame uses, for lengths that no payload has
		if length <= 2*MaxFrameSize {
			frame := AppendFrame(nil, make([]byte, length))
			written = frame[:len(frame)-int(length)]
		}
		v.same("prefix", written, prefix)
	})
	s.each("length_limit_cases", func(v vector) {
		_, err := ReadFrame(io.MultiReader(bytes.NewReader(prefixes[v.text("prefix_case")]), zeros{}))
		v.expect("expected_within_limit", err)
		if plain[int](v, "max_payload_bytes") != MaxFrameSize || (err != nil && !errors.Is(err, ErrFrameTooLarge)) {
			v.Errorf("not held to the limit of %d: %v", MaxFrameSize, err)
		}
	})
}

func objectTypeVectors(s vector) {
	supported := plain[map[string]string](s, "supported_content_types")
	if supported[TypeContactSync] != "AccountContactSync" {
		s.Errorf("%s is not a supported type", TypeContactSync)
	}
	s.each("content_type_cases", func(v vector) {
		doc, err := Canonical([]byte(v.text("input_json")))
		must(v, err)
		typ, err := doc.Type()
		got := supported[typ]
		if err != nil {
			got = "invalid_type"
		} else if got == "" {
			got = "unsupported_type"
		}
		v.same("dispatch", []byte(got), []byte(v.text("expected")))
		v.same("preserved fields", v.override(doc, "expected_preserved_fields"), doc)
	})

	retype := func(v vector, doc Doc, replace, remove string) Doc {
		if v.has(replace) {
			return doc.With("$type", v.doc(replace))
		} else if v.has(remove) {
			return doc.Without("$type")
		}
		return doc
	}
	envelope, key := wire[Envelope](s, "signed_envelope.envelope"), wire[Key32](s, "signed_envelope.public_key")
	s.each("signed_envelope.cases", func(v vector) {
		doc := retype(v, envelope.JSON(), "type_override", "remove_type")
		v.expect("expected_signature_valid", v.network.VerifyDevice(doc, key, envelope.Signature, "device_signature"))
		v.expect("expected_signature_valid", Decode(doc, new(Envelope)))
	})

	auth := s.at("message_authentication")
	sealed := wire[Envelope](auth, "envelope")
	auth.each("cases", func(v vector) {
		aad := retype(v, sealed.AAD(v.network), "aad_type_override", "remove_aad_type")
		auth.over(v).opens(sealed.Payload, aad)
	})
}

// opens checks a case of authenticated decryption.
func (v vector) opens(payload Payload, aad []byte) {
	plaintext, err := payload.Open(v.base64("content_key"), aad)
	var want []byte
	if v.expect("expected_authenticated", err); err == nil {
		want = v.hex("plaintext_utf8_hex")
	}
	v.same("plaintext", plaintext, want)
}

func networkVectors(s vector) {
	s.each("format_cases", func(v vector) {
		v.expect("expected_accepted", Decode(v.raw("input"), new(Network)))
	})
	s.each("binding_cases", func(v vector) {
		data, want := []byte(v.text("input_json")), v.text("expected")
		var input []byte
		var err error
		switch operation := v.text("operation"); operation {
		case "device_signature":
			var e Envelope
			err = Decode(data, &e)
			input = v.network.Input(e.JSON(), operation)
		case "account_signature":
			var state DeviceState
			if err = Decode(data, &state); err == nil {
				must(v, state.Verify(v.network))
			}
			input = v.network.Input(state.JSON(), operation)
		case "local_input":
			// Input always writes the trusted context, so one that names another cannot come out of it.
			input = v.network.Input(Doc(data))
			if want == "context_mismatch" {
				v.same("context", Doc(input).Get("$context"), MustEncode(v.network))
				if bytes.Equal(input, data) || strings.Count(string(input), "$context") != 1 {
					v.Errorf("the input is %s", input)
				}
				return
			}
		}
		if want == "forbidden_wire_context" {
			if CodeOf(err) != BadRequest || !strings.Contains(err.Error(), "$context") {
				v.Errorf("got %v", err)
			}
			return
		}
		must(v, err)
		v.same("text", input, []byte(v.text("canonical_json")))
		v.same("bytes", input, v.hex("utf8_hex"))
		v.sameDigest(input, v.hex("sha256_hex"))
	})
	envelope, key := wire[Envelope](s, "signature_context.envelope"), wire[Key32](s, "signature_context.public_key")
	s.each("signature_context.cases", func(v vector) {
		n := wire[Network](v, "candidate_network_context")
		v.expect("expected_signature_valid", n.VerifyDevice(envelope.JSON(), key, envelope.Signature, "device_signature"))
	})
}

func x25519Vectors(s vector) {
	s.each("cases", func(v vector) {
		private, peer := v.x25519("private_key"), v.base64("peer_public_key")
		shared, err := keybox.Agree(private, peer)
		v.expect("expected_accepted", err)
		if err == nil {
			v.same("secret", shared, v.base64("expected_raw_shared_secret"))
		}

		secret, info, nonce := make([]byte, keybox.KeySize), []byte("info"), make([]byte, keybox.NonceSize)
		_, _, err = keybox.Seal(zeros{}, peer, secret, KeyBoxLabel, func([]byte) []byte { return info })
		v.expect("expected_accepted", err)

		// A box that is authentic under the raw secret, so that only the check for zero can refuse it.
		key, err := keybox.WrappingKey(v.base64("expected_raw_shared_secret"), KeyBoxLabel, info)
		must(v, err)
		sealed, err := keybox.Encrypt(key, nonce, secret, info)
		must(v, err)
		_, err = keybox.Open(private, peer, append(nonce, sealed...), KeyBoxLabel, info)
		v.expect("expected_accepted", err)
	})
}

func payloadVectors(s vector) {
	original := s.doc("input")
	// An envelope that also has a ciphertext of its own, which must not stand in for its payload.
	envelope := sampleEnvelope(s.T).JSON().With("payload", original).With("ciphertext", original.Get("ciphertext"))
	s.each("cases", func(v vector) {
		change := func(doc Doc, name string) Doc {
			if v.has("remove") {
				return doc.Without(name)
			}
			return doc.With(name, v.doc("value"))
		}
		doc := envelope
		if v.has("path") {
			if path := plain[[]string](v, "path"); len(path) == 0 {
				doc = change(doc, "payload")
			} else {
				doc = doc.With("payload", change(original, path[0]))
			}
		}
		v.expect("expected_valid", Decode(doc, new(Envelope)))
	})
}
