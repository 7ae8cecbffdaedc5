package groupratchet_test

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func (m *member) wantNoGap() {
	m.w.t.Helper()
	if slices.ContainsFunc(m.lines(), func(line string) bool { return strings.Contains(line, "may be missing") }) {
		m.w.t.Errorf("%s has %q", m.Name, m.lines())
	}
}

func TestARecoveredAccountAsksAndHeals(t *testing.T) {
	w, alice, bob, carol := trio(t)
	alice.say("in the backup")
	bob.reads("in the backup")
	path, phrase := filepath.Join(t.TempDir(), "backup"), must(bob.Phrase(t.Context(), ""))
	must(bob.Backup(t.Context(), path, client.BackupOptions{}))
	w.later(day)
	options := testclient.Options(t, "recovered", w.options()...)
	c, _, err := client.Recover(testclient.Context(t), options, client.Setup{Phrase: phrase, Link: w.host.Link()}, client.Recovery{Path: path})
	bob.Must(err)
	again := w.add(testclient.Adopt(t, c, options))
	again.turn()
	again.Say(w.group, "back again")
	carol.heals(with(again, alice), "in the backup", "back again")
	carol.say("welcome")
	again.heals(with(carol), "in the backup", "back again", "welcome")
	again.wantLocked(true, "back again", "welcome")
}

// meanwhile has Alice and Bob say things, and change them.
func meanwhile(alice, bob *member) {
	ctx := alice.w.t.Context()
	first, second := alice.say("as first written"), alice.say("to be deleted")
	bob.say("from Bob")
	alice.change(alice.Edit(ctx, first, "as first edited"))
	alice.change(alice.Edit(ctx, first, "as edited"))
	bob.change(bob.React(ctx, bob.find("from Bob").ID, "👍", true))
	alice.turn()
	alice.change(alice.React(ctx, alice.find("from Bob").ID, "🎉", true))
	alice.change(alice.Delete(ctx, second))
	bob.turn()
}

func (m *member) wantChanges() {
	m.w.t.Helper()
	if edited, liked := m.find("as edited"), m.find("from Bob"); !edited.Edited || len(liked.Reactions) != 2 {
		m.w.t.Errorf("%s has %+v and %+v", m.Name, edited, liked)
	}
	m.wantLocked(true, "as edited", "from Bob")
}

func TestThirtyDaysAwayNeedNobodysHelp(t *testing.T) {
	w, alice, bob, carol := trio(t)
	var said []string
	for _, week := range []string{"one", "two", "three", "four"} {
		w.later(7*day + day/3)
		said = append(said, "week "+week)
		bob.say("week " + week)
		alice.turn()
	}
	meanwhile(alice, bob)
	w.later(day / 2)
	carol.reads(append(said, "as edited", "from Bob")...)
	carol.wantChanges()
	carol.wantNoGap()
	carol.say("back")
	alice.reads(append(said, "as edited", "from Bob", "back")...)
}

func TestADeviceThatHasMissedAStartAsksAndHeals(t *testing.T) {
	w, alice, bob, carol := trio(t)
	old := alice.say("old, and to be deleted")
	carol.reads("old, and to be deleted")
	w.later(8 * day)
	alice.say("past the retention")
	bob.turn()
	w.later(28 * day)
	meanwhile(alice, bob)
	alice.change(alice.Delete(t.Context(), old))
	w.later(4 * day)
	w.round(alice, bob) // who have erased those steps by now
	carol.turn()
	if !slices.ContainsFunc(carol.History(w.group), func(m client.Message) bool { return m.Waiting }) {
		t.Fatalf("she lacks no key: %q", carol.lines())
	}
	carol.heals(with(alice, bob), "as edited", "from Bob")
	carol.wantChanges()
	carol.say("back")
	bob.heals(nil, "past the retention", "as edited", "from Bob", "back")
}

func TestANewcomerWhoseApproverIsKilledGetsTheKeyFromAnother(t *testing.T) {
	w, alice, bob, _ := trio(t)
	dana := alice.apply("Dana")
	var dead atomic.Bool
	var cable testclient.Cable
	alice.Open(cable.Plug, func(o *client.Options) {
		o.Hooks.Answered = func(method string, _ func(context.Context) error) error {
			if method == group.MethodApplicationApprove.Name || dead.Load() {
				dead.Store(true)
				cable.Down.Store(true)
				return errors.New("killed")
			}
			return nil
		}
	})
	ctx, kill := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- alice.ManageGroup(ctx, w.group, client.GroupApprove, dana.ID) }()
	wait.Until(t, "the host has the approval", dead.Load)
	kill()
	if <-done == nil {
		t.Error("a killed client reports success")
	}
	alice.Stop()

	dana.Say(w.group, "hello")
	dana.turn()
	if answers := w.rob(bob).count(typeAnswer); answers != 2 {
		t.Fatalf("there are %d answers, and Bob and Carol have had one each", answers)
	}
	bob.heals(with(dana), "hello")
	bob.say("welcome")
	dana.reads("hello", "welcome")
	dana.wantLocked(true, "hello", "welcome")
}

