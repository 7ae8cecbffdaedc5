package sim

import (
	"crypto/sha256"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client"
)

// noteReceipt records what the sender's device shows of a message, and reports whether it shows it.
func (m *message) noteReceipt() bool {
	shown, err := m.from.api().Message(m.from.w.ctx, m.id)
	if err == nil && !m.forgotten {
		m.receipt = shown.Receipt
	}
	return err == nil
}

func (c *checker) checkMessage(m *message) {
	unfollowed := isChannel(m.chat) && m.from.account.ousted[m.chat.ID]
	if copies := c.views[m.from].find(m); len(copies) > 0 && !m.forgotten {
		m.receipt = copies[0].Receipt
	} else if !m.noteReceipt() && !m.forgotten && !m.mayBeGone() && !unfollowed {
		c.report("lost: %s is gone from %s, where it was written", m.text, m.from.name)
	}
	receipt, shown := m.receipt, len(c.views[m.from].find(m)) > 0 && !m.forgotten
	delivered := receipt.State == client.TargetAccepted
	notSent := !m.forgotten && (receipt.State == client.Canceled || receipt.State == client.Failed && !receipt.MayHaveArrived)
	switch {
	case c.isDeserted(m.from, m.chat.ID, receipt.Reason):
	case m.probe && !delivered && shown:
		c.report("stuck: %s, written on %s when all was well, is %s: %s", m.text, m.from.name, receipt.State, receipt.Reason)
	case !delivered && !notSent && receipt.State != client.Failed && shown && !c.w.isStrained(m.from.account, m.chat.ID) &&
		!m.from.saysOrphaned(c.views[m.from].chats[m.chat.ID]):
		c.report("stuck: %s is still %s on %s: %s", m.text, receipt.State, m.from.name, receipt.Reason)
	}
	for _, d := range c.w.devices() {
		copies := c.views[d].find(m)
		switch {
		case len(copies) > 1:
			c.report("doubled: %s is on %s %d times", m.text, d.name, len(copies))
		case len(copies) == 0 && delivered && !m.barred && !m.mayBeGone() && c.isOwed(m, d):
			c.report("lost: %s is shown as delivered on %s, and is not on %s", m.text, m.from.name, d.name)
		case len(copies) == 0:
		case m.barred:
			c.report("back in: %s has %s, which %s wrote after its removal", d.name, m.text, m.from.name)
		case notSent && d.account == m.from.account && copies[0].State == client.Failed: // it was returned, and they all say so
		case notSent && d.account.putBack && c.w.wasStrained(d.account, m.from.account.id): // it has forgotten returning it
		case notSent && d != m.from:
			c.report("not sent: %s is shown as %s on %s (%s), and is on %s", m.text, receipt.State, m.from.name, receipt.Reason, d.name)
		case copies[0].From != m.from.account.id || c.w.same(copies[0].Chat) != m.chatAt(d.account):
			c.report("astray: %s is on %s in the wrong chat, or from the wrong sender", m.text, d.name)
		case !notSent && copies[0].State != client.Canceled:
			c.checkChanges(m, d, copies[0])
			c.checkExpiry(m, d, copies[0])
			c.checkFile(m, d, copies[0])
		}
	}
}

// isOwed reports whether a device must get the message, and its edits and deletion, if those are delivered.
func (c *checker) isOwed(m *message, d *device) bool {
	blocked := !m.probe && d.account.blocked[m.from.account]
	// Word that it was returned reaches no removed device, and is lost with a folder or a relay that goes back.
	unheard := m.forgotten && m.from.account.putBack || m.from.removed.Load() || m.writtenAt.Before(c.w.restoredAt)
	mayBeReturned := unheard && m.chat.ID == d.account.id && c.w.wasStrained(d.account, m.from.account.id) && !m.probe
	return slices.Contains(m.readers, d.account) && !d.account.ousted[c.w.same(m.chat.ID)] && !blocked && !mayBeReturned && !c.saysMissing(m, d)
}

// saysMissing reports whether the message's chat says that something is missing, and may have cause to.
// Notes to self may stand in for a chat or a history that is missing whole; for direct messages that have expired, or been lost with nobody left to repeat them,
// as a relay does not tell whose they were; and for what an account has forgotten writing: on its
// other devices, or if its relay has forgotten that too, or its reader may no longer answer.
func (c *checker) saysMissing(m *message, d *device) bool {
	gaps := c.views[d].gaps
	expired := m.chat.Kind == client.Direct && (m.writtenAt.Before(c.w.skippedAt) || m.writtenAt.Before(c.w.restoredAt) && m.from.removed.Load())
	_, hasChat := gaps[m.chatAt(d.account)]
	unanswered := m.forgotten && m.from.account == d.account && (c.w.wasStrained(d.account, m.chat.ID) || d.account.forgetful || d != m.from)
	unsaved := m.writtenAt.Before(d.account.emptiedAt)
	// A host serves a device only from its first request, so a new group's start may go with a removed device.
	if isGroup(m.chat) && m.chat.Name != firstGroup && m.from.account == d.account && m.from.removed.Load() && gaps[c.w.same(m.chat.ID)] {
		return true
	}
	return c.w.shaken && !m.probe && (gaps[m.chatAt(d.account)] || (expired || unsaved || !hasChat || unanswered) && gaps[d.account.id])
}

