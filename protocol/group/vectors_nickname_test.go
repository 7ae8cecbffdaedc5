package group

import (
	"strings"
	"testing"

	"github.com/godwit-im/godwit/internal/testkit/vectors"
	"github.com/godwit-im/godwit/protocol"
)

type nicknameFixture struct {
	fixture
	messages []node
	secrets  map[int64]protocol.Key32
}

// read verifies a named message from its own place in the chain, and decrypts it.
func (f nicknameFixture) read(name string) (Event, Step, Plaintext, error) {
	m := named(f.messages, name)
	e := as[Event](m, "event")
	_, step, err := f.after(m.num("starting_event_index")).Apply(f.n, e, f.signers)
	plaintext := must(must(step, protocol.First(err, step.Rejected)).Message.Open(f.n, step.Sender, f.secrets[e.Epoch]))
	p, err := ReadPlaintext(plaintext, e.Sequence)
	return e, step, p, err
}

func (f nicknameFixture) wantNicknames(t *testing.T, got Nicknames, want node) {
	t.Helper()
	expected := Nicknames{}
	for label, value := range want.doc().Members() {
		expected[f.actors[label].Account] = Nickname{node(value).str("nickname"), node(value).num("sequence")}
	}
	equal(t, "nicknames", got, expected)
}

func testNicknames(t *testing.T, s vectors.Section) {
	section := nodeOf(s)
	f := nicknameFixture{newFixture(t, s), section.list("messages"), map[int64]protocol.Key32{}}
	id := f.after(-1).ID
	for _, in := range section.list("epoch_inputs") {
		f.secrets[in.num("epoch")] = EpochSecret(f.n, id, in.num("epoch"), in.key("client_group_secret"), in.key("relay_epoch_secret"))
	}
	// A host answers retry_cases, and its own tests run them.
	parts(t, section, []string{"scope", "additional_device", "retry_cases"}, map[string]func(*testing.T, node){
		"epoch_inputs": func(t *testing.T, v node) {
			for _, in := range v.list() {
				equal(t, "secret", f.secrets[in.num("epoch")], in.key("epoch_application_secret"))
				equal(t, "commitment", Commit(f.n, id, in.key("client_group_secret")).String(), in.str("client_secret_commitment"))
			}
		},
		"messages": func(t *testing.T, v node) {
			each(t, v.list(), func(t *testing.T, m node) {
				f.follow(t, f.after(m.num("starting_event_index")), m)
				e, step, p, err := f.read(m.str("name"))
				equal(t, "sender", string(step.Sender.Account), m.str("expected_sender_account"))
				valid := as[*bool](m, "expected_business_valid")
				equal(t, "refused", err != nil, valid != nil && !*valid)
				equal(t, "an update", p.Nickname != nil, valid != nil && *valid)
				key, aad := step.Message.key(f.n, step.Sender, f.secrets[e.Epoch])
				equal(t, "key", key, m.key("message_key"))
				equal(t, "AAD", aad, m.hex("message_aad_utf8_hex"))
				sender := f.actors[m.str("actor")]
				sealed := must(step.Message.Seal(f.n, m.random("message_nonce"), sender.device, sender.Sender, f.secrets[e.Epoch], m.hex("plaintext_utf8_hex")))
				equal(t, "envelope", sealed.JSON(), e.Payload)
			})
		},
		"field_cases": func(t *testing.T, v node) {
			each(t, v.list(), func(t *testing.T, c node) {
				doc := named(f.messages, "administrator_set").at("plaintext").doc().Without("nickname")
				if !c.has("omit") {
					doc = doc.With("nickname", c.at("value").doc())
				}
				p, err := ReadPlaintext(doc, 30)
				if equal(t, "valid", err == nil, c.is("expected_valid")); err == nil {
					equal(t, "value", p.Nickname.Nickname, as[*string](c, "value"))
				}
			})
		},
		"authentication_cases": func(t *testing.T, v node) { each(t, v.list(), f.testAuthentication) },
		"local_cases":          func(t *testing.T, v node) { each(t, v.list(), f.testLocalState) },
		"management_preservation": func(t *testing.T, v node) {
			each(t, v.list(), func(t *testing.T, c node) {
				state, names := f.after(c.num("starting_event_index")), Nicknames{}
				e, step, p, _ := f.read(c.str("nickname_message"))
				names.Set(state, step.Sender.Account, step.Sender.Account, e.Sequence, *p.Nickname)
				for _, next := range c.list("steps") {
					state = f.follow(t, state, next)
					names.Prune(state, step.Sender.Account)
				}
				want := c.at("expected_local_nickname")
				equal(t, "nicknames", names, Nicknames{as[protocol.AccountID](want, "account"): {want.str("nickname"), want.num("sequence")}})
			})
		},
		"history_omission": func(t *testing.T, v node) {
			state, names := f.after(-1), Nicknames{}
			for _, e := range f.chain {
				if e.Sequence == v.num("omitted_sequence") {
					continue
				}
				next, step, err := state.Apply(f.n, e, f.signers)
				if state = must(next, err); !step.Message.IsZero() {
					p := must(ReadPlaintext(must(step.Message.Open(f.n, step.Sender, f.secrets[e.Epoch])), e.Sequence))
					names.Set(state, state.Owner, step.Sender.Account, e.Sequence, *p.Nickname)
				}
			}
			f.wantNicknames(t, names, v.at("expected_local_nicknames"))
			equal(t, "head", state.Head.String(), v.str("expected_management_head"))
		},
	})
}

