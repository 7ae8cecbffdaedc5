package group

import (
	"testing"

	"github.com/godwit-im/godwit/internal/testkit/vectors"
	"github.com/godwit-im/godwit/protocol"
)

func testNotification(t *testing.T, s vectors.Section) {
	f, section := newFixture(t, s), nodeOf(s)
	base := node(must(protocol.Canonical(s.At(t, "/encrypted_nicknames/messages/0"))))
	sender, event := f.actors[base.str("actor")], as[Event](base, "event")
	var secret protocol.Key32
	for _, in := range node(must(protocol.Canonical(s.At(t, "/encrypted_nicknames/epoch_inputs")))).list() {
		if in.num("epoch") == event.Epoch {
			secret = in.key("epoch_application_secret")
		}
	}
	// apply reads an envelope in the base's place in the timeline.
	apply := func(envelope protocol.Doc) Step {
		e := event
		e.Payload = envelope
		_, step, err := f.after(base.num("starting_event_index")).Apply(f.n, e, f.signers)
		return must(step, err)
	}
	edited := func(c node, doc protocol.Doc) protocol.Doc {
		if c.has("remove") {
			return doc.Without(as[[]string](c, "remove")...)
		}
		return doc.With("notify", c.at("set", "notify").doc())
	}

	// A host answers retry_cases, and its own tests run them.
	inputs := []string{"base_envelope", "signing_private_key", "signing_public_key", "retry_methods", "retry_cases"}
	parts(t, section, inputs, map[string]func(*testing.T, node){
		"variants": func(t *testing.T, v node) {
			each(t, v.list(), func(t *testing.T, c node) {
				step := apply(c.at("envelope").doc())
				m := must(step.Message, step.Rejected)
				equal(t, "notify", m.Notify, c.is("expected_allows_push"))
				equal(t, "input", f.n.Input(m.JSON(), signatureField), c.hex("signing_input_utf8_hex"))
				equal(t, "signed anew", f.n.Sign(m.JSON().Without(signatureField), sender.device, signatureField), m.JSON())
				plaintext := must(m.Open(f.n, step.Sender, secret))
				equal(t, "plaintext", plaintext, base.hex("plaintext_utf8_hex"))
				if c.str("name") != "explicit_false" { // which is never written
					equal(t, "sealed anew", must(m.Seal(f.n, base.random("message_nonce"), sender.device, sender.Sender, secret, plaintext)).JSON(), m.JSON())
				}
			})
		},
		"field_cases": func(t *testing.T, v node) {
			each(t, v.list(), func(t *testing.T, c node) {
				unsigned := edited(c, section.at("base_envelope").doc()).Without(signatureField)
				step := apply(f.n.Sign(unsigned, sender.device, signatureField))
				if equal(t, "valid", step.Rejected == nil, c.is("expected_format_valid")); step.Rejected == nil {
					equal(t, "notify", step.Message.Notify, c.is("expected_allows_push"))
				}
			})
		},
		"signature_tampering": func(t *testing.T, v node) {
			each(t, v.list(), func(t *testing.T, c node) {
				equal(t, "valid", apply(edited(c, c.at("envelope").doc())).Rejected == nil, c.is("expected_signature_valid"))
			})
		},
	})
}
