package groups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/godwit-im/godwit/client/internal/groupratchet"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

// pageSize is for the readings that are rare. See [pager] for the others.
const pageSize = 500

// verified is an event that has passed the chain, with the state after it.
type verified struct {
	group.Event
	group.Step
	state  group.State
	signer protocol.Certificate
}

// batch is one page of the timeline, with the keys that it needs.
type batch struct {
	events []verified
	keys   []group.KeyPage
	// atEnd is set if the host had no more. flaw says why the page was not taken to its end.
	atEnd bool
	flaw  string
	// head is the host's last sequence, if it says.
	head int64
}

// catchUp reads some pages of a group's timeline, and once it is at the end does what is due.
func (m *Groups) catchUp(ctx context.Context, conn *session.Conn, chat string, heard hosted.Report) (more bool, err error) {
	var read Group
	var wire group.ID
	err = m.inTurn(ctx, group.ID(chat), conn, func(v *visit) error {
		g, err := m.get(v.id)
		if fault.CodeOf(err) == fault.NotFound || err == nil && !g.Membership.active() {
			return nil
		}
		wire, v.heard = v.wire, heard
		if heard.At.ID != "" && !g.listsAreEmpty(heard) { // what changed before the survey may not have been announced
			m.askAgain(v.id)
		}
		// A Godwit host says when it has decided on an application.
		if err != nil || g.AppliedUntil != 0 && g.Opening == nil && conn.Descriptor.Has(group.Capability) && !m.shouldAsk(v.id, conn) {
			return err
		}
		g, more, err = v.readPage(ctx, g)
		for pages := 1; err == nil && more && v.pages.ahead != nil && pages < pagesPerTurn; pages++ {
			v.pages.last = pages == pagesPerTurn-1
			g, more, err = v.readPage(ctx, g)
		}
		if err != nil || more || g.Following != nil {
			return err
		}
		v.pages.last, v.heard.NoNews = false, false // what is done next reads the host anew
		g, keysErr := m.Keeper.keep(ctx, v, groupratchet.Patient)
		if errors.Is(keysErr, errMoved) {
			return keysErr
		}
		read = g
		return protocol.First(v.doDueWork(ctx, g), keysErr)
	})
	if errors.Is(err, errMoved) {
		// If it is a room's team that has moved, the room's work has to be tried again.
		if now, _ := m.get(group.ID(chat)); now.WireID() != wire {
			return false, nil
		}
	}
	for _, work := range m.Observers.caughtUp {
		if err == nil && read.Membership == Joined {
			err = work(ctx, read)
		}
	}
	return more, err
}

// readToEnd applies all that the host has.
func (v *visit) readToEnd(ctx context.Context) (Group, error) {
	g, err := v.get(v.id)
	for more := true; more && err == nil && g.Membership.active(); {
		g, more, err = v.readPage(ctx, g)
	}
	return g, err
}

// current is readToEnd for a group that the user is about to act in.
func (v *visit) current(ctx context.Context) (Group, error) {
	g, err := v.readToEnd(ctx)
	if err != nil {
		return g, err
	}
	return g, g.usable()
}

