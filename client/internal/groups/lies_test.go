package groups_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/relaystore"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

const network = protocol.OpenNetwork

// puppet is an account that the host's operator has made up.
type puppet struct {
	group.Enrolment
	device *protocol.Device
	cert   protocol.Certificate
}

func newPuppet() puppet {
	device := protocol.NewDevice(group.NewSecret(), group.NewSecret())
	cert := must(protocol.NewCertificate(network, neo.GenerateKey(), device, time.Now(), time.Now().Add(time.Hour)))
	return puppet{group.Enrolment{Account: cert.Account, Key: group.PublicKey(group.NewSecret()), Naming: group.Named("Mallory")}, device, cert}
}

func (h hostStore) store(table, key string, value any) {
	h.check(h.Put(table, relaystore.Record{Key: h.log.ID + "/" + key, Value: must(json.Marshal(value))}))
}

// admitting returns an event by which the puppet admits itself, next in the chain.
func (h hostStore) admitting(p puppet) group.Event {
	state, _, err := relaystore.Table[group.State]("group.state").Get(h, h.log.ID)
	op := must(must(state, err).Sign(network, p.device, group.Approval{Members: []group.Enrolment{p.Enrolment}}))
	h.store("group.certificate", string(p.cert.ID(network)), p.cert)
	return group.Event{Epoch: state.Epoch + 1, Payload: op.JSON(), Signer: p.cert.ID(network)}
}

func TestALyingHostGainsNoMemberAndNoKey(t *testing.T) {
	for says, lie := range map[string]func(hostStore){
		"not a member of the group": func(h hostStore) { h.add(h.admitting(newPuppet())) },
		"signature is not valid": func(h hostStore) {
			forged := h.admitting(newPuppet())
			forged.Signer = h.last("create").Signer
			h.add(forged)
		},
		"not a kind of administration event": func(h hostStore) {
			e := h.last("ban")
			e.Payload = e.Payload.With("$type", protocol.Doc(`"meshline.group.future"`))
			h.put(e)
		},
		"key epoch does not follow": func(h hostStore) {
			h.check(h.Remove(h.log, h.last("unban").Sequence))
			h.check(h.Remove(h.log, h.last("removal").Sequence))
		},
		"does not follow the latest one: withheld": func(h hostStore) { h.check(h.Remove(h.log, h.last("removal").Sequence)) },
		"does not follow the latest one: reordered": func(h hostStore) {
			a, b := h.last("removal"), h.last("unban")
			a.Sequence, b.Sequence = b.Sequence, a.Sequence
			h.put(a)
			h.put(b)
		},
		"does not follow the latest one: replayed": func(h hostStore) {
			again := h.last("approval")
			again.Epoch = h.last("unban").Epoch + 1
			h.add(again)
		},
	} {
		t.Run(says, func(t *testing.T) {
			host, all := crew(t, "Bob", "Carol")
			alice, bob, carol := all[0], all[1], all[2]
			alice.do(client.GroupPromote, bob)
			alice.Open(offline)
			queued := alice.Say(alice.group, "for members only")
			bob.do(client.GroupRemove, carol)
			bob.say("Carol is out")
			bob.Must(bob.ManageGroup(t.Context(), bob.group, client.GroupBan, carol.ID))
			bob.do(client.GroupUnban, carol)
			bob.Stop()
			var before int
			asOperator(t, host, alice.group, func(h hostStore) {
				for strings.Contains(says, "withheld") && h.last("message").Sequence > h.last("removal").Sequence {
					h.check(h.Remove(h.log, h.last("message").Sequence))
				}
				lie(h)
				before = len(h.events())
			})

			alice.Open(online)
			cause, _, _ := strings.Cut(says, ":")
			if info := alice.awaitState(client.GroupPaused); !strings.Contains(info.Note, cause) || strings.Contains(roles(info), "Mallory") || !alice.chat().ReadOnly {
				t.Errorf("Alice has %+v", info)
			}
			wantError(t, alice.RotateGroup(t.Context(), alice.group), client.CodeBadRelay, "paused")
			wantError(t, refusal(alice.Send(t.Context(), alice.group, client.Outgoing{Text: "x"})), client.CodeNotAllowed, "paused")
			alice.sync()
			alice.awaitMessage(queued, func(m client.Message) bool { return m.State == client.Queued && strings.Contains(m.Reason, "paused") })
			alice.Stop()
			asOperator(t, host, alice.group, func(h hostStore) {
				if staged := must(h.Scan("group.staged", relaystore.Keys{})); len(staged) != 0 || len(h.events()) != before {
					t.Errorf("Alice has uploaded %d boxes and %d events", len(staged), len(h.events())-before)
				}
			})
		})
	}
}