func TestASecondDeviceNeedsNoOtherMember(t *testing.T) {
	w, alice, bob, carol := trio(t)
	alice.say("before")
	w.forget(day, bob)
	laptop := bob.link("laptop")
	laptop.say("from the laptop")
	alice.reads("before", "from the laptop")
	alice.do(client.GroupRemove, carol) // a start, boxed to a card that the laptop did not make
	alice.say("under the next")
	w.later(day)
	laptop.reads("before", "from the laptop", "under the next")
	bob.reads("before", "from the laptop", "under the next")
	laptop.wantLocked(true, "before", "from the laptop", "under the next")
	laptop.wantNoGap()
}

func TestAGroupThatMovesStaysForwardSecret(t *testing.T) {
	w, alice, bob, carol := trio(t)
	alice.say("before")
	bob.reads("before")
	alice.Must(errors.Join(alice.Move(t.Context(), testnet.Relay(t, testnet.Clock(w.now)).Link()), alice.WaitMove(t.Context())))
	host := must(alice.MoveGroup(t.Context(), w.group, client.HostMove{})).Host
	w.until("Bob has followed", func() bool {
		info := must(bob.Group(t.Context(), w.group))
		return info.Host == host && info.Move == nil
	}, bob, alice)
	bob.Say(w.group, "before Carol has followed")
	alice.heals(with(bob), "before", "before Carol has followed")
	w.later(2 * day)
	carol.heals(with(alice, bob), "before", "before Carol has followed")
	carol.Say(w.group, "after")
	bob.heals(with(carol, alice), "before", "before Carol has followed", "after")
	bob.wantLocked(true, "before", "before Carol has followed", "after")
	carol.wantNoGap()
}

func (m *member) wantHeldBackBy(accounts ...string) {
	m.w.t.Helper()
	chat := must(m.Chat(m.w.t.Context(), m.w.group))
	if on := len(accounts) == 0; chat.ForwardSecret != on || chat.PostQuantum != on || !slices.Equal(chat.HeldBackBy, accounts) {
		m.w.t.Errorf("for %s the group is forward secret: %v, and held back by %q, want %q", m.Name, chat.ForwardSecret, chat.HeldBackBy, accounts)
	}
}

func TestAMemberWithoutTheLayerHoldsTheGroupBackUntil(t *testing.T) {
	for name, end := range map[string]func(alice, dana *member){
		"it is removed":  func(alice, dana *member) { alice.do(client.GroupRemove, dana) },
		"it is upgraded": func(_, dana *member) { dana.Open(upgraded); dana.w.settle(dana) },
	} {
		t.Run(name, func(t *testing.T) {
			w, alice, bob, carol := trio(t)
			alice.say("before")
			bob.wantHeldBackBy()
			dana := alice.admit("Dana", released)
			bob.say("from Bob")
			dana.say("from Dana")
			erin := alice.admit("Erin")
			erin.say("from Erin")
			dana.reads("from Bob", "from Dana", "from Erin")
			w.settle(alice, bob, carol, erin)
			for _, m := range with(alice, bob, carol, erin) {
				m.wantHeldBackBy(dana.ID)
			}
			carol.wantLocked(false, "from Bob", "from Dana", "from Erin")

			end(alice, dana)
			bob.say("locked again")
			for _, m := range with(alice, carol, erin) {
				m.turn()
				m.wantHeldBackBy()
				m.wantLocked(true, "locked again")
			}
			if dana.turn(); name == "it is upgraded" {
				dana.heals(with(bob), "from Bob", "from Dana", "from Erin", "locked again")
			}
		})
	}
}

func TestALinkedDeviceWithoutTheLayerHoldsTheGroupBack(t *testing.T) {
	w, alice, bob, _ := trio(t)
	laptop := bob.link("laptop", released)
	alice.say("for the laptop too")
	alice.wantHeldBackBy(bob.ID)
	laptop.reads("for the laptop too")
	bob.Must(bob.RemoveDevice(t.Context(), "laptop"))
	w.settle(bob, alice)
	alice.say("locked again")
	alice.wantHeldBackBy()
	bob.heals(with(alice), "for the laptop too", "locked again")
	bob.wantLocked(true, "locked again")
}
