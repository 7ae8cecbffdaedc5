package group

import (
	"maps"
	"slices"
	"testing"

	"github.com/godwit-im/godwit/internal/testkit/vectors"
	"github.com/godwit-im/godwit/protocol"
)

type actor struct {
	Sender
	device *protocol.Device
	cert   protocol.Certificate
}

// fixture is the vectors' administration chain.
type fixture struct {
	node
	n       protocol.Network
	other   ID // the group of the keying section
	actors  map[string]actor
	signers protocol.Devices
	chain   []Event
}

func newFixture(t *testing.T, s vectors.Section) fixture {
	f := fixture{node: node(must(protocol.Canonical(s.At(t, "/management_chain")))), n: protocol.Network(s.Network)}
	f.actors, f.signers = map[string]actor{}, protocol.Devices{}
	s.DecodeAt(t, "/keying/input/group_id", &f.other)
	add := func(label string, seed protocol.Key32, cert protocol.Certificate) {
		equal(t, "certificate of "+label, cert.Verify(f.n), nil)
		f.actors[label] = actor{Sender{cert.Account, cert.ID(f.n)}, protocol.NewDevice(seed, seed), cert}
		f.signers[cert.ID(f.n)] = cert
	}
	for _, a := range f.list("actors") {
		add(a.str("label"), a.key("signing_private_key"), as[protocol.Certificate](a, "certificate"))
	}
	for _, c := range f.list("signer_account_binding", "cases") {
		add(c.str("name"), f.list("actors")[0].key("signing_private_key"), as[protocol.Certificate](c, "certificate"))
	}
	f.actors["A2"], f.actors["actor_A"] = f.actors["same_account"], f.actors["A"]
	for _, link := range f.list("chain") {
		f.chain = append(f.chain, as[Event](link, "event"))
	}
	return f
}

func (f fixture) try(s State, events ...Event) (State, error) {
	for _, e := range events {
		var step Step
		var err error
		if s, step, err = s.Apply(f.n, e, f.signers); err != nil || step.Rejected != nil {
			return s, protocol.First(err, step.Rejected)
		}
	}
	return s, nil
}

// after returns the state once chain[index] has been applied; -1 is before the creation.
func (f fixture) after(index int64) State {
	return must(f.try(State{ID: as[ID](f.node, "group_id"), Host: as[protocol.RelayID](f.node, "relay_id")}, f.chain[:index+1]...))
}

// follow applies a step's event, and compares whatever the step expects.
func (f fixture) follow(t *testing.T, s State, step node) State {
	t.Helper()
	e := as[Event](step, "event")
	next, got, err := s.Apply(f.n, e, f.signers)
	if err != nil || got.Rejected != nil {
		t.Fatalf("event %d: %v, %v", e.Sequence, err, got.Rejected)
	}
	for _, name := range []string{"management_hash", "expected_hash", "management_head_hash_before_and_after"} {
		if step.has(name) {
			equal(t, name, next.Head.String(), step.str(name))
		}
	}
	if step.has("management_head_hash_before_and_after") {
		equal(t, "head", next.Head, s.Head)
	}
	if step.has("signing_input_utf8_hex") {
		equal(t, "signing input", f.n.Input(e.Payload, signatureField), step.hex("signing_input_utf8_hex"))
	}
	if step.has("hash_input_utf8_hex") {
		equal(t, "hash input", f.n.Input(e.Payload), step.hex("hash_input_utf8_hex"))
	}
	if step.has("expected_removed_accounts") {
		equal(t, "removed", slices.Sorted(slices.Values(got.Removed)), slices.Sorted(slices.Values(as[[]protocol.AccountID](step, "expected_removed_accounts"))))
	}
	if step.has("expected_projection") {
		want := step.at("expected_projection")
		bans := protocol.MustEncode(slices.Sorted(slices.Values(as[[]string](want, "bans")))) // a set
		equal(t, "projection", string(projection(next)), string(want.doc().With("bans", bans)))
	}
	return next
}

