package contacts

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

// letter is a word or, if that is nothing, a chat message.
type letter struct {
	word      word
	stamp     int64
	expectant bool
	// grant is the life of the sender in which a consent was given.
	grant int
	// messages is the number of a chat message, or those that an ending returns.
	messages []int
}

// side is one person of the model: a [Pair], and around it the least that the book adds.
type side struct {
	Pair
	other   *side
	mailbox []letter
	// updated is the stamp of the last decision. life rises with each recovery, and theirs is the
	// other's life that a grant is held from: it is of use only if that is the present one.
	updated      int64
	life, theirs int
	held         []int
	// fates says what became of each message that this side wrote and their relay took.
	fates map[int]string
}

func (s *side) post(l letter, invited bool) bool {
	if invited || s.theirs == s.other.life {
		s.other.mailbox = append(s.other.mailbox, l)
		return true
	}
	return false
}

func (s *side) settle(ids []int, fate string) {
	for _, id := range ids {
		s.other.fates[id] = fate
	}
}

func (s *side) do(ev event, written ...int) {
	was := s.Pair
	next, say := was.next(ev)
	s.Pair = next
	if s.Relation != was.Relation && (s.Relation == Active || s.Relation == Stranger && (was.Relation.granted() || was.Expectant)) {
		s.updated++
	}
	l := letter{word: say, stamp: s.updated, expectant: s.Relation == Active, grant: s.life}
	if say == request && s.Relation == Asked {
		l.stamp++
	}
	switch s.held = append(s.held, written...); {
	case s.Blocked:
		s.settle(s.held, "blocked")
		s.held = nil
	case s.MayWrite():
		s.settle(s.held, "shown")
		s.held = nil
	case say == ending:
		s.settle(s.held, "returned")
		l.messages, s.held = s.held, nil
	case s.Relation == Asking:
		s.settle(s.held, "held")
	default:
		s.settle(s.held, "dropped")
		s.held = nil
	}
	if say != nothing {
		s.post(l, ev.kind == weAdd)
	}
}

func (s *side) read() {
	l := s.mailbox[0]
	s.mailbox = s.mailbox[1:]
	kind := map[word]eventKind{nothing: theyWrite, request: theyAsk, acceptance: theyAccept, confirmation: theyConfirm, ending: theyEnd}[l.word]
	if (kind == theyAsk || kind == theyAccept) && !s.Blocked {
		s.theirs = max(s.theirs, l.grant)
	}
	if kind != theyWrite {
		l.messages = nil
	}
	s.do(event{kind, l.stamp, l.expectant}, l.messages...)
}

// write returns the number of the message, or -1 if it waits or fails.
func (s *side) write() int {
	id := len(s.fates)
	if !s.Agreed() || s.Blocked || !s.post(letter{messages: []int{id}}, false) {
		return -1
	}
	s.fates[id] = "unread"
	return id
}

// lose empties the mailbox. The inbox tells of an expiry, and the ratchet asks for what is missing.
func (s *side) lose() {
	for _, l := range s.mailbox {
		if l.word == nothing {
			s.settle(l.messages, "missed")
		}
	}
	s.mailbox = nil
}

// recover goes back to a state of the past, which may be none, on a device that holds no grant's key.
func (s *side) recover(from side) {
	s.lose()
	s.settle(s.held, "missed")
	s.Pair, s.theirs, s.held = from.Pair, from.theirs, nil
	s.life++
	s.updated += 2 // time has passed
	if s.Relation == Active && s.theirs == s.other.life && s.other.Relation != Stranger {
		s.other.theirs = s.life // it revives its grant
	}
}

func quieten(t *rapid.T, a, b *side) {
	for rounds := 0; len(a.mailbox)+len(b.mailbox) > 0; rounds++ {
		if rounds > 500 {
			t.Fatal("they never stop answering each other")
		}
		for _, s := range []*side{a, b} {
			if len(s.mailbox) > 0 {
				s.read()
			}
		}
	}
}

func TestOneInviteHealsAnyHistory(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 200 { // a history is cheap
			healAfterAnyHistory(t)
		}
	})
}

func healAfterAnyHistory(t *rapid.T) {
	sides := []*side{{life: 1, fates: map[int]string{}}, {life: 1, fates: map[int]string{}}}
	sides[0].other, sides[1].other = sides[1], sides[0]
	if rapid.Bool().Draw(t, "contacts at first") {
		sides[0].do(event{kind: weAdd})
		sides[1].do(event{kind: weAdd})
		quieten(t, sides[0], sides[1])
	}
	var backups [2]side
	actions := []string{"add", "accept", "dismiss", "remove", "block", "unblock", "write", "read", "read", "sync", "expire", "repeat", "back up", "recover", "recover bare"}
	own := map[string]eventKind{"add": weAdd, "accept": weAccept, "dismiss": weDismiss, "remove": weRemove, "block": weBlock, "unblock": weUnblock, "repeat": repeatDue}
	for range rapid.IntRange(0, 40).Draw(t, "steps") {
		who := rapid.IntRange(0, 1).Draw(t, "who")
		switch s, action := sides[who], rapid.SampledFrom(actions).Draw(t, "action"); action {
		case "write":
			s.write()
		case "read":
			if len(s.mailbox) > 0 {
				s.read()
			}
		case "sync":
			quieten(t, s, s.other)
		case "expire":
			s.lose()
		case "back up":
			backups[who] = *s
		case "recover":
			s.recover(backups[who])
		case "recover bare":
			s.recover(side{})
		default: // dismissing one's own request is canceling it
			s.do(event{kind: own[action]})
		}
	}

	inviter := sides[rapid.IntRange(0, 1).Draw(t, "inviter")]
	guest := inviter.other
	inviter.do(event{kind: weUnblock})
	guest.do(event{kind: weUnblock})
	guest.do(event{kind: weAdd})
	quieten(t, inviter, guest)
	inviter.do(event{kind: weAccept})
	if rapid.Bool().Draw(t, "the acceptance expires") {
		guest.lose()
		inviter.do(event{kind: repeatDue})
	}
	quieten(t, inviter, guest)
	for _, s := range sides {
		state := fmt.Sprintf("the inviter is %+v, and the guest %+v", inviter.Pair, guest.Pair)
		id := s.write()
		if quieten(t, inviter, guest); id < 0 || s.fates[id] != "shown" || s.Unconfirmed {
			t.Fatalf("a message is %q: %s", s.fates[id], state)
		}
		for id, fate := range s.fates {
			if fate == "dropped" || fate == "held" || fate == "unread" {
				t.Fatalf("message %d is %s: %s", id, fate, state)
			}
		}
	}
}

func TestNothingIsSaidToSomeoneWhoIsBlocked(t *testing.T) {
	for _, relation := range []Relation{Stranger, Active} {
		for kind := range requestFailed + 1 {
			p := Pair{Relation: relation, Blocked: true, Unconfirmed: relation == Active, Heard: 1}
			if _, say := p.next(event{kind: kind, stamp: 2}); say != nothing {
				t.Errorf("%q after event %d says %d", relation, kind, say)
			}
		}
	}
}

func TestAnEndingThatAConsentHasOvertakenChangesNothing(t *testing.T) {
	p := Pair{Relation: Active, Heard: 7}
	for stamp, want := range map[int64]bool{6: false, 7: true, 8: true} {
		if got, _ := p.next(event{kind: theyEnd, stamp: stamp}); got.Ended != want {
			t.Errorf("stamp %d: %+v", stamp, got)
		}
	}
}
