package groupratchet

import (
	"slices"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

// Object is a verified group message of a type that the ratchet [Handles].
type Object struct {
	group.Sender
	Sequence int64
	SentAt   time.Time
	Content  protocol.Doc
}

// Receive takes an object. If that answers this device, it returns what was given.
func (g *Group) Receive(o Object) (*Answered, error) {
	typ, _ := o.Content.Type()
	var addressed []protocol.DeviceID
	if typ == typeCards && protocol.Decode(o.Content.Get("for"), &addressed) == nil && len(addressed) > 0 && !slices.Contains(addressed, g.self.DeviceID) {
		return nil, nil
	}
	var shown carrying
	if err := protocol.Decode(o.Content, &shown); err != nil {
		return nil, err
	}
	serials := g.takeCards(shown, o.Sequence)
	if (typ == typeRequest || typ == typeAnswer) && (!g.isMember(o.Account) || !g.isListed(o.Sender)) {
		if o.Content.Get("device_id").Equal(protocol.MustEncode(g.self.DeviceID)) { // others may not have known
			g.AskAgain()
		}
		return nil, protocol.Errorf(protocol.Forbidden, "its device is not on a member's card")
	}
	switch typ {
	case typeStart:
		var s start
		if err := protocol.Decode(o.Content, &s); err != nil {
			return nil, err
		}
		return nil, g.onStart(o, s, serials)
	case typeRequest:
		var r request
		if err := protocol.Decode(o.Content, &r); err != nil {
			return nil, err
		}
		giver{g}.onRequest(o, r)
	case typeAnswer:
		var a answer
		if err := protocol.Decode(o.Content, &a); err != nil {
			return nil, err
		}
		return giver{g}.onAnswer(o, a)
	}
	return nil, nil
}

// Urgency says how long the ratchet may leave things to others.
type Urgency int

// The urgencies.
const (
	Patient Urgency = iota
	// Exiting is for a process that may not be there later.
	Exiting
	// Writing is for a message that is about to be sealed.
	Writing
)

// Messages is what the ratchet needs to know of a group's.
type Messages struct {
	// FirstLocked is the sequence of the first that cannot be opened, or 0.
	FirstLocked int64
	Keys        MessageKeys
}

// Work is what a group that has been read to its end is owed.
type Work struct {
	// Posts are to be sent in order, outside the ratchet, and read back. More may be due then.
	Posts []protocol.Doc
	// Next is when to read the group and look again. Soon is set if that would be now for one who is [Exiting].
	Next time.Time
	Soon bool
}

// Due returns the work for a group that the user is in.
func (g *Group) Due(urgency Urgency, messages Messages) (w Work, err error) {
	g.RenewCard(g.tx)
	g.editState(func(*state) {}) // a group from before the ratchet gets its first
	card, maySpeak := g.ownCard()
	ring, wants, hurry := g.keyring(), giver{g}.wants(), urgency > Patient
	lacks := len(ring.Chains) == 0 || len(ring.Lacked) > 0
	beginAt := g.unhelpedAt(ring, wants)
	unhelped := !beginAt.IsZero() && !g.now.Before(beginAt)
	if lacks && g.Enabled() && g.isOn() && (unhelped || (giver{g}).allOthersAsk(wants) && g.mayBegin(ring, urgency)) {
		g.beginAlone(&ring)
		g.save(ring)
	}
	erase := g.eraseAt(ring)
	if !maySpeak {
		return Work{Next: erase}, nil
	}
	w.Posts, w.Next, err = giver{g}.answer(ring, wants, messages.Keys, hurry)
	asked, askAt := asker{g}.ask(&ring, messages.FirstLocked, hurry)
	w.Soon = !w.Next.IsZero() || !askAt.IsZero() && !ring.Ask.Posted
	w.Next = sooner(sooner(w.Next, askAt), erase)
	if !unhelped {
		w.Next = sooner(w.Next, beginAt)
	}
	switch {
	case asked != nil:
		w.Posts = append(w.Posts, asked)
	case len(w.Posts) > 0: // they carry the card, and a start is to follow them
	case g.startDue(ring, urgency == Writing):
		w.Posts = append(w.Posts, g.newStart(ring))
	case g.cardDue(card) && !ring.Ask.Applied:
		w.Posts = append(w.Posts, typed(typeCards, directory{carrying: g.carry()}))
	}
	return w, err
}

// mayBegin reports whether a device whom no other member can help is to make a chain itself. Members who ask while
// they have one will answer. So may another of the account's devices, but a message does not wait for that.
func (g *Group) mayBegin(ring keyring, urgency Urgency) bool {
	if len(g.admin.Members) == 1 {
		return urgency == Writing || !g.self.HasOtherDevices()
	}
	return len(ring.Chains) == 0
}