func projection(s State) protocol.Doc {
	members := map[protocol.AccountID]any{}
	for account, m := range s.Members {
		members[account] = map[string]any{"account": account, "role": m.Role, "member_encryption_public_key": m.Key}
	}
	return protocol.MustEncode(map[string]any{
		"head": s.Head, "status": s.Summary().Status, "members": members, "bans": slices.Sorted(maps.Keys(s.Bans)),
		"name": s.Name, "description": s.Description, "member_capacity": s.Capacity, "invite_policy": s.Policy,
		"client_secret_commitment": s.Commitment,
	})
}

// verifyRequest checks an application or a recovery request.
func verifyRequest(n protocol.Network, doc protocol.Doc, signer protocol.Certificate) error {
	if typ, _ := doc.Type(); typ == typeApplication {
		return as[Application](node(doc)).Verify(n, signer)
	}
	return as[Recovery](node(doc)).Verify(n, signer)
}

func flip(doc protocol.Doc, field string) protocol.Doc {
	b := as[protocol.Bytes](node(doc), field)
	b[0] ^= 1
	return doc.With(field, protocol.MustEncode(b))
}

// parts runs a test for each part of a section, and fails for a part that has none.
func parts(t *testing.T, section node, inputs []string, tests map[string]func(*testing.T, node)) {
	for name, value := range section.doc().Members() {
		if test := tests[name]; test != nil {
			t.Run(name, func(t *testing.T) { test(t, node(value)) })
		} else if !slices.Contains(inputs, name) {
			t.Errorf("no test reads %s", name)
		}
	}
}

