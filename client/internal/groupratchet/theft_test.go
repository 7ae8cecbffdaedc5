package groupratchet_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol/group"
)

const (
	kept    = "a word that stays"
	deleted = "a word that is deleted"
	edited  = "a word that is edited in, and deleted"
	timed   = "a word that disappears"
	after   = "a word after the removal"
	// erasedAfter is what the design promises.
	erasedAfter = 80 * time.Minute
)

// sayAndUnsay has a writer say things that all then lose, and first has each reader read them.
func sayAndUnsay(writer *member, readers ...*member) {
	w, ctx := writer.w, writer.w.t.Context()
	w.t.Helper()
	writer.say(kept)
	id := writer.say(deleted)
	writer.change(writer.Edit(ctx, id, edited))
	writer.change(writer.SetDisappearing(ctx, w.group, time.Hour))
	writer.say(timed)
	writer.change(writer.SetDisappearing(ctx, w.group, 0))
	for _, m := range readers {
		m.turn()
		m.find(edited)
		m.Must(m.MarkRead(ctx, m.find(timed).ID))
	}
	writer.change(writer.Delete(ctx, id))
	w.round(readers...)
}

// forget lets time pass, and has each read the group to its end.
func (w *world) forget(d time.Duration, members ...*member) {
	w.t.Helper()
	w.later(d)
	for _, m := range members {
		wait.Until(w.t, "the message has disappeared for "+m.Name, func() bool { return !slices.Contains(m.texts(), timed) })
		m.turn()
	}
}

func TestAStolenProfileOpensNothingThatHasGone(t *testing.T) {
	w, alice, bob, carol := trio(t)
	laptop := carol.link("laptop")
	all := with(alice, bob, carol, laptop)
	w.settle(all...)
	sayAndUnsay(alice, all[1:]...)
	for _, m := range all {
		w.rob(m).opens(kept, deleted, edited, timed)
	}
	for _, d := range []time.Duration{erasedAfter, 2 * day} {
		w.forget(d, all...)
		for _, m := range all {
			w.rob(m).opens(kept).cannotOpen(deleted, edited, timed)
		}
	}
}

func TestWithoutTheLayerAStolenProfileOpensEverything(t *testing.T) {
	w, alice, bob, _ := trio(t, released)
	sayAndUnsay(alice, bob)
	w.forget(2*day, alice, bob)
	w.rob(bob).opens(kept, deleted, edited, timed)
}

func TestAWeeklyStartDoesNotBringBackWhatHasGone(t *testing.T) {
	w, alice, bob, carol := trio(t)
	alice.do(client.GroupPromote, bob)
	early := w.rob(bob)
	w.later(7*day + time.Hour)
	starts := early.count(typeStart)
	sayAndUnsay(bob, alice, carol) // under the first step of a chain, which its start holds
	if early.work().opens(deleted, timed).count(typeStart) == starts {
		t.Fatal("there was no start")
	}
	w.forget(2*day, alice, bob, carol)
	for _, m := range with(bob, carol) {
		w.rob(m).opens(kept).cannotOpen(deleted, edited, timed)
	}
}

func TestANewcomersHistoryDoesNotOutlastItsMessages(t *testing.T) {
	t.Parallel()
	w, alice := newWorld(t)
	alice.Must(alice.UpdateGroup(t.Context(), w.group, client.GroupUpdate{History: new(int64(30 * day / time.Second))}))
	alice.say(kept)
	id := alice.say(deleted)
	dana := alice.apply("Dana")
	alice.do(client.GroupApprove, dana)
	w.record() // while the bundle is there
	dana.heals(with(alice), kept, deleted)
	if th := w.rob(dana).opens(kept, deleted); len(th.passedOn) == 0 {
		t.Fatal("the thief does not open the bundle, so this test shows nothing")
	}
	alice.change(alice.Delete(t.Context(), id))
	w.forget(2*day, alice, dana)
	for _, m := range with(alice, dana) {
		w.rob(m).opens(kept).cannotOpen(deleted)
	}
}

