package groups

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// maxKnocks is how often an application is made again. One may be lost with a host's backup.
const maxKnocks = 3

// Following is a member's way into a successor.
type Following struct {
	// Pointer is nil if another of the account's devices is in already.
	Pointer *group.Pointer `json:",omitzero"`
	// ReadThrough is the last sequence that this device had read before the move, in the group From.
	ReadThrough int64
	From        group.ID `json:",omitzero"`
	Knocks      int      `json:",omitzero"`
	// Stuck says why the pointer does not work. A newer one ends that.
	Stuck string `json:",omitzero"`
}

func (f *Following) note() string {
	if f.Stuck != "" {
		return "has moved, but " + f.Stuck + "; waiting for its owner to come online and say where it is"
	}
	return "has moved; waiting for an administrator to come online, which lets you in there; what you write goes out then"
}

// leadsOn reports whether a pointer leads to a later successor of this group, or renews the one being followed.
func (g Group) leadsOn(p group.Pointer) bool {
	if o := g.Offered; o != nil && o.Signer.Account == p.Signer.Account && o.Base > p.Base && slices.Contains(o.Former, p.Group) {
		return false // a pointer past that successor has come first
	}
	if f := g.Following; f != nil && p.Group == g.Successor {
		return p.Base == g.Base && (f.Pointer == nil || p.ExpiresAt > f.Pointer.ExpiresAt)
	}
	return slices.Contains(p.Former, g.WireID()) && p.Base > max(g.Base, g.Chain.Sequence) && !slices.Contains(p.Former, p.Group)
}

// follow leaves the old host for the one in a pointer that is trusted.
func follow(u *update, p group.Pointer) {
	dropOffer(u)
	if other := ChatOf(u.tx, p.Group); other != u.ID && records.Has(u.tx, keyOf(u.tx, other)) {
		u.end(Closed, "this group has moved, and you have it as another chat")
		return
	}
	if p.Signer.Account == u.me {
		u.Pointer = &p
	}
	if p.Group != u.Successor {
		switchTo(u, p.Group, p.Base, session.TargetOf(p.Host))
	}
	u.Following = &Following{Pointer: &p, ReadThrough: u.Following.ReadThrough, From: u.Following.From}
	u.AppliedUntil = 0
	u.tx.OnCommit(func() { u.m.watcher.Nudge(u.chat) })
}

// switchTo makes a successor the group's present self. What was bound to the old host is dropped.
func switchTo(u *update, wire group.ID, base int64, host session.Target) {
	readThrough, from := u.Next-1, u.WireID()
	if u.Following != nil {
		readThrough, from = u.Following.ReadThrough, u.Following.From
	}
	if private, have := u.privateKey(u.Chain.Members[u.me].Key); have && u.Chain.Owner != u.me {
		u.addKey(group.SuccessorKey(private, wire))
	}
	for _, s := range waiting.Scan(u.tx, profile.Range{Prefix: u.key}) {
		history.Delete(u.tx, u.entry(s).ID)
		readThrough = min(readThrough, s.Sequence-1)
	}
	readThrough = u.locks.leaveHost(readThrough)
	waiting.Clear(u.tx, u.key)
	epochs.Clear(u.tx, u.key)
	clientSecrets.Clear(u.tx, u.key)
	operations.Clear(u.tx, u.key)
	chatIDs.Put(u.tx, keyOf(u.tx, wire), u.ID)
	u.setRequests(nil)
	dropOffer(u)
	if u.Replacing != nil { // the removed device can derive the new key too
		u.Replacing = &replacement{}
	}
	u.Record = Record{
		ID: u.ID, Host: host, Title: u.Title, Membership: u.Membership, Ended: u.Ended, Next: u.Next, ReadAt: u.now, SettingsRead: true,
		DeadTokens: u.DeadTokens, Leaving: u.Leaving, Replacing: u.Replacing, Keys: u.Keys, Nickname: u.Nickname,
		Moves: Moves{
			Successor: wire, Base: base, Successors: append(u.Successors, wire), Following: &Following{ReadThrough: readThrough, From: from},
			Farewell: u.Farewell, Pointer: u.Pointer, Expel: u.Expel,
		},
	}
	u.KeyRequests, u.rosterChanged = nil, true
	clear(u.secrets)
	if u.Chain.Exists() {
		u.Chain.Closed = false
		line := "The group has moved to " + hosted.Address(host.Endpoint)
		history.Insert(u.tx, history.Message{ID: history.DeriveID(u.chat, "moved", fmt.Sprint(base)), Chat: u.chat, Notice: history.NoticeEvent, Text: line, SentAt: u.now}, base, u.now)
	}
	u.tx.OnCommit(func() { u.m.with(u.ID, func(l *live) { *l = live{turn: l.turn} }) })
}