func testChain(t *testing.T, s vectors.Section) {
	f := newFixture(t, s)
	inputs := []string{"scope", "actors", "relay_id", "nonce", "group_id", "initial_client_group_secret", "rotated_client_group_secret"}
	parts(t, f.node, inputs, map[string]func(*testing.T, node){
		"chain": func(t *testing.T, v node) {
			state := f.after(-1)
			for _, link := range v.list() {
				state = f.follow(t, state, link)
			}
			equal(t, "first commitment", f.after(0).Commitment, Commit(f.n, state.ID, f.key("initial_client_group_secret")))
			equal(t, "last commitment", state.Commitment, Commit(f.n, state.ID, f.key("rotated_client_group_secret")))
			approval := as[Operation](node(f.chain[1].Payload))
			equal(t, "signed anew", must(f.after(0).Sign(f.n, f.actors["A"].device, approval.Action)).JSON(), approval.JSON())
		},
		"member_requests": func(t *testing.T, v node) {
			for _, r := range v.list() {
				equal(t, r.str("label"), verifyRequest(f.n, r.at("request").doc(), f.actors[r.str("actor")].cert), nil)
				equal(t, "signing input", f.n.Input(r.at("request").doc(), signatureField), r.hex("signing_input_utf8_hex"))
			}
		},
		"automatic_rotation": func(t *testing.T, v node) {
			equal(t, "epoch", f.follow(t, f.after(4), v).Epoch, v.num("event", "epoch"))
		},
		"sync_response": func(t *testing.T, v node) {
			page, g := must(ReadPage(v)), f
			g.signers = must(page.Signers(f.n))
			equal(t, "state", must(g.try(f.after(-1), page.Events...)), f.after(15))
		},
		"hash_metadata_exclusion": func(t *testing.T, v node) {
			for _, name := range []string{"original", "changed_metadata"} {
				next, _, err := f.after(0).Next(f.n, f.actors["A"].Account, as[Operation](v, name, "payload"), v.num(name, "sequence"))
				equal(t, name, must(next, err).Head.String(), v.str("expected_hash"))
			}
		},
		"rejection_cases": f.testRejections,
		"sync_certificate_cases": func(t *testing.T, v node) {
			each(t, v.list(), func(t *testing.T, c node) {
				page := must(ReadPage(f.at("sync_response")))
				if page.Certificates = nil; c.has("empty_page") {
					page.Events = nil
				}
				for _, label := range as[[]string](c, "certificate_actors") {
					cert := f.actors[label].cert
					if c.has("invalidate_device_signature_of") && c.str("invalidate_device_signature_of") == label {
						cert = as[protocol.Certificate](node(flip(cert.JSON(), signatureField)))
					}
					page.Certificates = append(page.Certificates, cert)
				}
				_, err := page.Signers(f.n)
				equal(t, "valid", err == nil, c.is("expected_certificate_set_valid"))
			})
		},
		"signer_account_binding": func(t *testing.T, v node) {
			each(t, v.list("cases"), func(t *testing.T, c node) {
				e := f.chain[v.num("event_index")]
				e.Signer = as[protocol.DeviceID](c, "signer_device_id")
				equal(t, "signature", as[Operation](node(e.Payload)).Verify(f.n, f.signers[e.Signer]) == nil, c.is("expected_signature_valid"))
				next, err := f.try(f.after(v.num("event_index")-1), e)
				equal(t, "accepted", err == nil && next.Head.String() == v.str("expected_management_hash"), c.is("expected_accepted"))
			})
		},
		"member_request_account_binding": func(t *testing.T, v node) {
			for _, r := range v.list("requests") {
				each(t, v.list("cases"), func(t *testing.T, c node) {
					doc, cert := r.at("request").doc(), f.actors[c.str("certificate_source")].cert
					if c.has("request_account") {
						doc = doc.With("account", c.at("request_account").doc())
					}
					// A host verifies with its session's own certificate.
					inSession, err := string(cert.Account) == c.str("session_account"), verifyRequest(f.n, doc, cert)
					equal(t, "binding", inSession && protocol.CodeOf(err) != protocol.Forbidden, c.is("expected_account_binding_valid"))
					equal(t, "signature", protocol.CodeOf(err) != protocol.InvalidSignature, c.is("expected_signature_valid"))
				})
			}
		},
		"concurrency": func(t *testing.T, v node) {
			equal(t, "start", f.after(2).Head.String(), v.str("starting_hash"))
			state := must(f.try(f.after(2), as[Event](v, "first")))
			_, err := f.try(state, as[Event](v, "conflicting"))
			equal(t, "conflict", protocol.CodeOf(err), protocol.StateConflict)
			equal(t, "retry", must(f.try(state, as[Event](v, "retry"))).Head.String(), v.str("retry_expected_hash"))
		},
		"same_value_updates": func(t *testing.T, v node) {
			each(t, v.list("cases"), func(t *testing.T, c node) { f.follow(t, f.after(v.num("starting_event_index")), c) })
		},
		"ownership_round_trip": func(t *testing.T, v node) {
			state := f.after(v.num("starting_event_index"))
			for _, step := range v.list("steps") {
				state = f.follow(t, state, step)
			}
			next, _, err := state.Next(f.n, state.Owner, as[Operation](v, "replay_event", "payload"), state.Sequence+1)
			equal(t, "replay", string(protocol.CodeOf(err)), v.str("expected_replay_error"))
			equal(t, "state", next, state)
		},
		"ban_transitions": func(t *testing.T, v node) {
			each(t, v.list("cases"), func(t *testing.T, c node) {
				state := f.after(v.num("starting_event_index"))
				equal(t, "epoch", state.Epoch, v.num("starting_key_epoch"))
				for _, step := range c.list("steps") {
					state = f.follow(t, state, step)
				}
			})
		},
		"visibility": func(t *testing.T, v node) {
			each(t, v.list("cases"), func(t *testing.T, c node) {
				var access Access
				for _, i := range as[[][2]*int64](c, "intervals") {
					if access = access.Open(*i[0]); i[1] != nil {
						access = access.Close(*i[1] + 1)
					}
				}
				var seen []int64
				for _, e := range v.list("timeline") {
					if readable, _ := access.Stretch(e.num("sequence")); e.str("kind") == "management" || readable && e.is("retained") {
						seen = append(seen, e.num("sequence"))
					}
				}
				equal(t, "visible", seen, as[[]int64](c, "expected_sequences"))
			})
		},
	})
}