func TestAPausedGroupGoesOnOnceTheHostIsPutRight(t *testing.T) {
	host, all := crew(t, "Bob")
	alice, bob := all[0], all[1]
	bob.Stop()
	alice.Must(alice.UpdateGroup(t.Context(), alice.group, client.GroupUpdate{Name: new("true")}))
	alice.say("after")
	var genuine group.Event
	asOperator(t, host, alice.group, func(h hostStore) {
		genuine = h.last("update")
		forged := genuine
		forged.Payload = forged.Payload.With("name", protocol.Doc(`"false"`))
		h.put(forged)
	})
	bob.Open()
	if info := bob.awaitState(client.GroupPaused); info.Name != "crew" || len(bob.Texts(bob.group)) != 0 {
		t.Errorf("Bob went past the forgery: %+v", info)
	}
	asOperator(t, host, alice.group, func(h hostStore) { h.put(genuine) })
	bob.sees("after")
	if info := bob.awaitState(client.GroupJoined); info.Name != "true" || bob.chat().ReadOnly {
		t.Errorf("Bob has %+v", info)
	}
}

func TestAHostThatWithholdsTheUsersOwnChange(t *testing.T) {
	host, all := crew(t, "Bob")
	alice, bob := all[0], all[1]
	// Alice stores the host's yes, and is stopped before she has read her removal of Bob back.
	var commits atomic.Int64
	alice.Open(func(o *client.Options) {
		o.Hooks.Step = func(name string) error {
			commits.Add(int64(strings.Count(name, "remove-done")))
			return nil
		}
		o.Hooks.Commit = func() error {
			if commits.Load() > 0 && commits.Add(1) > 2 {
				return errors.New("killed")
			}
			return nil
		}
	})
	_ = alice.try(client.GroupRemove, bob) // it fails only after the removal
	alice.Stop()
	asOperator(t, host, alice.group, func(h hostStore) { h.check(h.Remove(h.log, h.last("removal").Sequence)) })
	commits.Store(0)
	alice.Open()
	if note := alice.awaitState(client.GroupPaused).Note; !strings.Contains(note, "withholds") {
		t.Errorf("Alice is told %q", note)
	}
}

func TestInventedRequestsAreNeitherShownNorApproved(t *testing.T) {
	host, all := crewWith(t, noCards, "Bob")
	alice, bob := all[0], all[1]
	id, now := group.ID(alice.group), time.Now().Unix()
	genuine := group.InviteID(alice.invite(client.GroupInviteOptions{}).ID)
	selfInvited, swapped := newPuppet(), newPuppet()
	asOperator(t, host, alice.group, func(h hostStore) {
		p := selfInvited
		invite := must(group.InviteBody{ID: group.NewInviteID(), Group: id, Inviter: p.Account, CreatedAt: now, ExpiresAt: now + 3600}.Sign(network, p.device))
		h.store("group.invite", string(invite.ID), group.InviteStatus{Invite: invite, Signer: p.cert})
		application := must(group.ApplicationBody{Enrolment: p.Enrolment, Group: id, Invite: invite.ID}.Sign(network, p.device))
		h.store("group.application", string(p.Account), group.ListedApplication{Application: application, Signer: p.cert})

		// The host's own key, in another account's name.
		application = must(group.ApplicationBody{Enrolment: group.Enrolment{Account: swapped.Account, Key: p.Key}, Group: id, Invite: genuine}.Sign(network, p.device))
		h.store("group.application", string(swapped.Account), group.ListedApplication{Application: application, Signer: swapped.cert})
		recovery := must(group.RecoveryBody{Enrolment: group.Enrolment{Account: protocol.AccountID(bob.ID), Key: p.Key}, Group: id}.Sign(network, p.device))
		h.store("group.recovery", bob.ID, group.ListedRecovery{Request: recovery, Signer: p.cert, Period: group.Period{ExpiresAt: now + 3600}})
	})
	carol := alice.applicant(testclient.New(t, "Carol", host.Link()))
	alice.AwaitRequest(carol.ID)
	if requests := must(alice.Requests(t.Context())); len(requests) != 1 {
		t.Errorf("Alice is asked %+v", requests)
	}
	for _, p := range []puppet{selfInvited, swapped} {
		wantError(t, alice.ManageGroup(t.Context(), alice.group, client.GroupApprove, string(p.Account)), client.CodeNotFound, "no request")
	}
	alice.do(client.GroupApprove, bob)
	asOperator(t, host, alice.group, func(h hostStore) {
		if events := h.said(); len(events) != 2 {
			t.Errorf("Alice has signed %s", events[len(events)-1].Payload)
		}
	})
}

func TestBadMessagesHoldUpNoOthers(t *testing.T) {
	host, all := crew(t, "Bob")
	alice, bob := all[0], all[1]
	bob.Stop()
	alice.say("one")
	asOperator(t, host, alice.group, func(h hostStore) {
		good := h.last("message")
		for _, payload := range []protocol.Doc{
			good.Payload, // again
			good.Payload.With("message_id", protocol.MustEncode(protocol.NewMessageID())),
			good.Payload.With("payload", protocol.Doc("null")),
		} {
			good.Payload = payload
			h.add(good)
		}
	})
	inject(t, host, alice, `{"$type":"godwit.future"}`, `not JSON`, `{"$type":"meshline.group.message.content"}`,
		`{"$type":"meshline.group.member.nickname.update","nickname":""}`)
	alice.Open()
	alice.say("two")
	bob.Open()
	bob.sees("one", "two")
	bob.wantUnread(2, false)
}
