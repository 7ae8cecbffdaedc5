package groups_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
	"github.com/godwit-im/godwit/storage/relaystore"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// killer ends a client at one step as a kill would: from then on it sends no operation and stores nothing.
type killer struct {
	at   atomic.Pointer[string]
	dead atomic.Bool
}

func (k *killer) plug(o *client.Options) {
	o.Hooks.Step = func(name string) error {
		if at := k.at.Load(); at != nil && *at == name {
			k.dead.Store(true)
		}
		return o.Hooks.Commit()
	}
	o.Hooks.Commit = func() error {
		if k.dead.Load() {
			return errors.New("killed")
		}
		return nil
	}
}

// revive starts the killed client again.
func (k *killer) revive(m member) {
	wait.Until(m.t, m.Name+" is killed", k.dead.Load)
	m.Stop()
	k.at.Store(nil)
	k.dead.Store(false)
	m.Open()
}

func together(calls ...func() error) error {
	errs := make([]error, len(calls))
	var wg sync.WaitGroup
	for i, call := range calls {
		wg.Go(func() { errs[i] = call() })
	}
	wg.Wait()
	return errors.Join(errs...)
}

func rotated(info client.GroupInfo) bool { return !info.RotationDue }

func TestFiveAccountsOnThreeRelays(t *testing.T) {
	t.Parallel()
	host, second, third := testnet.Relay(t), testnet.Relay(t), testnet.Relay(t)
	var kill killer
	alice := create(t, testclient.New(t, "Alice", host.Link(), released))
	bob, carol := alice.admit(testclient.New(t, "Bob", second.Link(), kill.plug)), alice.admit(testclient.New(t, "Carol", third.Link()))
	alice.do(client.GroupPromote, bob)
	alice.do(client.GroupPromote, carol)

	// Two administrators act at once: each on another applicant, and both on the same.
	dave, erin := alice.applicant(testclient.New(t, "Dave", second.Link())), bob.applicant(testclient.New(t, "Erin", third.Link()))
	answer := func(admin, applicant member) func() error {
		request := admin.AwaitRequest(applicant.ID)
		return func() error { return refusal(admin.Accept(testclient.Context(t), request.ID)) }
	}
	alice.Must(together(answer(bob, dave), answer(carol, erin), func() error { return alice.try(client.GroupApprove, dave) }))
	everyone, stayers := []member{alice, bob, carol, dave, erin}, []member{alice, bob, carol, dave}
	var greetings []func() error
	for _, m := range everyone {
		m.await("has five members", func(info client.GroupInfo) bool { return info.State == client.GroupJoined && len(info.Members) == 5 })
		greetings = append(greetings, func() error {
			return refusal(m.Wait(testclient.Context(t), m.Say(m.group, "hello from "+m.Name), client.TargetAccepted))
		})
	}
	alice.Must(together(greetings...))
	for _, m := range everyone {
		erin.find("hello from " + m.Name)
	}

	// The new owner is killed after it has uploaded the boxes for the rotation that follows a removal.
	alice.do(client.GroupTransfer, bob)
	kill.at.Store(new(group.MethodRotationPrepare.Name + "-done"))
	carol.do(client.GroupRemove, erin)
	if note := erin.awaitState(client.GroupRemoved).Note; note != "you were removed from this group" {
		t.Errorf("Erin is told %q", note)
	}
	wait.Until(t, "Bob is killed", kill.dead.Load)
	dave.say("while the owner is down")
	if !dave.info().RotationDue {
		t.Error("the group does not show that its secret is due to be replaced")
	}
	kill.revive(bob)
	for _, m := range stayers {
		m.await("has the new secret", func(info client.GroupInfo) bool { return len(info.Members) == 4 && rotated(info) })
		m.say("secret of " + m.Name)
	}

	for _, m := range stayers {
		m.sync()
	}
	said := func(m member) (list []string) {
		for _, message := range m.History(m.group) {
			if message.Notice == "" {
				list = append(list, message.Order+message.From+message.Text)
			}
		}
		return list
	}
	for _, m := range stayers {
		if got := said(m); len(got) != 10 || !slices.Equal(got, said(alice)) {
			t.Errorf("%s has %q, and Alice %q", m.Name, got, said(alice))
		}
		if got := roles(m.info()); got != "Bob owner, Carol administrator, Alice member, Dave member" {
			t.Errorf("%s has the members %s", m.Name, got)
		}
		if requests := must(m.Requests(t.Context())); len(requests) != 0 {
			t.Errorf("%s still has %+v", m.Name, requests)
		}
	}
	if got := said(erin); !slices.Equal(got, said(alice)[:5]) {
		t.Errorf("Erin has %q", got)
	}
	// With all that the host holds, Erin reads up to the rotation, and nothing after it.
	opened := openedWithHost(t, host, erin)
	if !strings.Contains(opened, "hello from Bob") || !strings.Contains(opened, "while the owner is down") || strings.Contains(opened, "secret of") {
		t.Errorf("Erin and the host together read %s", opened)
	}
}

