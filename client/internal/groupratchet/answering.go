package groupratchet

import (
	"bytes"
	"crypto/sha256"
	"iter"
	"maps"
	"math/bits"
	"slices"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// turnTime is how long a request is left to the members whose turn comes first.
	turnTime = 2 * time.Second
	// answersADay bounds what one device can have this one post.
	answersADay = 20
	keysAtOnce  = 2000
	// KeyAge is how old a message may be for its key to be passed on.
	KeyAge = 40 * 24 * time.Hour
)

// giver is the side of a group's ratchet that answers other devices.
type giver struct{ *Group }

// want is a device's request that nobody has answered.
type want struct {
	group.Sender
	plea
	// At is when this device is to answer it. In an application, it is when that was listed.
	At time.Time
}

// tally counts the answers to one device on one day.
type tally struct{ Day, Answers int64 }

const (
	requests     = profile.Table[want]("group_ratchet_requests")     // by blinded group, then blinded device
	applications = profile.Table[want]("group_ratchet_applications") // by blinded group, then blinded account
	tallies      = profile.Table[tally]("group_ratchet_answers")     // as requests
)

// NoteApplication keeps the request in a verified application, for when that is approved. raw may be nil.
func (g *Group) NoteApplication(from group.Sender, raw protocol.Doc) {
	key := g.within(string(from.Account))
	var r request
	var card protocol.RatchetCard
	if protocol.Decode(raw, &r) != nil || len(r.Cards) != 1 || card.UnmarshalJSON(r.Cards[0]) != nil || card.Account != from.Account {
		applications.Delete(g.tx, key)
	} else if old, _ := applications.Get(g.tx, key); g.Enabled() && (g.keepCard(g.tx, card) || g.isListed(from)) && old.id() != r.id() {
		applications.Put(g.tx, key, want{from, r.plea, g.now})
	}
}

// Vouch returns the word for the operation that lets some applicants in.
func (g *Group) Vouch(applicants []protocol.AccountID) group.Ratcheted {
	return group.Vouch(g.isOn() && !slices.ContainsFunc(applicants, func(account protocol.AccountID) bool {
		w, asked := applications.Get(g.tx, g.within(string(account)))
		card, _ := cardOf(g.tx, account)
		return !asked || !card.AllAble || !slices.Contains(card.Devices, w.Device)
	}))
}

// VouchForOwner returns the word for a creation.
func (r *Ratchet) VouchForOwner() group.Ratcheted {
	return group.Vouch(r.Enabled() && allAble(r.self.State().Devices))
}

// admitted makes the newcomers' requests due: at once for the approver, and else in case that fails.
func (g giver) admitted(newcomers []protocol.AccountID, approver group.Sender, at time.Time) {
	for _, account := range newcomers {
		key := g.within(string(account))
		if w, ok := applications.Get(g.tx, key); ok {
			w.At = g.now
			if approver.Device != g.self.DeviceID {
				w.At = g.turnAt(account).Add(grace)
			}
			applications.Delete(g.tx, key)
			requests.Put(g.tx, g.within(string(w.Device)), w)
		}
		if account == g.me {
			asker(g).awaitWelcome(at)
		}
	}
}

// turnAt returns when this device is to answer an account that has just asked.
func (g giver) turnAt(asker protocol.AccountID) time.Time {
	lot := func(member protocol.AccountID) []byte {
		sum := sha256.Sum256([]byte(asker + member))
		return sum[:]
	}
	mine, ahead := lot(g.me), uint(0)
	for account := range g.admin.Members {
		if account != asker && asker != g.me && bytes.Compare(lot(account), mine) < 0 {
			ahead++
		}
	}
	return g.now.Add(time.Duration(bits.Len(ahead)) * turnTime)
}

func (g giver) onRequest(o Object, r request) {
	if o.Device != g.self.DeviceID {
		requests.Put(g.tx, g.within(string(o.Device)), want{o.Sender, r.plea, g.turnAt(o.Account)})
	} else if ring := g.keyring(); ring.Ask.Seed != nil && asker(g).pleaOf(&ring).id() == r.id() {
		ring.Ask.Posted = true
		g.save(ring)
	}
}

func (g giver) onAnswer(o Object, a answer) (*Answered, error) {
	if a.Device == g.self.DeviceID {
		return asker(g).onOwnAnswer(o, a)
	}
	key := g.within(string(a.Device))
	if w, ok := requests.Get(g.tx, key); ok && !a.More && w.id() == a.Request {
		requests.Delete(g.tx, key)
	}
	return nil, nil
}

