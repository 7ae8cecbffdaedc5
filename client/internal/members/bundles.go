package members

import (
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	typeBundle    = "godwit.member.cards"
	typeWanted    = "godwit.member.cards.wanted"
	purposeBundle = "member cards"

	maxBundleSize = 96 << 10
	// askPause and answerPause bound what one member who lacks cards can cost a group.
	askPause    = 6 * time.Hour
	answerPause = time.Hour
)

// bundle passes cards on to members who could not read them when they were posted.
type bundle struct {
	For []protocol.AccountID `json:"for"`
	// Cards are left unread, so that a bad one does not spoil the rest.
	Cards []protocol.Doc `json:"cards"`
}

// onOperation drops the cards of those who leave, and has the device that approves newcomers give
// them the rest. That device has read every card that they cannot.
func (m *Members) onOperation(tx *profile.Tx, op groups.Operation) {
	g := *op.Group
	for _, account := range op.Removed {
		cards.Delete(tx, cardKey(tx, g.ID, account))
	}
	approval, ok := op.Action.(group.Approval)
	if ok && slices.Contains(group.AccountsOf(approval.Members), m.Account) {
		m.entered.Store(true)
	}
	if !ok || op.Sender.Device != m.DeviceID || g.Membership != groups.Joined || isRoom(g) {
		return
	}
	// A card that is queued now reaches them by itself.
	if err := protocol.First(m.passOn(tx, g, group.AccountsOf(approval.Members), false), m.postCard(tx, g)); err != nil {
		m.Log.Warn("passing on member cards failed", "error", err)
	}
}

// passOn gives members the cards that they could not read, or all of them.
func (m *Members) passOn(tx *profile.Tx, g groups.Group, to []protocol.AccountID, all bool) error {
	// Those who follow a move have the cards from before it.
	returning := !all && !slices.ContainsFunc(to, func(account protocol.AccountID) bool { return !g.Chain.Members[account].Returned })
	var docs []protocol.Doc
	for _, k := range cards.Scan(tx, profile.Range{Prefix: tx.Blind(string(g.ID))}) {
		if returning && k.In == "" {
			continue
		}
		docs = append(docs, protocol.MustEncode(k.Card))
	}
	for _, part := range groups.InParts(docs, maxBundleSize) {
		if err := say(tx, m, g.ID, purposeBundle, typeBundle, bundle{to, part}); err != nil {
			return err
		}
	}
	return nil
}

// onBundle takes an administrator's word for a card, unless the member's own came since the
// group's last move and still works.
func (m *Members) onBundle(tx *profile.Tx, o groups.Object) error {
	var to []protocol.AccountID
	if err := protocol.First(
		protocol.Require(o.Role.Manages(), "only administrators pass on cards"),
		protocol.Decode(o.Content.Get("for"), &to),
	); err != nil {
		return err
	}
	var b bundle
	if slices.Contains(to, m.Account) {
		if err := protocol.Decode(o.Content, &b); err != nil {
			return err
		}
	}
	if l := ledgerOf(tx, o.Group.ID); len(l.Wanting) > 0 {
		l.Wanting = slices.DeleteFunc(slices.Clone(l.Wanting), func(account protocol.AccountID) bool { return slices.Contains(to, account) })
		l.save(tx)
	}
	for _, doc := range b.Cards {
		var c card
		if len(doc) > maxCardSize || protocol.Decode(doc, &c) != nil || c.Account == m.Account {
			continue
		}
		old, _ := cardOf(tx, o.Group.ID, c.Account)
		_, works := old.Card.open(m.Now())
		outdated := old.At.IsZero() || !works && !old.Card.closed() || old.In != o.Group.Successor
		if outdated && belongs(*o.Group, c.Account) {
			kept{Group: o.Group.ID, Card: c, In: o.Group.Successor}.save(tx)
		}
	}
	return nil
}

// askForCards asks a group's administrators for all of them, which does not tell whose is needed.
// A member lacks some if another client approved them, or if they were away for too long.
func (m *Members) askForCards(tx *profile.Tx, id group.ID) error {
	l := ledgerOf(tx, id)
	if m.Now().Sub(l.AskedAt) < askPause {
		return nil
	}
	l.AskedAt = m.Now()
	l.save(tx)
	return say(tx, m, id, purposeBundle, typeWanted, struct{}{})
}

func (m *Members) onWanted(tx *profile.Tx, o groups.Object) error {
	l := ledgerOf(tx, o.Group.ID)
	if o.Mine || !m.First() || !o.Group.Chain.Members[m.Account].Role.Manages() || m.Now().Sub(l.Heard[o.Account]) < answerPause {
		return nil
	}
	heard := map[protocol.AccountID]time.Time{o.Account: m.Now()}
	for account, at := range l.Heard {
		if m.Now().Sub(at) < answerPause {
			heard[account] = at
		}
	}
	l.Wanting, l.Heard = append(l.Wanting, o.Account), heard
	l.save(tx)
	return nil
}

// answerWanting passes the cards to those who have asked, and whom no other administrator has answered.
func (m *Members) answerWanting(tx *profile.Tx, g groups.Group) error {
	l := ledgerOf(tx, g.ID)
	if len(l.Wanting) == 0 {
		return nil
	}
	to := l.Wanting
	l.Wanting = nil
	l.save(tx)
	return m.passOn(tx, g, to, true)
}
