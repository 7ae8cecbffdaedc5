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
	past    groups.Past
	signers map[protocol.DeviceID]func() protocol.Certificate
}

// proven is what a member has signed.
type proven struct {
	group.Plaintext
	from      protocol.AccountID
	createdAt int64
	mayPost   bool
}

// open checks a proof. Its sequence is the giver's word, so it must lie in the epoch that its author signed.
func (c *checker) open(p *group.Proof) (proven, bool) {
	if p == nil || c.signers[p.Device] == nil {
		return proven{}, false
	}
	signer := c.signers[p.Device]()
	point, role := c.past.At(p.Sequence, signer.Account)
	if role == "" {
		return proven{}, false
	}
	h, plain, err := p.Open(c.self.Network, signer)
	return proven{plain, signer.Account, h.CreatedAt, point.Settings.LetPost(role)}, err == nil && h.Group == c.Group && h.Epoch == point.Epoch
}

// check returns an entry's message, or the zero value if it is refused.
func (c *checker) check(e entry) (m groups.Earlier) {
	if e.Proof != nil {
		m = c.signed(e.Proof)
	} else {
		m = c.told(e.Told, e.Edit)
	}
	if m.ID == "" || m.Mine && m.PassedOnBy != nil {
		return groups.Earlier{}
	}
	for _, proof := range e.Reactions {
		said, valid := c.open(&proof)
		r, ok := edits.ReactionTo(m.Message, said.from, said.Other)
		i, twice := slices.BinarySearchFunc(m.Reactions, r, func(a, b history.Reaction) int { return cmp.Compare(a.From, b.From) })
		if valid && ok && !twice {
			r.Proof = &proof
			m.Reactions = slices.Insert(m.Reactions, i, r)
		}
	}
	return m
}

func (c *checker) signed(proof *group.Proof) groups.Earlier {
	said, ok := c.open(proof)
	if !ok || said.Content == nil {
		return groups.Earlier{}
	}
	m := c.message(told{Sequence: proof.Sequence, From: said.from, CreatedAt: said.createdAt, Content: *said.Content})
	m.Device, m.Proof = proof.Device, proof
	return m
}

// told takes the text from the edit, if that is proven. An edit says nothing of files or of what is answered.
func (c *checker) told(doc protocol.Doc, proof *group.Proof) groups.Earlier {
	var t told
	if len(doc) > protocol.MaxEnvelopeSize || protocol.Decode(doc, &t) != nil {
		return groups.Earlier{}
	}
	m := c.message(t)
	m.Edited, m.PassedOnBy = t.Edited, &history.Author{Account: c.Giver}
	said, valid := c.open(proof)
	edit, ok := edits.EditOf(m.Message, said.Other)
	if !valid || !ok || said.from != m.From || !said.mayPost || proof.Sequence <= t.Sequence {
		return m
	}
	m.Text, m.Markdown, m.Revision, m.Edited, m.Proof = edit.Text, edit.Markdown, edit.Revision, true, proof
	point, _ := c.past.At(t.Sequence, t.From)
	inTime := point.At.Add(-protocol.ClockTolerance).Unix() <= t.CreatedAt && t.CreatedAt <= said.createdAt
	if len(m.Attachments) == 0 && m.Answers == 0 && inTime {
		m.PassedOnBy = nil
	}
	return m
}

// message returns t as the chat stores it, or the zero value if it cannot stand at its sequence.
func (c *checker) message(t told) groups.Earlier {
	point, role := c.past.At(t.Sequence, t.From)
	if !c.has(t.Sequence) || role == "" || !point.Settings.LetPost(role) || !c.Admits(point.Settings) || t.Content.TTL != 0 {
		return groups.Earlier{}
	}
	chat := string(c.Group)
	m := groups.Earlier{Sequence: t.Sequence, Message: history.Message{
		Chat: chat, From: t.From, Mine: t.From == c.self.Account, Identity: t.Content.Identity, WireID: strconv.FormatInt(t.Sequence, 10),
		SentAt: time.Unix(min(max(t.CreatedAt, 0), c.self.Now().Unix()), 0), PassFor: point.Settings.History,
	}}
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
