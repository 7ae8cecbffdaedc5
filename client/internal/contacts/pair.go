// Package contacts keeps the people whom the user knows: requests, grants, devices and cards.
package contacts

// Relation is what the user has decided about another account:
//
//	          they ask              we agree
//	stranger ──────────→ asking ──────────────→ active
//	    │                                         ↑
//	    └──────────────→ asked ───────────────────┘
//	          we ask                they agree
//
// Dismissing, withdrawing and removing all lead back to stranger.
type Relation string

// The relations.
const (
	Stranger Relation = ""
	Asking   Relation = "asking"
	Asked    Relation = "asked"
	Active   Relation = "active"
)

// granted reports whether the other account holds a grant of ours, so that it may write.
func (r Relation) granted() bool { return r == Asked || r == Active }

// Pair is one side of two people: what the user has decided, and what is known of the other's
// decision. Only [Pair.next] changes it. Whatever the two sides have come to, and whatever was lost
// between them, a request that gets through and its acceptance make them agree.
type Pair struct {
	Relation Relation `json:",omitzero"`
	Blocked  bool     `json:",omitzero"`
	// Ended is set on a contact who has said that the user is not theirs.
	Ended bool `json:",omitzero"`
	// AskedAgain is set while a second request, or one to a contact, has had no answer.
	AskedAgain bool `json:",omitzero"`
	// Expectant is set on someone who is asking, and takes the user for a contact meanwhile.
	Expectant bool `json:",omitzero"`
	// Unconfirmed is set while our acceptance is not known to have been read.
	Unconfirmed bool `json:",omitzero"`
	// Heard is the stamp of their latest consent. It is 0 if their client neither stamps nor confirms.
	Heard int64 `json:",omitzero"`
}

// MayWrite reports whether the person's messages are taken.
func (p Pair) MayWrite() bool { return p.Relation.granted() && !p.Blocked }

// Agreed reports whether both are contacts, as far as is known.
func (p Pair) Agreed() bool { return p.Relation == Active && !p.Ended }

// waiting reports whether what the user writes waits for the person to accept.
func (p Pair) waiting() bool { return p.Relation == Asked || p.Ended && p.AskedAgain }

type eventKind int

const (
	// What the user does.
	weAdd eventKind = iota
	weAccept
	weDismiss // their request, or our own
	weRemove
	weBlock
	weUnblock
	// What another of the user's devices has done.
	ownRequest
	ownAcceptance
	ownKept
	ownRemoved
	// What the other person says.
	theyAsk
	theyAccept
	theyConfirm
	theyEnd
	theyWrite
	// What time and the network do.
	repeatDue
	requestFailed
)

type event struct {
	kind eventKind
	// stamp orders the other's consents and ends. expectant says that they hold the user as a contact.
	stamp     int64
	expectant bool
}

// word is what one side says to the other.
type word int

const (
	nothing word = iota
	request
	acceptance
	confirmation
	ending
)

// next returns the state after an event, and what is to be said. Each word is answered only by a
// later one in the list above, so no exchange goes on for ever.
func (p Pair) next(ev event) (Pair, word) {
	next, say := p.transition(ev)
	if next.Blocked {
		say = nothing
	}
	return next, say
}

func (p Pair) transition(ev event) (Pair, word) {
	switch ev.kind {
	case weAdd:
		if !p.Blocked {
			return p.consenting(true), request
		}
	case weAccept:
		if p.Relation == Asking {
			return p.consenting(false), acceptance
		}
	case weDismiss:
		return p.dismissed()
	case weRemove:
		if p.Relation == Active {
			return p.as(Stranger), ending
		}
		return p.dismissed()
	case weBlock:
		p.Blocked = true
		return p.dismissed()
	case weUnblock:
		p.Blocked = false
	case ownRequest, ownAcceptance:
		return p.consenting(ev.kind == ownRequest), nothing
	case ownKept:
		if p.Relation != Active {
			return p.as(Active), nothing
		}
	case ownRemoved:
		return p.as(Stranger), nothing
	case theyAsk, theyAccept:
		return p.consented(ev)
	case theyConfirm:
		p.Unconfirmed = false
	case theyEnd:
		if p.Relation == Active && ev.stamp >= p.Heard {
			p.Ended, p.Unconfirmed = true, false
		}
	case theyWrite:
		return p.writtenTo()
	case repeatDue:
		if p.Unconfirmed {
			return p, acceptance
		}
	case requestFailed:
		p.AskedAgain = false
	}
	return p, nothing
}

// as starts a relation afresh.
func (p Pair) as(r Relation) Pair { return Pair{Relation: r, Blocked: p.Blocked, Heard: p.Heard} }

// consenting is the state once the user has asked, or else accepted.
func (p Pair) consenting(asks bool) Pair {
	switch p.Relation {
	case Stranger, Asked:
		return p.as(Asked)
	case Asking:
		p = p.as(Active)
		p.Unconfirmed = p.Heard != 0
	}
	p.AskedAgain = p.AskedAgain || asks
	return p
}

func (p Pair) dismissed() (Pair, word) {
	switch {
	case p.Expectant: // else they would go on writing
		return p.as(Stranger), ending
	case p.Relation != Active:
		return p.as(Stranger), nothing
	}
	p.AskedAgain = false
	return p, nothing
}

// consented is the state once the other has asked or accepted.
func (p Pair) consented(ev event) (Pair, word) {
	if p.Blocked {
		return p, nothing
	}
	repeated := ev.kind == theyAccept && ev.stamp != 0 && ev.stamp <= p.Heard
	p.Heard = max(p.Heard, ev.stamp)
	switch {
	case p.Relation == Stranger && repeated: // the user has said no to it before
		return p, ending
	case !p.Relation.granted():
		p.Relation, p.Expectant = Asking, p.Expectant || ev.expectant || ev.kind == theyAccept
		return p, nothing
	case ev.kind == theyAsk:
		p = p.as(Active)
		p.Unconfirmed = ev.stamp != 0
		return p, acceptance
	case ev.stamp != 0:
		return p.as(Active), confirmation
	}
	return p.as(Active), nothing
}

// writtenTo is the state once a message has shown that its sender takes the user for a contact.
func (p Pair) writtenTo() (Pair, word) {
	switch {
	case p.Blocked:
	case p.Relation == Stranger:
		return p, ending
	case p.Relation == Asking:
		p.Expectant = true
	case p.Relation == Asked && !p.AskedAgain: // our request or their answer was lost
		p.AskedAgain = true
		return p, request
	default:
		p.Ended = false
	}
	return p, nothing
}