// readPage verifies one page and commits it, as far as it verifies, in one transaction.
func (v *visit) readPage(ctx context.Context, g Group) (_ Group, more bool, _ error) {
	if g.Chain.Exists() && !g.SettingsRead {
		g, err := v.reread(ctx, g)
		return g, err == nil, err
	}
	// A new connection reads the last event again, to see that the host still has what it had.
	chain, checking := g.chainAtHost(), g.Last != nil && !v.isChecked(v.id, v.conn)
	after := chain.Sequence
	if checking {
		after = g.Last.Sequence - 1
	}
	// After so long, only the host's head shows whether messages have expired unread.
	retention := time.Duration(min(v.conn.Info.Limits.GroupMessageRetention, 1<<32)) * time.Second
	quiet := v.heard.Quiet(g.position()) && v.Now().Sub(g.ReadAt) < retention
	var doc protocol.Doc
	var err error
	if !quiet {
		doc, err = v.pages.get(ctx, after-chain.Base)
	}
	var b batch
	var wentBack bool
	switch code := protocol.CodeOf(err); {
	case quiet:
		v.with(v.id, func(l *live) { l.checkedOn = v.conn })
		b.atEnd = true
	case code == protocol.Forbidden || code == protocol.NotFound:
		return v.shutOut(ctx, g, err)
	case code == protocol.BadRequest && chain.Exists():
		wentBack = true
	case err != nil:
		return g, false, err
	default:
		page, err := group.ReadPage(doc)
		if err == nil && page.HasMore {
			v.pages.start(ctx, page.Events[len(page.Events)-1].Sequence)
		}
		page.Rebase(chain)
		wentBack = err == nil && checking && g.wentBack(v.Network, &page)
		if err != nil {
			b.flaw = session.Explain(err)
		} else if !wentBack {
			v.with(v.id, func(l *live) { l.checkedOn = v.conn })
			b = g.checkSuccessor(v.verify(chain, page))
		}
	}
	if wentBack {
		g, more, err = v.goBack(ctx, g)
		if more || err != nil {
			return g, more, err
		}
		b.flaw = "it has lost events that it had shown"
	}
	if len(b.events) > 0 {
		chain = b.events[len(b.events)-1].state
	}
	// Without the keys, messages keep their places and wait.
	var keyErr error
	b.keys, keyErr = v.fetchKeys(ctx, g, chain)
	g, err = v.edit(v.id, func(u *update) { u.apply(b, retention) })
	if err != nil {
		return g, false, err
	}
	switch {
	case g.WireID() != v.wire:
		return g, false, errMoved
	case g.Paused != "":
		return g, false, g.usable()
	case b.atEnd && g.Following != nil:
		return g, false, nil
	case !b.atEnd:
		return g, true, nil
	case g.Membership == Joined && g.HostMayBeBehind: // before anything is sent under a secret that the host's members lack
		g, err = v.confirmChain(ctx, g)
		return g, err == nil, err
	case g.Membership == Joined && g.NextKey <= g.Chain.Epoch && len(b.events) > 0:
		return g, true, nil // the epoch may have moved on, or the user been removed, between the two calls
	case g.Membership == Joined && g.NextKey <= g.Chain.Epoch:
		return g, false, protocol.First(keyErr, error(fault.New(fault.BadRelay, "the host has not handed over the group's present key")))
	}
	v.with(v.id, func(l *live) { l.readOn = v.conn })
	return g, false, nil
}

// verify runs a page through the chain, and stops at the first event that fails.
func (v *visit) verify(chain group.State, page group.Page) batch {
	signers, err := page.Signers(v.Network)
	if err != nil {
		return batch{flaw: session.Explain(err)}
	}
	b := batch{head: page.Head}
	for _, e := range page.Events {
		next, step, err := chain.Apply(v.Network, e, signers)
		if err != nil && group.Leapt(chain.Epoch) && e.Sequence > chain.Sequence && e.Epoch >= chain.Epoch && v.hasOperation(e.Payload) {
			next.Sequence, next.Epoch, err = e.Sequence, e.Epoch, nil
		}
		if err != nil {
			b.flaw = fmt.Sprintf("at event %d, %s", e.Sequence, session.Explain(err))
			return b
		}
		chain, b.events = next, append(b.events, verified{e, step, next, signers[e.Signer]})
	}
	b.atEnd = !page.HasMore
	return b
}

func (u *update) apply(b batch, retention time.Duration) {
	if len(b.events) > 0 && u.Chain.ID != u.WireID() {
		beginSuccessor(u, b.events[0].state)
	}
	epoch, existed := u.Chain.Epoch, u.Chain.Exists()
	for _, e := range b.events {
		if me, in := e.state.Members[u.me]; in && (e.Epoch != epoch || !existed) {
			u.enterEpoch(e.Epoch, e.state.Commitment, me.Key)
		}
		epoch, existed = e.Epoch, true
	}
	for _, page := range b.keys {
		u.takeKeys(page, epoch)
	}
	if u.Membership == Joined && u.now.Sub(u.ReadAt) > retention {
		u.Lapsed, u.ReadAt = true, u.now
	}
	for _, e := range b.events {
		u.noteUnserved(e.Sequence, b.head)
		u.noteSkip(e.Sequence)
		u.noteReset(e, b.head)
		u.applyEvent(e)
	}
	if n := len(b.events); n > 0 {
		u.Last = landmarkOf(u.m.Network, b.events[n-1].Event)
	}
	if b.atEnd {
		u.noteUnserved(b.head+1, b.head)
		u.noteSkip(b.head + 1)
		if !u.m.HasOtherDevices() {
			u.giveUpUnserved()
		}
		u.Lapsed = false
	}
	if b.atEnd && u.Promised != nil && u.HostMayBeBehind {
		u.Promised = nil
		history.AddNotice(u.tx, u.chat, history.NoticeEvent, "The host may have lost your last change to this group; make it again if it does not show", u.now)
	} else if b.atEnd && u.Promised != nil {
		b.flaw = "it withholds a change that it had accepted from you"
	}
	u.Problem = ""
	if b.flaw != "" {
		u.pause(b.flaw)
		return
	}
	if len(b.events) > 0 || b.atEnd && u.Paused == "" {
		u.Paused = "" // a host that merely stops showing the bad event has put nothing right
	}
	if b.atEnd && u.Paused == "" && u.Chain.ID == u.WireID() {
		u.settle()
		u.locks.readToEnd()
	}
}