// checkChanges demands that a copy shows the last edit, and that there is none after a deletion.
func (c *checker) checkChanges(m *message, d *device, shown client.Message) {
	wrote := func(e *change) bool { return e.text == shown.Text }
	switch {
	case shown.Text != m.text && !slices.ContainsFunc(m.edits, wrote):
		c.report("astray: %s shows %q, which nobody has written", d.name, shown.Text)
	case !c.isOwed(m, d):
	case m.deletion != nil:
		if m.deletion.isDelivered() {
			c.report("not deleted: the deletion of %s is shown as delivered on %s, and %s has the message", m.text, m.deletion.by.name, d.name)
		}
	case len(m.edits) > 0:
		c.checkEdits(m, d, shown)
	}
}

func (c *checker) checkEdits(m *message, d *device, shown client.Message) {
	lastOf := map[*device]*change{}
	for _, e := range m.edits {
		// The host takes edits in the order of their arrival, so one that was given up may yet come last.
		lastOf[e.by] = e
		if isChannel(m.chat) && !e.isDelivered() {
			return
		}
	}
	var isLast bool
	for _, e := range lastOf {
		isLast = isLast || e.text == shown.Text
		if !e.isDelivered() {
			return
		}
	}
	switch theirs := c.views[c.w.first(m.from.account)].find(m); {
	// A message that is sent again after an edit may be all that a former contact takes.
	case !isLast || !shown.Edited && !c.w.wasStrained(d.account, m.from.account.id):
		c.report("not edited: %s shows %q, though a later edit is shown as delivered", d.name, shown.Text)
	case len(theirs) > 0 && theirs[0].Text != shown.Text && c.isOwed(m, c.w.first(m.from.account)):
		c.report("not edited: %s shows %q, and its writer %q", d.name, shown.Text, theirs[0].Text)
	}
}

// checkExpiry demands that a message disappears if, and only if, it was written under a timer.
func (c *checker) checkExpiry(m *message, d *device, shown client.Message) {
	switch {
	case m.lasts == 0 && c.w.timerMayHold(m):
	case m.lasts == 0 && !shown.ExpiresAt.IsZero():
		c.report("timer: %s was written to stay, and will disappear from %s", m.text, d.name)
	case m.lasts > 0 && shown.ExpiresAt.IsZero():
		c.report("timer: %s was written to disappear, and will stay on %s", m.text, d.name)
	case shown.State == client.Queued: // its time starts when it leaves
	case m.lasts > 0 && (m.lasts < time.Minute || shown.ExpiresAt.Before(d.now())):
		c.report("timer: %s has not disappeared from %s, where it is %+v", m.text, d.name, shown.Receipt)
	}
}

// checkTimers demands that two contacts have the same timer, once all that they have set is delivered.
func (c *checker) checkTimers() {
	for _, t := range c.w.timers {
		one, other := t.by.account, c.w.accountByID(t.chat.ID)
		unsure := func(u *change) bool {
			return (u.by.account == one && u.chat.ID == other.id || u.by.account == other && u.chat.ID == one.id) && !u.isDelivered()
		}
		if other == nil || one.blocked[other] || other.blocked[one] || slices.ContainsFunc(c.w.timers, unsure) {
			continue
		}
		here, there := c.views[c.w.first(one)].chats[other.id], c.views[c.w.first(other)].chats[one.id]
		if here.DisappearAfter != there.DisappearAfter {
			c.report("timer: %s has %d s, and %s has %d s", one.name, here.DisappearAfter, other.name, there.DisappearAfter)
		}
	}
}

// checkFile has each device open the message's file, until that succeeds.
func (c *checker) checkFile(m *message, d *device, shown client.Message) {
	switch outcome, tried := m.opened.Load(d); {
	case m.file == nil && len(shown.Files) == 0:
	case m.file == nil || len(shown.Files) != 1 || shown.Files[0].Hash != sha256.Sum256(m.file):
		c.report("file: %s has other files on %s than it was written with", m.text, d.name)
	case m.mayBeGone() || !c.isOwed(m, d) || m.receipt.State != client.TargetAccepted:
	case tried && outcome != nil && c.w.shaken && client.ErrorCode(outcome.(error)) == client.CodeNotFound: // it says that the file is gone
	case !tried || outcome != nil:
		c.report("file: that of %s does not open on %s: %v", m.text, d.name, outcome)
		d.openFile(m, shown.ID)
	}
}
