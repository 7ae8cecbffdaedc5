package bundle

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/edits"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

// checker judges one bundle's entries by the chain as this device has verified it.
type checker struct {
	Terms
	self    *account.Self
	chain   group.State
	past    groups.Past
	signers map[protocol.DeviceID]func() protocol.Certificate
}

// place is what is known of an account at a sequence.
type place struct {
	groups.Point
	// role is empty if the account is not known to have been a member.
	role group.Role
	// former is set before the last move.
	former bool
}

func (p place) mayPost() bool { return p.role != "" && p.Settings.LetPost(p.role) }

// at returns what held at a sequence. Before the last move this device has read the chain only in part,
// or not at all, so there the account has the better of its last known place and its present one.
func (c *checker) at(sequence int64, account protocol.AccountID) place {
	point, role := c.past.At(sequence, account)
	then := place{point, role, sequence < c.chain.Base}
	now := place{groups.Point{At: point.At, Settings: c.chain.Settings}, c.chain.Belonging(account).Role, true}
	if then.former && (!then.mayPost() || now.role.Manages()) && now.role != "" {
		return now
	}
	return then
}

// proven is what a member has signed.
type proven struct {
	group.Plaintext
	place
	from      protocol.AccountID
	createdAt int64
}

// open checks a proof. Its sequence is the giver's word, so it must lie in the epoch that its author
// signed, or else before the last move if it is signed for one of the group's earlier IDs.
func (c *checker) open(p *group.Proof) (proven, bool) {
	if p == nil || c.signers[p.Device] == nil {
		return proven{}, false
	}
	signer := c.signers[p.Device]()
	at := c.at(p.Sequence, signer.Account)
	if signer.IsZero() || at.role == "" && !at.former {
		return proven{}, false
	}
	h, plain, err := p.Open(c.self.Network, signer)
	bound := h.Group == c.chain.ID && h.Epoch == at.Epoch
	if at.former {
		bound = slices.Contains(c.chain.Former, h.Group)
	}
	return proven{plain, at, signer.Account, h.CreatedAt}, err == nil && bound
}

// change returns an object that its author has signed. Whoever applies it checks the author's rights.
func (c *checker) change(proof *group.Proof) groups.Earlier {
	if !c.has(proof.Sequence) {
		return groups.Earlier{}
	}
	said, ok := c.open(proof)
	if typ, _ := said.Other.Type(); !ok || said.Other == nil || !c.Missed && typ != groups.TypePlaces {
		return groups.Earlier{}
	}
	standing := groups.Standing{Role: said.role, Settings: said.Settings}
	if said.role == "" { // one who has come and gone may still take back what they said
		standing = groups.Standing{Role: group.RoleMember, Settings: group.Settings{Posting: group.PostingAdmins}}
	}
	return groups.Earlier{
		Message:  history.Message{From: said.from, Device: proof.Device, Proof: proof},
		Sequence: proof.Sequence, Standing: standing, Object: said.Other,
	}
}

// check returns an entry's message, or the zero value if it is refused.
func (c *checker) check(e entry) (m groups.Earlier) {
	switch {
	case e.Change != nil:
		return c.change(e.Change)
	case e.Proof != nil:
		m = c.signed(e)
	default:
		m = c.told(e)
	}
	if m.ID == "" || m.Mine && m.PassedOnBy != nil {
		return groups.Earlier{}
	}
	for _, proof := range e.Reactions {
		said, valid := c.open(&proof)
		r, ok := edits.ReactionTo(m.Message, said.from, said.Other)
		i, twice := slices.BinarySearchFunc(m.Reactions, r, func(a, b history.Reaction) int { return cmp.Compare(a.From, b.From) })
		if valid && ok && !twice && said.role != "" {
			r.Proof = &proof
			m.Reactions = slices.Insert(m.Reactions, i, r)
		}
	}
	return m
}

