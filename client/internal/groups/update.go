package groups

import (
	"bytes"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// update is one group being changed in one transaction.
type update struct {
	Group
	m    *Groups
	tx   *profile.Tx
	key  profile.Key
	chat string
	me   protocol.AccountID
	now  time.Time

	// stored is the record's JSON, and was the record, before the change.
	stored []byte
	was    Record
	// rosterChanged must be set by whoever changes the roster.
	rosterChanged bool
	// bearers, the members by the shapes of their names, and secrets spare a page of messages from
	// looking the same things up for each.
	bearers map[string][]protocol.AccountID
	secrets map[int64]*protocol.Key32
	locks   locks
}

func (m *Groups) begin(tx *profile.Tx, g Group) *update {
	u := &update{
		Group: g, m: m, tx: tx, key: keyOf(tx, g.ID), chat: string(g.ID), me: m.Account, now: m.Now(),
		stored: g.json(), was: g.Record, secrets: map[int64]*protocol.Key32{},
	}
	u.locks = locks{Group: m.Keeper.In(tx, g.ID, &u.Chain), u: u}
	return u
}

func (r Record) json() []byte {
	data, _ := json.Marshal(r, json.Deterministic(true)) // what cannot be written fails when it is stored
	return data
}

// beginOrAdd is begin for a group that may not be stored yet. The caller gives a new one its membership.
func (m *Groups) beginOrAdd(tx *profile.Tx, id group.ID, host session.Target) *update {
	if !records.Has(tx, keyOf(tx, id)) {
		records.Put(tx, keyOf(tx, id), Record{ID: id, Host: host})
	}
	g, _ := Get(tx, id) // a failure sticks to tx
	return m.begin(tx, g)
}

// change runs fn on a stored group and saves it.
func (m *Groups) change(tx *profile.Tx, id group.ID, fn func(*update)) (Group, error) {
	g, err := Get(tx, id)
	if err != nil {
		return g, err
	}
	u := m.begin(tx, g)
	fn(u)
	u.save()
	return u.Group, nil
}

// edit is change in a transaction of its own.
func (m *Groups) edit(id group.ID, fn func(*update)) (g Group, err error) {
	err = m.Store.Update(func(tx *profile.Tx) error {
		g, err = m.change(tx, id, fn)
		return err
	})
	return g, err
}

// save stores what has changed, and brings the chat, the outbox and the watcher into line with it.
func (u *update) save() {
	u.locks.openWaiting()
	if u.rosterChanged {
		rosters.Put(u.tx, u.key, u.Roster)
	} else if bytes.Equal(u.json(), u.stored) {
		return
	}
	records.Put(u.tx, u.key, u.Record)
	before, _ := history.GetChat(u.tx, u.chat)
	look := u.putChat()
	if u.rosterChanged || u.Nickname != u.was.Nickname || u.Moving != u.was.Moving || (u.Recovering == nil) != (u.was.Recovering == nil) {
		history.Log(u.tx, history.Change{Type: history.ChatChanged, Chat: u.chat})
	}
	if u.rosterChanged || look.Note != before.Note || u.NextKey != u.was.NextKey {
		u.m.Outbox.WakeChat(u.tx, u.chat)
	}
	if u.rosterChanged || u.Membership != u.was.Membership || u.Leaving != u.was.Leaving {
		u.m.overseer.Changed(u.tx, &u.Group)
	}
	if u.Membership != u.was.Membership || !u.Host.Equal(u.was.Host) || u.Successor != u.was.Successor || (u.Following == nil) != (u.was.Following == nil) {
		u.m.watcher.Reload(u.tx)
	}
}

func (u *update) putChat() history.Look {
	look := history.Look{Name: u.Name(), FirstName: u.Title, Note: u.Note(), ReadOnly: !u.Shown().active() || u.Paused != ""}
	u.m.overseer.Look(u.tx, &u.Group, &look)
	look.Rights = u.rightsOf(u.me)
	history.PutChat(u.tx, u.chat, history.Group, look, u.now)
	return look
}

// end records that the user is out of the group, and why.
func (u *update) end(membership Membership, why string) {
	u.Membership, u.Ended = membership, why
	u.Paused, u.Problem, u.Nickname, u.Promised, u.Opening, u.Recovering, u.Invited = "", "", "", nil, nil, nil, nil
	u.Leaving, u.Rotating, u.Rekeying, u.KeyMissing, u.Replacing = false, false, false, false, nil
	u.Following, u.Moving, u.Expel = nil, nil, nil
	dropOffer(u)
	u.setRequests(nil)
	u.locks.end()
	if !u.Chain.Closed { // which has its own line
		history.AddNotice(u.tx, u.chat, history.NoticeEvent, sentence(why), u.now)
	}
}

// pause stops the group at an event that does not verify.
func (u *update) pause(why string) {
	if u.Paused == "" {
		history.AddNotice(u.tx, u.chat, history.NoticeEvent, "Paused: the host's record of this group does not verify ("+why+")", u.now)
	}
	u.Paused = why
}

// trouble shows on a group's chat why it is not up to date.
func (m *Groups) trouble(chat string, cause error) {
	_, err := m.edit(group.ID(chat), func(u *update) {
		if u.Membership.active() && u.Paused == "" {
			u.Problem = session.Explain(explain(cause))
		}
	})
	m.askAgain(group.ID(chat))
	if err != nil {
		m.Log.Error("storing a group's state failed", "error", err)
	}
}

// erase removes all that is stored of the group.
func (u *update) erase() {
	u.setRequests(nil)
	dropOffer(u)
	for _, wire := range u.Successors {
		chatIDs.Delete(u.tx, keyOf(u.tx, wire))
	}
	u.m.Outbox.End(u.tx, u.chat, "the group was removed from this device")
	records.Delete(u.tx, u.key)
	rosters.Delete(u.tx, u.key)
	epochs.Clear(u.tx, u.key)
	clientSecrets.Clear(u.tx, u.key)
	waiting.Clear(u.tx, u.key)
	locked.Clear(u.tx, u.key)
	u.locks.Erase()
	heldReplies.Clear(u.tx, u.key)
	seen.Clear(u.tx, u.key)
	operations.Clear(u.tx, u.key)
	points.Clear(u.tx, u.key)
	authors.Clear(u.tx, u.key)
	changes.Clear(u.tx, u.key)
	placements.Clear(u.tx, u.key)
	history.DeleteChat(u.tx, u.chat)
	u.m.overseer.Changed(u.tx, &u.Group)
	u.m.watcher.Reload(u.tx)
}