// Such a device has messages under steps that it has opened nothing with.
func TestADeviceThatIsLinkedLaterKeepsNoKeyToWhatHasGone(t *testing.T) {
	w, alice, bob, _ := trio(t)
	alice.say(kept)
	w.later(40 * time.Minute) // into the next step, while Bob still holds the one before
	alice.say(deleted)
	bob.reads(kept, deleted)
	laptop := bob.link("laptop")
	w.forget(30*time.Minute, laptop)
	laptop.Must(laptop.Erase(t.Context(), laptop.find(deleted).ID))
	w.rob(laptop).opens(kept, deleted)
	w.forget(erasedAfter-30*time.Minute, laptop)
	w.rob(laptop).opens(kept).cannotOpen(deleted)
}

func TestAnAnswerThatTheHostKeepsBackOpensNothingLater(t *testing.T) {
	w, alice, bob, carol := trio(t)
	alice.say(kept)
	alice.say(deleted)
	bob.reads(kept, deleted)
	alice.do(client.GroupRemove, carol)
	alice.say(after)
	w.dropKeys(alice)
	w.round(bob, alice) // he asks, and she answers
	w.dropKeys(alice)
	bob.reads(kept, deleted, "")
	bob.Must(bob.Erase(t.Context(), bob.find(deleted).ID))
	w.rob(bob).opens(deleted, after)
	w.forget(2*day, bob)
	w.rob(bob).opens(kept).cannotOpen(deleted)
}

func TestARemovedMemberOpensNothingNewWhileTheOwnerIsOffline(t *testing.T) {
	w, alice, bob, carol := trio(t)
	mallory := alice.admit("Mallory")
	alice.do(client.GroupPromote, bob)
	w.settle(bob, carol, mallory)
	th := w.rob(mallory)
	carol.say(kept)
	th.work().opens(kept)

	bob.do(client.GroupRemove, mallory)
	bob.say(after)
	th.work().ask(mallory, th.shown(mallory, true))
	th.start(mallory, th.shown(mallory, true))
	w.settle(bob, carol)
	carol.say("and one from a member")
	bob.reads(kept, after, "and one from a member")
	th.work().cannotOpen(after, "and one from a member")
	alice.reads(kept, after, "and one from a member")
}

func TestAMemberFromWhomTheHostHidesARemovalGivesNothingAway(t *testing.T) {
	w, alice, bob, carol := trio(t)
	mallory := alice.admit("Mallory")
	alice.do(client.GroupPromote, bob)
	mallory.say(kept)
	w.settle(bob, carol, mallory)
	th := w.rob(mallory).opens(kept)

	bob.do(client.GroupRemove, mallory)
	bob.say(after)
	w.asOperator(operator.disguiseLastOperation)
	w.settle(carol, bob) // whom she may ask, and who answers
	carol.turn()
	answers := th.work().count(typeAnswer)
	th.ask(mallory, th.shown(mallory, true))
	w.settle(carol)
	if th.work().cannotOpen(after).count(typeAnswer) == answers {
		t.Error("she has not answered, so this test shows nothing")
	}
}

func TestARemovedDeviceOpensNothingNewAndGetsNoKey(t *testing.T) {
	w, alice, bob, carol := trio(t)
	laptop, phone := bob.link("laptop"), bob.link("phone")
	w.settle(bob, laptop, phone, carol)
	laptop.say(kept)
	th := w.rob(laptop).opens(kept)

	bob.Must(bob.RemoveDevice(t.Context(), "laptop"))
	bob.turn()
	carol.say(after)
	th.work().cannotOpen(after)
	for _, latest := range []bool{false, true} {
		th.ask(laptop, th.shown(bob, latest))
		th.start(laptop, th.shown(bob, latest))
	}
	w.settle(carol, bob, phone)
	carol.say("one from Carol")
	phone.say("one from the phone")
	th.work().cannotOpen(after, "one from Carol", "one from the phone")
	for _, m := range with(bob, phone, alice) {
		m.reads(kept, after, "one from Carol", "one from the phone")
	}
}

// So the two tests above fail for want of membership, and not of skill.
func TestADeviceThatIsNotRemovedGetsKeysByAskingAndStarting(t *testing.T) {
	w, alice, bob, carol := trio(t)
	laptop := bob.link("laptop")
	laptop.say(kept)
	w.forget(day, alice, bob, carol, laptop)
	laptop.Must(laptop.Erase(t.Context(), laptop.find(kept).ID))
	th := w.rob(laptop).cannotOpen(kept)
	th.ask(laptop, th.shown(bob, true))
	carol.turn()
	carol.say("under the present step")
	th.work().opens(kept).start(laptop, th.shown(bob, true))
	carol.say("under the thief's chain")
	th.work().opens("under the thief's chain")
	messages := w.tape.inOrder()
	last, start := th.outer[messages[len(messages)-1].sequence], th.outer[messages[len(messages)-2].sequence]
	if !start.Is(typeStart) || !last.Get("chain_id").Equal(start.Get("chain_id")) {
		t.Errorf("%s is not under %s", last, start)
	}
}