func (c *checker) signed(e entry) groups.Earlier {
	proof := e.Proof
	if !c.has(proof.Sequence) {
		return groups.Earlier{}
	}
	said, ok := c.open(proof)
	if !ok || said.Content == nil {
		return groups.Earlier{}
	}
	content, base := *said.Content, c.chain.Base
	if said.former && content.ReplyTo != nil { // the base is the giver's word there, as the sequences are
		base = e.Answers - *content.ReplyTo
	}
	content.ReplyTo = new(content.Answers(base))
	m := c.message(told{Sequence: proof.Sequence, From: said.from, CreatedAt: said.createdAt, Content: content}, e)
	m.Device, m.Proof, m.Key = proof.Device, proof, proof.Inner
	noteLayers(&m.Message)
	if !said.mayPost() {
		m.PassedOnBy = &history.Author{Account: c.Giver}
	}
	return m
}

// noteLayers says how a message was protected, as far as the proof of its text shows.
func noteLayers(m *history.Message) {
	m.ForwardSecret = m.Proof.Inner != protocol.Key32{}
	m.PostQuantum = m.ForwardSecret
}

// told takes the text from the edit, if that is proven. An edit says nothing of files or of what is answered.
func (c *checker) told(e entry) groups.Earlier {
	var t told
	doc, proof := e.Told, e.Edit
	if len(doc) > protocol.MaxEnvelopeSize || protocol.Decode(doc, &t) != nil {
		return groups.Earlier{}
	}
	m := c.message(t, e)
	m.Edited, m.PassedOnBy = t.Edited, &history.Author{Account: c.Giver}
	said, valid := c.open(proof)
	edit, ok := edits.EditOf(m.Message, said.Other)
	if !valid || !ok || said.from != m.From || !said.mayPost() || proof.Sequence <= t.Sequence {
		return m
	}
	m.Text, m.Markdown, m.Revision, m.Edited, m.Proof = edit.Text, edit.Markdown, edit.Revision, true, proof
	noteLayers(&m.Message)
	m.Addressed = said.Other.Get("godwit_mentions")
	point := c.at(t.Sequence, t.From)
	inTime := point.At.Add(-protocol.ClockTolerance).Unix() <= t.CreatedAt && t.CreatedAt <= said.createdAt
	if len(m.Attachments) == 0 && m.Answers == 0 && inTime {
		m.PassedOnBy = nil
	}
	return m
}

// message returns t as the chat stores it, or the zero value if it cannot stand at its sequence.
func (c *checker) message(t told, e entry) groups.Earlier {
	at, now := c.at(t.Sequence, t.From), c.self.Now()
	passFor := at.Settings.History
	if at.former {
		passFor = max(e.PassFor, 0)
	}
	switch {
	case !c.has(t.Sequence) || t.Sequence <= 0 || !at.mayPost() && !at.former:
		return groups.Earlier{}
	case !c.Missed && (passFor == 0 || t.Content.TTL != 0), e.ExpiresAt != 0 && e.ExpiresAt <= now.Unix():
		return groups.Earlier{}
	}
	chat := string(c.Group)
	m := groups.Earlier{Sequence: t.Sequence, Missed: c.Missed, Addressed: t.Content.Mentions, Message: history.Message{
		Chat: chat, From: t.From, Mine: t.From == c.self.Account, Identity: t.Content.Identity, WireID: strconv.FormatInt(t.Sequence, 10),
		SentAt: time.Unix(min(max(t.CreatedAt, 0), now.Unix()), 0), PassFor: passFor,
	}}
	m.Standing = groups.Standing{Role: cmp.Or(at.role, group.RoleMember), Settings: at.Settings}
	if e.ExpiresAt != 0 {
		m.Until = time.Unix(min(e.ExpiresAt, now.Add(history.MaxTimer).Unix()), 0)
	}
	m.SetBody(t.Content.Body, t.Content.Attachments)
	if answers := t.Content.ReplyTo; answers != nil && *answers < t.Sequence {
		m.Answers = *answers
	}
	switch {
	case m.LocalID == "":
		m.ID = history.IDAtSequence(chat, m.From, t.Sequence)
	case m.Mine:
		m.ID = m.LocalID
	default:
		m.ID = history.DeriveID(chat, string(m.From), m.LocalID)
	}
	return m
}
