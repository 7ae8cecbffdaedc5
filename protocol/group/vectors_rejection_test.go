package group

import (
	"slices"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/protocol"
)

// rejection is a mutation that the vectors describe in words, and what its refusal must say.
type rejection struct {
	err  error
	says string
}

func (f fixture) testRejections(t *testing.T, v node) {
	a, b, c := f.actors["A"], f.actors["B"], f.actors["C"]
	enc := func(v any) protocol.Doc { return protocol.MustEncode(v) }
	list := func(accounts ...protocol.AccountID) []protocol.AccountID { return accounts }
	// next offers an event at a later sequence, so that only its content can be refused.
	next := func(s State, e Event) error {
		e.Sequence = s.Sequence + 1
		after, err := f.try(s, e)
		equal(t, "the state after a refusal", after, s)
		return err
	}
	signed := func(s State, who actor, doc protocol.Doc, epochs int64) Event {
		return Event{Sequence: s.Sequence + 1, Epoch: s.Epoch + epochs, Payload: f.n.Sign(doc, who.device, signatureField), Signer: who.Device}
	}
	body := func(s State, action Action) protocol.Doc {
		return must(protocol.Typed(action.wireType(), action)).With("group_id", enc(s.ID)).With("prev_hash", enc(s.Head))
	}
	act := func(s State, who actor, action Action, epochs int64) error {
		return next(s, signed(s, who, body(s, action), epochs))
	}
	edited := func(index int64, field string, value any) Event {
		e := f.chain[index]
		e.Payload = e.Payload.With(field, enc(value))
		return e
	}
	signedBy := func(e Event, who actor) Event { e.Signer = who.Device; return e }
	inEpoch := func(e Event, epoch int64) Event { e.Epoch = epoch; return e }
	twice := func(first, second Event) error { return next(must(f.try(f.after(2), first)), second) }
	same := func(name string) Event { return as[Event](named(f.list("same_value_updates", "cases"), name), "event") }
	ban := func(name string, step int) Event {
		return as[Event](named(f.list("ban_transitions", "cases"), name).list("steps")[step], "event")
	}
	request := func(label string) protocol.Doc { return named(f.list("member_requests"), label).at("request").doc() }
	application := request("B_application")
	underCertificate := func(field string, value any) error {
		return verifyRequest(f.n, application, as[protocol.Certificate](node(b.cert.JSON().With(field, enc(value)))))
	}
	withCertificates := func(certs ...protocol.Certificate) error {
		_, err := Page{Events: f.chain, Certificates: certs}.Signers(f.n)
		return err
	}
	stale := func(action Action) error {
		return next(f.after(2), signed(f.after(2), a, body(f.after(1), action), 0))
	}
	_, errRead := f.after(6).Member(b.Account)
	_, errLeft := f.after(13).Member(a.Account)
	equal(t, "reading after leaving", errLeft, error(ErrNotMember))
	steps := f.list("ownership_round_trip", "steps")
	promoted := must(f.try(f.after(3), signed(f.after(3), a, body(f.after(3), RoleUpdate{c.Account, RoleAdmin}), 0)))
	const (
		signature, head, epoch, banned = "signature is not valid", "does not follow the latest", "key epoch", "owner_bans_administrator_then_unbans"
	)

	cases := map[string]rejection{
		"member_public_key_tampering":   {verifyRequest(f.n, application.With("member_encryption_public_key", enc(PublicKey(NewSecret()))), b.cert), signature},
		"recovery_public_key_tampering": {verifyRequest(f.n, request("C_recovery").With("member_encryption_public_key", enc(PublicKey(NewSecret()))), c.cert), signature},
		"wrong_request_account":         {verifyRequest(f.n, application, c.cert), "another account"},
		"wrong_group":                   {verifyRequest(f.n, application.With("group_id", enc(f.other)), b.cert), signature},
		"wrong_network":                 {verifyRequest(protocol.Network(strings.Replace(string(f.n), "102:", "103:", 1)), application, b.cert), "does not derive"},
		"wrong_registry":                {verifyRequest(f.n[:len(f.n)-40]+protocol.Network(strings.Repeat("0", 40)), application, b.cert), signature},
		"forged_account_certificate":    {underCertificate("account_signature", protocol.Signature{}), signature},
		"replaced_device_signing_key":   {underCertificate("signing_public_key", c.cert.SigningKey), signature},
		"modified_certificate_account":  {underCertificate("account", c.Account), "another account"},

		"modified_prev_hash":            {next(f.after(1), edited(2, "prev_hash", f.after(0).Head)), signature},
		"resigned_wrong_previous_hash":  {next(f.after(1), signed(f.after(1), a, edited(2, "prev_hash", f.after(0).Head).Payload, 0)), head},
		"creation_after_initialization": {next(f.after(0), f.chain[0]), "exists already"},
		"deleted_management_event":      {next(f.after(1), f.chain[3]), "can admit"},
		"reordered_management_events":   {next(f.after(0), f.chain[2]), head},
		"duplicate_management_event":    {next(f.after(1), f.chain[1]), head},
		"member_forges_admin_result":    {act(f.after(1), b, Approval{Members: []Enrolment{{Account: c.Account}}}, 1), "can admit"},
		"banned_admin":                  {act(f.after(6), b, Removal{list(c.Account)}, 1), "is banned"},
		"former_owner":                  {act(f.after(12), a, Update{Name: new("x")}, 0), "only the group's owner"},
		"admin_removes_owner":           {act(f.after(2), b, Removal{list(a.Account)}, 1), "nobody can remove"},
		"unknown_management_type":       {next(f.after(2), signed(f.after(2), a, body(f.after(2), Close{}).With("$type", enc("meshline.group.future_update")), 0)), "not a kind"},
		"extension_tampering":           {next(f.after(8), edited(9, "future_data", 1)), signature},
		"wrong_actor_device":            {next(f.after(0), signedBy(f.chain[1], b)), signature},

		"concurrent_stale_head":                  {twice(as[Event](f.node, "concurrency", "first"), as[Event](f.node, "concurrency", "conflicting")), head},
		"repeated_same_value_group_update":       {twice(same("group_update"), same("group_update")), head},
		"repeated_same_value_role_update":        {twice(same("role_update"), same("role_update")), head},
		"repeated_same_value_unknown_attributes": {twice(same("unknown_attributes"), same("unknown_attributes")), head},
		"stale_same_value_update":                {stale(Update{Name: new(f.after(2).Name)}), head},
		"stale_same_value_role":                  {stale(RoleUpdate{b.Account, RoleAdmin}), head},
		"concurrent_same_value_updates":          {twice(same("group_update"), same("role_update")), head},
		"group_update_without_modifiable_fields": {next(f.after(2), signed(f.after(2), a, body(f.after(2), Update{}).With("future", enc(1)), 0)), "at least one property"},

		"banned_account_readmission":            {act(f.after(6), a, Approval{Members: []Enrolment{{Account: b.Account}}}, 1), "is banned"},
		"unbanned_account_is_not_member":        {act(f.after(7), b, Removal{list(c.Account)}, 1), "not a member"},
		"rejoined_account_is_not_administrator": {act(f.after(8), b, Removal{list(c.Account)}, 1), "can remove members"},
		"administrator_bans_owner":              {act(f.after(2), b, Ban{Accounts: list(a.Account)}, 1), "nobody can ban"},
		"administrator_bans_self":               {act(f.after(2), b, Ban{Accounts: list(b.Account)}, 1), "ban an administrator"},
		"administrator_bans_administrator":      {act(promoted, b, Ban{Accounts: list(c.Account)}, 1), "ban an administrator"},
		"ban_empty_accounts":                    {act(f.after(2), a, Ban{}, 0), "at least one"},
		"ban_duplicate_accounts":                {act(f.after(2), a, Ban{Accounts: list(b.Account, b.Account)}, 1), "distinct"},
		"ban_batch_contains_owner":              {act(f.after(2), a, Ban{Accounts: list(b.Account, a.Account)}, 1), "nobody can ban"},
		"ban_member_without_new_epoch":          {next(f.after(2), inEpoch(ban(banned, 0), 2)), epoch},
		"ban_nonmember_advances_epoch":          {next(f.after(2), inEpoch(ban("nonmember_repeated_ban_and_unban", 0), 3)), epoch},
		"unban_advances_epoch":                  {twice(ban(banned, 0), inEpoch(ban(banned, 1), 5)), epoch},
		"repeated_ban_old_head":                 {twice(ban(banned, 0), ban(banned, 0)), head},

		"no_current_read_permission":         {errRead, "is banned"},
		"missing_signer_certificate":         {withCertificates(a.cert), "is missing"},
		"duplicate_signer_certificate":       {withCertificates(a.cert, b.cert, a.cert), "two certificates"},
		"leave_account_certificate_mismatch": {next(f.after(12), signedBy(f.chain[13], f.actors["different_account"])), "only leave for itself"},
		"leave_account_tampering":            {next(f.after(12), edited(13, "account", c.Account)), signature},
		"leave_missing_account":              {next(f.after(12), signed(f.after(12), a, f.chain[13].Payload.Without("account"), 1)), "account is missing"},
		"former_transfer_after_ownership_returns": {
			next(must(f.try(f.after(11), as[Event](steps[0], "event"), as[Event](steps[1], "event"))), as[Event](f.node, "ownership_round_trip", "replay_event")), head},
	}
	creation := f.chain[0]
	creation.Payload = f.n.Sign(creation.Payload.With("prev_hash", protocol.Doc("null")), a.device, signatureField)
	_, errCreation := f.try(f.after(-1), creation)
	cases["unexpected_creation_prev_hash"] = rejection{errCreation, "must not be null"}

	each(t, v.list(), func(t *testing.T, c node) {
		if r := cases[c.str("name")]; r.err == nil || !strings.Contains(r.err.Error(), r.says) {
			t.Errorf("%s\ngot %v, want %q", c.str("mutation"), r.err, r.says)
		}
	})

	// Whichever one administration event a host withholds or moves, the chain does not verify.
	admin := slices.Delete(slices.Clone(f.chain), 14, 15)
	for i := range len(admin) - 1 {
		swapped := slices.Clone(admin)
		swapped[i].Payload, swapped[i+1].Payload = swapped[i+1].Payload, swapped[i].Payload
		swapped[i].Signer, swapped[i+1].Signer = swapped[i+1].Signer, swapped[i].Signer
		for _, events := range [][]Event{swapped, slices.Delete(slices.Clone(admin), i, i+1)} {
			if _, err := f.try(f.after(-1), events...); err == nil {
				t.Errorf("the chain verifies with event %d withheld or moved", i)
			}
		}
	}
}