func (u *update) applyEvent(e verified) {
	before := u.Chain
	wasMember := before.Members[u.me].Role != "" || u.Following != nil
	if group.Leapt(e.Epoch) && e.Epoch > u.Chain.Epoch+1 {
		u.noteLeap()
	}
	if _, created := e.Action.(group.Create); created || e.Sequence > u.Next {
		u.locks.AskAgain()
	}
	u.Chain, u.Next = e.state, e.Sequence+1
	switch {
	case e.Rejected != nil:
		u.m.Log.Warn("a group message was rejected", "sequence", e.Sequence, "error", e.Rejected)
	case !e.Message.IsZero():
		u.addMessage(e)
		if u.KeyRequests[e.Sender.Account].Sequence != e.Sequence {
			u.LastMessage = e.Sequence
		}
	default:
		u.rosterChanged, u.bearers = true, nil
		u.Anchor = landmarkOf(u.m.Network, e.Event)
		u.applyOperation(e)
		noteDepartures(u, before, e.Step)
		u.keepPoint(e)
		u.locks.Operation(e.Step, before.Head, u.timeOf(e.AcceptedAt))
		for _, observe := range u.m.Observers.operations {
			observe(u.tx, Operation{&u.Group, e.Step, e.Sequence, u.timeOf(e.AcceptedAt)})
		}
		_, isMember := u.Chain.Members[u.me]
		if !wasMember && !isMember {
			break
		}
		if line := u.describe(before, e.Step); line != "" {
			id := history.DeriveID(u.chat, "event", fmt.Sprint(e.Sequence))
			history.Insert(u.tx, history.Message{ID: id, Chat: u.chat, Notice: history.NoticeEvent, Text: line, SentAt: u.timeOf(e.AcceptedAt)}, e.Sequence, u.now)
		}
	}
}

// applyOperation notes what an operation means beyond the chain's state.
func (u *update) applyOperation(e verified) {
	if u.Promised != nil && *u.Promised == u.Chain.Head {
		u.Promised = nil
	}
	if op := (group.Operation{}); e.Action != nil && op.UnmarshalJSON(e.Payload) == nil {
		u.keepOperation(e.Sequence, group.SignedOperation{Operation: op, Signer: e.signer})
	}
	if len(e.Removed) > 0 {
		u.Exposed = true
		u.Nicknames.Prune(u.Chain, u.me)
	}
	switch action := e.Action.(type) {
	case group.Create:
		u.Known[action.Owner.Account], u.SettingsRead = cmp.Or(u.Known[action.Owner.Account], action.Owner.Name()), true
		for account, m := range u.Chain.Awaited {
			u.Known[account] = cmp.Or(u.Known[account], m.Name)
		}
	case group.Close:
		if pointer, ok := action.Pointer(u.m.Network); ok && pointer.Signer.Account == e.Sender.Account && u.leadsOn(pointer) {
			u.Offered = &pointer
		}
	case group.Approval:
		for _, m := range action.Members {
			if u.Known[m.Account] == "" {
				u.Known[m.Account] = m.Name()
			}
			delete(u.Invited, m.Account)
		}
		u.Reintroduce = u.Nickname != ""
	case group.RecoveryApproval:
		for _, m := range action.Members {
			u.noteNewKey(m.Account, m.Key)
		}
	case group.Rotation:
		u.Exposed = false
		if e.Sender.Device == u.m.DeviceID {
			u.Rotating, u.Rekeying = false, u.Rekeying && action.OwnerKey == nil
		}
	}
	u.tx.OnCommit(func() { u.m.askAgain(u.ID) }) // a role or a request may have changed
}