// wants returns the requests that stand. It drops those of members and devices that have gone.
func (g giver) wants() (list []want) {
	for key, w := range requests.Scan(g.tx, profile.Range{Prefix: g.key}) {
		if g.isMember(w.Account) && g.isListed(w.Sender) {
			list = append(list, w)
		} else {
			requests.Delete(g.tx, key)
		}
	}
	return list
}

// IsAsked reports whether any request stands.
func (g *Group) IsAsked() bool {
	key, _ := requests.First(g.tx, profile.Range{Prefix: g.key})
	return key != nil
}

// allOthersAsk reports whether no other member can be expected to have a chain.
func (g giver) allOthersAsk(wants []want) bool {
	asking := map[protocol.AccountID]bool{g.me: true}
	for _, w := range wants {
		asking[w.Account] = true
	}
	return len(asking) >= len(g.admin.Members)
}

// MessageKeys yields the keys that this device has kept, from a sequence on.
type MessageKeys func(first int64) iter.Seq2[int64, protocol.Key32]

// answer returns the answers that are due, and when more will be.
func (g giver) answer(ring keyring, wants []want, keys MessageKeys, hurry bool) (posts []protocol.Doc, next time.Time, err error) {
	var newcomers []protocol.DeviceID
	for _, w := range wants {
		switch {
		case len(ring.Chains) == 0 || slices.Contains(w.Not, g.self.DeviceID):
		case !hurry && g.now.Before(w.At):
			next = sooner(next, w.At)
		case g.count(w.Device):
			parts, err := g.answerOne(ring, w, keys)
			if err != nil {
				return nil, next, err
			}
			posts = append(posts, parts...)
			if w.AllCards && g.admin.Settings.RoomOf == "" && len(g.admin.Members) > 2 {
				newcomers = append(newcomers, w.Device)
			}
		}
	}
	if len(newcomers) > 0 { // ahead of the chain, so that no start is made with old cards
		posts = append(g.directoryFor(newcomers), posts...)
	}
	return posts, next, nil
}

// count reports whether a device may have another answer today, and counts that.
func (g giver) count(device protocol.DeviceID) bool {
	key, today := g.within(string(device)), g.now.Unix()/(24*60*60)
	t, _ := tallies.Get(g.tx, key)
	if t.Day != today {
		t = tally{Day: today}
	}
	if t.Answers >= answersADay {
		return false
	}
	tallies.Put(g.tx, key, tally{today, t.Answers + 1})
	return true
}

func (g giver) answerOne(ring keyring, w want, keys MessageKeys) (posts []protocol.Doc, err error) {
	var all []byte
	if w.First > 0 {
		for sequence, key := range keys(max(w.First, g.admin.Members[w.Account].Start())) {
			all = appendKey(all, sequence, key)
		}
	}
	var gifts []gift
	for part := range slices.Chunk(all, keysAtOnce*keySize) {
		gifts = append(gifts, gift{Keys: part})
	}
	if len(gifts) != 1 || len(all) > keysAtOnce*keySize/2 {
		gifts = append(gifts, gift{})
	}
	last := &gifts[len(gifts)-1]
	last.Chains, last.Through, last.HeldBackBy = g.toPassOn(ring), g.admin.Sequence, slices.Sorted(maps.Keys(g.state().Lacking))
	shown := g.carry(append(slices.Collect(maps.Keys(g.removed())), w.Account)...)
	for i, part := range gifts {
		sealed, err := part.seal(g.admin.ID, w.Device, w.plea)
		if err != nil {
			return nil, err
		}
		posts = append(posts, typed(typeAnswer, answer{shown, w.Device, w.id(), g.admin.Head, i < len(gifts)-1, sealed}))
	}
	return posts, nil
}

// toPassOn returns the chains, with the present head on those that only members know.
func (g giver) toPassOn(ring keyring) []chain {
	chains := slices.Clone(ring.Chains)
	for i, c := range chains {
		chains[i].Head, chains[i].Serials = protocol.Digest{}, nil
		if i == len(chains)-1 && g.onlyMembersKnow(c) {
			chains[i].Head, chains[i].Serials = g.admin.Head, c.Serials
		}
	}
	return chains
}
