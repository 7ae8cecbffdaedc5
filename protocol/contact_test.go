package protocol_test

import (
	"testing"

	. "github.com/godwit-im/godwit/protocol"
)

func TestGrantLivesAsLongAsASigner(t *testing.T) {
	old, friend := newPerson(t), newPerson(t)
	next := old.newDevice(t)
	grant := NewGrant(net, old.device, old.id, friend.id)
	if err := grant.Verify(net, next.devices(), now); ReasonOf(err) != ReasonDeadGrant {
		t.Errorf("with its only signer gone: %v", err)
	}
	if !grant.Prune(net, next.devices()).JSON().Equal(grant.JSON()) {
		t.Error("pruning took the last signature")
	}
	endorsed := decoded[Grant](t, grant.Endorse(net, next.device).JSON())
	wantCode(t, "the old signer", endorsed.Verify(net, old.devices(), now), "")
	wantCode(t, "the new signer", endorsed.Verify(net, next.devices(), now), "")
	if len(grant.Signatures) != 1 || len(endorsed.Prune(net, next.devices()).Signatures) != 1 {
		t.Error("endorsing changed the original, or pruning kept a former device")
	}
}

func TestAuthorization(t *testing.T) {
	owner, guest, other := newPerson(t), newPerson(t), newPerson(t)
	invite, err := NewInvite(net, owner.device, owner.id, now.Add(day))
	must(t, err)
	byInvite := decoded[Authorization](t, invite.JSON())
	byGrant := decoded[Authorization](t, NewGrant(net, owner.device, owner.id, guest.id).JSON())

	wantCode(t, "a grant", byGrant.Verify(net, guest.id, owner.id, owner.devices(), now), "")
	wantCode(t, "another's grant", byGrant.Verify(net, other.id, owner.id, owner.devices(), now), Forbidden)
	wantCode(t, "a grant reversed", byGrant.Verify(net, owner.id, guest.id, guest.devices(), now), Forbidden)
	wantCode(t, "an invite", byInvite.Verify(net, other.id, owner.id, owner.devices(), now), "")
	wantCode(t, "another's invite", byInvite.Verify(net, guest.id, other.id, other.devices(), now), Forbidden)
	wantCode(t, "an expired invite", byInvite.Verify(net, guest.id, owner.id, owner.devices(), now.Add(day)), Forbidden)
	wantCode(t, "a former device's invite", byInvite.Verify(net, guest.id, owner.id, owner.newDevice(t).devices(), now), Forbidden)
	wantCode(t, "none", Authorization{}.Verify(net, guest.id, owner.id, owner.devices(), now), Forbidden)

	query, err := NewDeviceQuery(net, guest.device, guest.cert, owner.id, byInvite, now)
	must(t, err)
	wantCode(t, "a query", query.Verify(net), "")
	wantCode(t, "a redirected query", decoded[DeviceQuery](t, query.JSON().With("account", MustEncode(other.id))).Verify(net), InvalidSignature)
}

func TestConsent(t *testing.T) {
	a, b, other := newPerson(t), newPerson(t), newPerson(t)
	sibling, envelope := a.newDevice(t), a.send(t, b, "{}").Envelope
	state, grant := a.state(t, 1), NewGrant(net, a.device, a.id, b.id)
	both, err := NewDeviceState(net, a.key, 2, []Certificate{a.cert, sibling.cert})
	must(t, err)
	for name, c := range map[string]struct {
		state DeviceState
		grant Grant
		want  Code
	}{
		"as made":                   {state, grant, ""},
		"another's state":           {other.state(t, 1), grant, BadRequest},
		"without the sender":        {sibling.state(t, 1), grant, BadRequest},
		"a forged state":            {decoded[DeviceState](t, state.JSON().With("revision", Doc("9"))), grant, InvalidSignature},
		"a grant to someone else":   {state, NewGrant(net, a.device, a.id, other.id), BadRequest},
		"a grant by another device": {both, NewGrant(net, sibling.device, a.id, b.id), Forbidden},
	} {
		wantCode(t, name, Consent{DeviceState: c.state, Grant: c.grant}.Verify(net, envelope, now), c.want)
	}
	decodesAs[Consent](t, MustEncode(Consent{DeviceState: state, Grant: grant}),
		change{"note", text(1024), ""}, change{"note", text(1025), BadRequest}, change{"note", "", BadRequest},
		change{"grant", nil, BadRequest}, change{"godwit_card", "not a card", ""},
	)
}

func TestContactRecords(t *testing.T) {
	me, friend := newPerson(t), newPerson(t)
	from, to := NewGrant(net, friend.device, friend.id, me.id), NewGrant(net, me.device, me.id, friend.id)
	record := MustEncode(ContactRecord{Account: friend.id, Status: ContactActive, GrantFrom: from, GrantTo: to})
	decodesAs[ContactRecord](t, record,
		change{"status", ContactDeleted, BadRequest}, change{"status", "blocked", BadRequest},
		change{"grant_from_contact", to, BadRequest}, change{"grant_to_contact", from, BadRequest},
		change{"alias", " ", BadRequest}, change{"alias", text(257), BadRequest},
	)
	decodesAs[ContactSync](t, Doc(`{}`),
		change{"records", []Doc{record, record}, BadRequest},
		change{"records", []Doc{Doc(`{}`), record, Doc(`7`)}, ""}, // bad records do not spoil their batch
	)
}