// openedWithHost returns all that can be decrypted with a user's keys and everything in the host's store.
func openedWithHost(t *testing.T, host *testnet.Server, m member) (opened string) {
	const n = protocol.OpenNetwork
	id := group.ID(m.group)
	var keys []protocol.Key32
	m.inProfile(func(tx *profile.Tx, _ *account.Self) { keys = groups.AllSecrets(tx, id) })
	asOperator(t, host, m.group, func(h hostStore) {
		for _, table := range []string{"group.box", "group.staged"} {
			for _, record := range must(h.Scan(table, relaystore.Keys{Prefix: m.group + "/" + m.ID})) {
				t.Errorf("the host holds a box for %s: %s", m.Name, record.Key)
			}
		}
		relaySecrets := map[int64]protocol.Key32{}
		for _, record := range must(h.Scan("group.secret", relaystore.Keys{})) {
			var s struct {
				Epoch  int64          `json:"epoch"`
				Secret protocol.Key32 `json:"secret"`
			}
			h.check(json.Unmarshal(record.Value, &s))
			relaySecrets[s.Epoch] = s.Secret
		}
		for _, e := range h.events() {
			var envelope group.Envelope
			var signer protocol.Certificate
			if envelope.UnmarshalJSON(e.Payload) != nil {
				continue
			}
			h.check(signer.UnmarshalJSON(must(h.Get("group.certificate", m.group+"/"+string(e.Signer))).Value))
			for _, key := range keys {
				for _, secret := range []protocol.Key32{key, group.EpochSecret(n, id, e.Epoch, key, relaySecrets[e.Epoch])} {
					text, _ := envelope.Open(n, group.Sender{Account: signer.Account, Device: e.Signer}, secret)
					opened += string(text)
				}
			}
		}
	})
	return opened
}

func TestARotationSurvivesAKillAtEachStep(t *testing.T) {
	prepare, commit := group.MethodRotationPrepare.Name, group.MethodRotationCommit.Name
	for _, step := range []string{group.MethodRemove.Name + "-done", prepare, prepare + "-done", commit + "-done"} {
		t.Run(step, func(t *testing.T) {
			host, all := crewWith(t, released, "Bob", "Carol", "Dave")
			alice, bob, carol, dave := all[0], all[1], all[2], all[3]
			var kill killer
			alice.Open(kill.plug)
			alice.say("before")
			carol.find("before")
			kill.at.Store(&step)
			if alice.try(client.GroupRemove, carol) == nil {
				t.Error("a killed client reports success")
			}
			// A secret that was sealed to Dave before the kill must not be used once he has gone too.
			dave.Must(dave.LeaveGroup(t.Context(), dave.group))
			kill.revive(alice)
			alice.say("after")
			bob.sees("before", "after")
			for _, gone := range []member{carol, dave} {
				if opened := openedWithHost(t, host, gone); !strings.Contains(opened, "before") || strings.Contains(opened, "after") {
					t.Errorf("%s and the host together read %s", gone.Name, opened)
				}
			}
		})
	}
}

func TestAnAskedForRotationGoesOnAfterAKill(t *testing.T) {
	host, all := crew(t)
	var kill killer
	alice := all[0]
	alice.Open(kill.plug)
	kill.at.Store(new(group.MethodRotationCommit.Name))
	wantError(t, alice.RotateGroup(t.Context(), alice.group), client.CodeUnfinished, "not been replaced yet")
	kill.revive(alice)
	alice.await("has rotated", rotated)
	asOperator(t, host, alice.group, func(h hostStore) {
		if events := h.said(); len(events) != 2 || h.last("secret.rotation").Sequence != events[1].Sequence {
			t.Errorf("the timeline has %d events", len(events))
		}
	})
}