// settle decides the user's membership, once the whole timeline has been read.
func (u *update) settle() {
	me, in := u.Chain.Members[u.me]
	switch {
	case u.Chain.Closed && in && u.Offered != nil && u.Offered.Signer.Account == u.Chain.Owner:
		follow(u, *u.Offered)
	case u.Chain.Closed:
		u.end(Closed, groupClosed)
	case in:
		arrive(u)
		u.Membership, u.Opening, u.Ticket, u.AppliedUntil = Joined, nil, nil, 0
		u.Title = cmp.Or(u.Title, u.Chain.Name)
		if u.Recovering != nil && *u.Recovering == me.Key {
			u.Recovering = nil
		}
		u.settleReplacement(me)
		if me.Role != group.RoleOwner {
			u.Rotating, u.Rekeying = false, false
		}
		if u.now.Sub(u.ReadAt) > time.Hour {
			u.ReadAt = u.now
		}
		u.dropInvitation()
		u.checkKey()
	case u.Membership == Joined:
		u.expelled(u.Chain.Bans[u.me])
	}
}

func (u *update) expelled(banned bool) {
	switch {
	case banned:
		u.end(Removed, refusals[group.ReasonBanned].message)
	case u.Leaving:
		u.end(Left, youLeft)
	case u.m.HasOtherDevices(): // the host does not show the event, so it may have been either
		u.end(Removed, "you were removed from this group, or left it on another device")
	default:
		u.end(Removed, "you were removed from this group")
	}
}

// shutOut works out what it means that the host will not show the timeline.
func (v *visit) shutOut(ctx context.Context, g Group, refused error) (_ Group, more bool, err error) {
	reason, gone := protocol.ReasonOf(refused), protocol.CodeOf(refused) == protocol.NotFound
	switch {
	case g.Following != nil:
		return knock(ctx, v, g, refused)
	case g.Ticket != nil:
		return v.redeem(ctx, *g.Ticket)
	case g.Opening != nil:
		err = v.open(ctx, *g.Opening)
		g, _ = v.get(v.id)
		if session.Lasting(err) {
			err = nil // it has ended the group, with its reason
		}
		return g, err == nil && g.Membership.active(), err
	case gone && g.Membership == Joined: // a host may be put right, so this is not the end
		return g, false, fault.New(fault.Refused, "the host no longer has this group; it may have been closed").From(refused)
	case g.Membership == Joined && mayOffer(v): // a host that has gone back may have forgotten the user's admission
		_, more, err = v.replay(ctx, g, nil)
		if more {
			v.with(v.id, func(l *live) { l.offeredOn = v.conn })
		}
		if more || err != nil {
			return g, more, err
		}
	}
	g, err = v.edit(v.id, func(u *update) {
		known, explained := refusals[reason]
		u.Problem = ""
		switch {
		case u.Membership == Joined && reason == group.ReasonPending: // another device has seen the end, and applied again
			u.Membership = Pending
		case u.Membership == Joined || reason == group.ReasonBanned:
			u.expelled(reason == group.ReasonBanned)
		case reason == group.ReasonPending:
		case u.AppliedUntil == 0: // another of the account's devices named the group
			u.expelled(false)
		case u.Leaving && (explained || u.now.Unix() >= u.AppliedUntil):
			u.Membership, u.Ended, u.Leaving = Left, youLeft, false
		case u.now.Unix() >= u.AppliedUntil:
			u.end(Rejected, "the invite expired before you were approved")
		case reason == group.ReasonNotMember:
			u.end(Rejected, turnedDown)
		case explained:
			u.end(Rejected, "your request to join has lapsed: "+known.message)
		}
	})
	return g, false, err
}

// timeOf keeps another party's time from lying in the future.
func (u *update) timeOf(unix int64) time.Time {
	return time.Unix(min(max(unix, 0), u.now.Add(protocol.ClockTolerance).Unix()), 0)
}