func TestAMemberWhoLeavesHoldsNobodyUp(t *testing.T) {
	w, alice, bob, carol := trio(t)
	dana := alice.admit("Dana")
	w.settle(bob, carol, dana)
	th := w.rob(dana)
	bob.say(kept)
	dana.Must(dana.LeaveGroup(t.Context(), w.group))
	dana.turn()

	bob.say(after) // with the only administrator offline from here on
	carol.reads(kept, after)
	carol.say("a reply")
	th.work().opens(kept).cannotOpen(after, "a reply")
}

// brokenX25519 returns the private half of every X25519 key that the group's traffic shows or is boxed to.
func brokenX25519(w *world, insider *thief) *thief {
	th := w.newThief()
	for _, card := range insider.cards() {
		th.learn(insider.privateOf(card.Key))
	}
	for bound := range w.tape.boxes {
		th.learn(insider.privateOf(bound.Key))
	}
	return th
}

func (th *thief) privateOf(public key) key {
	private, has := th.privates[public]
	if !has {
		th.w.t.Fatalf("the private half of %x is in no profile", public)
	}
	return private
}

func TestEveryX25519SecretOpensNothing(t *testing.T) {
	t.Parallel()
	w, alice := newWorld(t, released)
	alice.Must(alice.UpdateGroup(t.Context(), w.group, client.GroupUpdate{History: new(int64(30 * day / time.Second))}))
	alice.say("in the standard form")
	alice.Open(upgraded)
	w.settle(alice)
	bob, carol := alice.admit("Bob"), alice.admit("Carol")
	alice.say("under the first chain")
	dana := alice.apply("Dana")
	alice.do(client.GroupApprove, dana)
	w.record()
	w.settle(bob, carol, dana)
	insider := w.newThief().steal(carol)
	alice.do(client.GroupRemove, carol)
	bob.say("under the next")
	dana.reads("in the standard form", "under the first chain", "under the next")

	th := brokenX25519(w, insider.steal(alice).steal(bob).steal(dana).work())
	th.work().opens("in the standard form").cannotOpen("under the first chain", "under the next")
	if len(th.inner)+len(th.passedOn) > 0 {
		t.Errorf("it has opened %s", slices.Collect(maps.Values(th.inner)))
	}
	// A former member's chain is all that it lacks.
	th.steal(bob).work().opens("under the first chain", "under the next")
}

func TestAHostThatDropsKeysCausesOnlyWaiting(t *testing.T) {
	w, alice, bob, carol := trio(t)
	dana := alice.apply("Dana")
	alice.do(client.GroupApprove, dana)
	alice.do(client.GroupRemove, carol)
	alice.say(after)
	queued := map[*member]string{}
	for _, m := range with(bob, dana) {
		queued[m] = m.Say(w.group, "from "+m.Name)
	}
	for range 2 {
		for _, m := range with(bob, dana, alice) {
			w.dropKeys(alice)
			w.round(m)
		}
	}
	w.dropKeys(alice)
	for m, id := range queued {
		waiting := slices.ContainsFunc(m.History(w.group), func(message client.Message) bool { return message.Waiting })
		if own := must(m.Message(t.Context(), id)); !waiting || own.State != client.Queued || own.Reason == "" {
			t.Errorf("%s has %+v", m.Name, m.History(w.group))
		}
	}
	for sequence, doc := range w.rob(alice).opens(after).outer {
		if doc.Is(group.TypeContent) {
			t.Errorf("%d is in the standard form: %s", sequence, doc)
		}
	}

	alice.say("the host behaves again")
	w.until("all have everything", func() bool {
		return !slices.ContainsFunc(with(alice, bob, dana), func(m *member) bool { return len(m.texts()) < 4 || slices.Contains(m.texts(), "") })
	}, bob, dana, alice)
	alice.wantLocked(true, "from Bob", "from Dana")
}