// knock applies to the successor, whose host has refused to show its timeline.
func knock(ctx context.Context, v *visit, g Group, refused error) (_ Group, more bool, _ error) {
	f, reason := *g.Following, protocol.ReasonOf(refused)
	switch {
	case reason == group.ReasonBanned:
	case reason == group.ReasonPending || f.Stuck != "":
	case f.Pointer == nil && reason != group.ReasonNotMember, f.Knocks > 0 && reason == "" && v.Now().Unix() < g.AppliedUntil:
	case f.Pointer == nil || f.Knocks >= maxKnocks && reason == group.ReasonNotMember && v.Now().Unix() < g.AppliedUntil:
		g, err := v.edit(v.id, func(u *update) { u.expelled(false) })
		return g, false, err
	default:
		err := applyAsMember(ctx, v, g)
		if err != nil && !session.Lasting(err) {
			return g, false, err
		}
		f.Knocks, reason = f.Knocks+1, protocol.ReasonOf(err)
		more = protocol.CodeOf(err) == protocol.StateConflict && v.isInside(ctx)
		if err != nil && !more {
			f.Stuck = "the way there no longer works"
		}
	}
	g, err := v.edit(v.id, func(u *update) {
		u.Problem = ""
		switch {
		case reason == group.ReasonBanned:
			u.expelled(true)
		case u.Following != nil && f.Pointer != nil && u.Following.Pointer.Invite == f.Pointer.Invite:
			u.Following, u.AppliedUntil = &f, f.Pointer.ExpiresAt
		}
	})
	return g, more, err
}

func applyAsMember(ctx context.Context, v *visit, g Group) error {
	private, have := g.privateKey(g.Chain.Members[v.Account].Key)
	private = group.SuccessorKey(private, v.wire)
	if !have {
		private = group.NewSecret()
	}
	if _, err := v.edit(v.id, func(u *update) { u.addKey(private) }); err != nil {
		return err
	}
	body := group.ApplicationBody{Enrolment: v.enrolment(private), Group: v.wire, Invite: g.Following.Pointer.Invite}
	body.Naming, body.RawRead = group.Named(cmp.Or(g.Known[v.Account], v.State().Name)), protocol.MustEncode(g.Following.ReadThrough)
	application, err := v.Keeper.sign(v.id, body)
	if err != nil {
		return err
	}
	return send(ctx, v.conn, group.MethodApplicationSubmit, application)
}

// beginSuccessor drops the old chain, just before the creation that led to first is applied.
func beginSuccessor(u *update, first group.State) {
	for account := range first.Awaited {
		_, known := u.Known[account]
		sawMore := u.Chain.ID == first.Former[len(first.Former)-1] && u.Chain.Sequence > first.ReadThrough
		if known && sawMore && u.Chain.Belonging(account).Role == "" && first.Belonging(u.me).Role.Manages() {
			if u.Expel == nil {
				u.Expel = map[protocol.AccountID]bool{}
			}
			u.Expel[account] = u.Chain.Bans[account]
		}
	}
	u.Chain, u.Next = u.chainAtHost(), first.Base
}

// arrive ends the following. What the old host took from this device, but may have shown to nobody, goes out again.
func arrive(u *update) {
	if u.Following == nil {
		return
	}
	readByMover := u.Chain.ReadThroughOf(u.Following.From)
	u.Following, u.rosterChanged = nil, true
	chat, _ := history.GetChat(u.tx, u.chat)
	edge, _ := history.AtSequence(u.tx, u.chat, readByMover)
	for _, m := range history.Page(u.tx, chat, edge.Place, true, maxResent) {
		if sequence, placed := m.Sequence(); !placed || sequence > u.Base || m.State != outbox.TargetAccepted || m.Device != u.m.DeviceID {
			continue
		}
		if content, err := contentOf(u.tx, m.ID, u.Base); err == nil {
			u.m.Outbox.Add(u.tx, outbox.Entry{Chat: u.chat, Kind: history.Group, Purpose: "message for the new host", Content: content, Quiet: true})
		}
	}
	resendChanges(u, readByMover)
}

// maxResent bounds how far [arrive] looks.
const maxResent = 5000

// restoreRoles makes administrators again of those who have come back.
func restoreRoles(ctx context.Context, v *visit) error {
	for more := true; more; {
		err := v.administer(ctx, func(_ context.Context, g Group) (group.Action, group.Boxes, error) {
			for account, was := range g.Chain.Awaited {
				if g.Chain.Members[account].Role != "" && g.Chain.Owner == v.Account {
					return group.RoleUpdate{Account: account, Role: was.Role}, nil, nil
				}
			}
			more = false
			return nil, nil, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// removeAbsent takes somebody off the list of those who may follow a move. A host removes only members, so it bans.
func removeAbsent(ctx context.Context, v *visit, who protocol.AccountID) error {
	only, marked := []protocol.AccountID{who}, group.Add(group.BanOrigin{Removal: true})
	if err := v.administer(ctx, just(group.Ban{Accounts: only, Addition: marked}, func(s group.State) bool { return s.Bans[who] })); err != nil {
		return err
	}
	return v.administer(ctx, just(group.Unban{Accounts: only, Addition: marked}, func(s group.State) bool { return !s.Bans[who] }))
}

// expelAgain repeats the removals and bans that whoever moved the group had not heard of.
func expelAgain(ctx context.Context, v *visit, g Group) (Group, error) {
	if len(g.Expel) == 0 || !g.Chain.Members[v.Account].Role.Manages() {
		return g, nil
	}
	for account, banned := range g.Expel {
		var err error
		switch {
		case banned:
			err = v.administer(ctx, just(Ban.action(account)))
		case g.Chain.Belonging(account).Returned:
			err = removeAbsent(ctx, v, account)
		}
		if err != nil && fault.CodeOf(err) != fault.Refused { // only the owner removes an administrator
			return g, err
		}
	}
	return v.edit(v.id, func(u *update) { u.Expel = nil })
}