func (f nicknameFixture) testAuthentication(t *testing.T, c node) {
	e := as[Event](named(f.messages, c.str("message")), "event")
	n, doc, signer := f.n, e.Payload, f.signers[e.Signer]
	if c.has("certificate_source") {
		signer = f.actors[strings.TrimPrefix(c.str("certificate_source"), "signer_account_binding.cases.")].cert
	} else {
		switch mutation := c.str("mutation"); mutation {
		case "flip_ciphertext_byte", "flip_nonce_byte":
			doc = doc.With("payload", flip(doc.Get("payload"), strings.Split(mutation, "_")[1]))
		case "replace_group_id":
			doc = doc.With("group_id", protocol.MustEncode(f.other))
		case "replace_network_context":
			n = protocol.Network(strings.Replace(string(n), "102:", "103:", 1))
		default:
			t.Fatalf("unknown mutation %s", mutation)
		}
	}
	m := as[Envelope](node(doc))
	equal(t, "signature", m.Verify(n, signer) == nil, c.is("expected_signature_valid"))
	_, err := m.Open(n, Sender{signer.Account, signer.ID(f.n)}, f.secrets[e.Epoch])
	equal(t, "AEAD", err == nil, c.is("expected_aead_valid"))
}

func (f nicknameFixture) testLocalState(t *testing.T, c node) {
	reader, names := f.actors[c.str("receiver")].Account, Nicknames{}
	state := State{ID: as[ID](c, "group_id"), Members: map[protocol.AccountID]Member{}}
	for label, since := range as[map[string]int64](c, "sender_membership_starts") {
		state.Members[f.actors[label].Account] = Member{Role: RoleMember, Since: since}
	}
	state.Members[reader] = Member{Role: RoleMember, Since: c.num("receiver_membership_start")}
	f.wantNicknames(t, names, c.at("expected_initial_local_nicknames"))
	for _, step := range c.list("steps") {
		applied := false
		switch {
		case step.has("key_available"):
		case step.has("message"):
			e, verified, p, _ := f.read(step.str("message"))
			here := state
			here.Members = map[protocol.AccountID]Member{verified.Sender.Account: {Role: RoleMember}}
			if _, err := here.readMessage(f.n, e, f.signers[e.Signer]); err == nil && p.Nickname != nil {
				applied = names.Set(state, reader, verified.Sender.Account, e.Sequence, *p.Nickname)
			}
		case step.has("management_event_index"):
			state = f.after(step.num("management_event_index"))
			names.Prune(state, reader)
		case step.has("clear_local_data"):
			clear(names)
		}
		equal(t, "applied", applied, step.str("expected_result") == "applied")
		f.wantNicknames(t, names, step.at("expected_local_nicknames"))
	}
}
