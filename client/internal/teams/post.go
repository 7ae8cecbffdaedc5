package teams

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	purpose    = "list of rooms"
	inviteLife = 30 * 24 * time.Hour
	// pointerMargin is how long before its end a listed pointer is replaced.
	pointerMargin = 7 * 24 * time.Hour
	// grace is how long the list is left to the device that let somebody in, before others send it.
	grace = 30 * time.Second
)

// arrival is an event of a team after which somebody lacks listings.
type arrival struct {
	Sequence int64
	At       time.Time
	// Here is set if this device made it.
	Here bool `json:",omitzero"`
}

// arrivals holds the last of a member, who lacks the open rooms, and of an administrator, who lacks the private ones.
type arrivals struct{ Member, Administrator arrival }

const news = profile.Table[arrivals]("team_arrivals") // by blinded team

func (t *Teams) onOperation(tx *profile.Tx, op groups.Operation) {
	settings, here := op.Group.Chain.Settings, op.Sender.Device == t.DeviceID
	if approval, ok := op.Action.(group.Approval); ok && settings.Private && here {
		if r, listed := roomFor(tx, op.Group); listed {
			r.Untold = append(r.Untold, group.AccountsOf(approval.Members)...)
			r.save(tx)
		}
	}
	if !settings.Team {
		return
	}
	key, now := tx.Blind(string(op.Group.ID)), arrival{op.Sequence, op.At, here}
	last, _ := news.Get(tx, key)
	switch action := op.Action.(type) {
	case group.Approval:
		last.Member = now
		if here && op.Group.Chain.Base > 0 {
			tellAgain(tx, op.Group.ID, group.AccountsOf(action.Members))
		}
	case group.RecoveryApproval:
		last = arrivals{now, now}
	case group.Transfer:
		last.Administrator = now
	case group.RoleUpdate:
		if action.Role.Manages() {
			last.Administrator = now
		}
	}
	news.Put(tx, key, last)
}

// tellAgain notes who is to be sent the listings of their private rooms, which could not be sealed to them while they were absent.
func tellAgain(tx *profile.Tx, team group.ID, arrived []protocol.AccountID) {
	for _, r := range roomsOf(tx, team) {
		if !r.Private {
			continue
		}
		g, _ := groups.Get(tx, r.Chat) // a failure of the store sticks to tx
		for _, account := range arrived {
			if g.Chain.Belonging(account).Role != "" && r.fits(tx, &g) {
				r.Untold = append(r.Untold, account)
			}
		}
		r.save(tx)
	}
}

// onSendState has a list that could not be sent made again in the next pass.
func onSendState(tx *profile.Tx, e outbox.Entry) {
	if e.Purpose == purpose && e.State == outbox.Failed {
		for _, r := range roomsOf(tx, group.ID(e.Chat)) {
			r.Told = 0
			r.save(tx)
		}
	}
}

// describe returns a room's listing as the group now is.
func (t *Teams) describe(r room, g groups.Group) (listing, error) {
	l := r.listing
	l.Personal = ticket{}
	if r.outdated(g) {
		l = listing{ID: g.Chain.ID, Former: g.Chain.Former, Base: g.Chain.Base, Host: g.Host.ID}
	}
	if g.Next > l.AsOf {
		l.Name, l.Description, l.AsOf = g.Chain.Name, g.Chain.Description, g.Next
	}
	return l, t.Store.View(func(tx *profile.Tx) error {
		if g.Host.Endpoint != "" {
			l.Hint = new(hosted.Latest(tx, g.Host))
		}
		return nil
	})
}

// revise returns a room's listing if this device is to change it. The owner goes first, so that
// administrators who are online together do not all do it.
func (t *Teams) revise(ctx context.Context, r room, g groups.Group) (*listing, error) {
	owns := g.Chain.Owner == t.Account
	moved := r.outdated(g) && g.Chain.ID == g.WireID() && g.Chain.Base > r.Base
	if !moved && (r.Closed || g.WireID() != r.ID) || !t.manages(g) && g.Membership != groups.Closed {
		return nil, nil
	}
	l, err := t.describe(r, g)
	if err != nil {
		return nil, err
	}
	// Only the owner's pointer is followed unasked. It is kept fresh for as long as anybody is absent.
	if owns && t.manages(g) && l.Base > 0 && (l.Pointer == nil || len(g.Chain.Absent()) > 0 && l.pointerExpiry() < t.Now().Add(pointerMargin).Unix()) {
		p, err := t.Mover.groups.Pointer(ctx, g.ID)
		if err != nil {
			return nil, err
		}
		if p.ExpiresAt > l.pointerExpiry() {
			l.Pointer, moved = p.JSON(), true
		}
	}
	life, left := l.Invite.ExpiresAt-l.Invite.CreatedAt, l.Invite.ExpiresAt-t.Now().Unix()
	_, inviterIn := g.Chain.Members[r.Invite.Inviter]
	_, inviterKnown := g.Known[r.Invite.Inviter]
	switch {
	case g.Membership == groups.Closed:
		l.Closed = true
	case left <= life/4 || owns && (left <= life/2 || inviterKnown && !inviterIn):
		made, err := t.agent.Invite(ctx, g.ID, groups.InviteOptions{ID: group.NewInviteID(), Life: inviteLife})
		if err != nil {
			return nil, err
		}
		l.Invite = ticketOf(made.Invite)
		l.Invite.CreatedAt = max(l.Invite.CreatedAt, r.Invite.CreatedAt+1) // whatever the clocks say, it replaces the last
	case moved:
	case !owns || l.Name == r.Name && l.Description == r.Description:
		return nil, nil
	}
	return &l, nil
}

// post queues the listings that have changed, and those that somebody lacks.
func (t *Teams) post(team groups.Group, list []room, changes map[group.ID]listing, result *outcome) error {
	last, err := profile.Read(t.Store, func(tx *profile.Tx) arrivals {
		last, _ := news.Get(tx, tx.Blind(string(team.ID)))
		return last
	})
	lacking := func(r room) bool {
		a := last.Member
		if r.Private {
			a = last.Administrator
		}
		// An arrival that came after the team was loaded has a pass of its own.
		lacks := !r.Closed && r.Invite.ID != "" && r.Told <= a.Sequence && a.Sequence < team.Next
		waits := lacks && !a.Here && t.Now().Sub(a.At).Abs() < grace
		result.again = result.again || waits
		return lacks && !waits
	}
	if err != nil || len(changes) == 0 && !slices.ContainsFunc(list, func(r room) bool { return lacking(r) || len(r.Untold) > 0 }) {
		return err
	}
	return t.Store.Update(func(tx *profile.Tx) error {
		var open, private []listing
		for _, r := range roomsOf(tx, team.ID) {
			l, changed := changes[r.first()]
			if !changed {
				l = r.listing
			}
			l.Personal = ticket{}
			if r.Private && !bytes.Equal(l.Pointer, r.Pointer) {
				g, _ := groups.Get(tx, r.Chat) // it was there just now
				r.Untold = slices.AppendSeq(r.Untold, maps.Keys(g.Chain.Everyone()))
				r.save(tx)
			}
			due := changed || lacking(r)
			if due {
				r = t.merge(tx, team.ID, l, r.Private, team.Next)
			}
			if err := t.tellUntold(tx, team, r); err != nil {
				return err
			}
			switch {
			case due && r.Private:
				private = append(private, l)
			case due:
				open = append(open, l)
			}
		}
		for _, part := range inParts(open) {
			_, err = groups.Say(tx, t.Outbox, team.ID, purpose, typeRooms, part)
			if err != nil {
				return err
			}
		}
		for _, part := range inParts(private) {
			err = t.saySealed(tx, team, part, administrators(team))
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// tellUntold sends a private room's listing to new members, as those who came by a link have none.
func (t *Teams) tellUntold(tx *profile.Tx, team groups.Group, r room) (err error) {
	if len(r.Untold) == 0 {
		return nil
	}
	slices.Sort(r.Untold)
	readers := slices.DeleteFunc(slices.Compact(r.Untold), func(account protocol.AccountID) bool { return team.Chain.Members[account].Role != group.RoleMember })
	r.Untold = nil
	r.save(tx)
	if len(readers) > 0 {
		r.Invite, r.Personal = ticket{}, ticket{}
		err = t.saySealed(tx, team, roomList{[]listing{r.listing}}, readers)
	}
	return err
}

func (t *Teams) saySealed(tx *profile.Tx, team groups.Group, list roomList, readers []protocol.AccountID) error {
	sealed, err := seal(t.Network, team.Chain, list, readers)
	if err == nil {
		_, err = groups.Say(tx, t.Outbox, team.ID, purpose, typeSealedRooms, sealed)
	}
	return err
}

func administrators(g groups.Group) (list []protocol.AccountID) {
	for account, member := range g.Chain.Members {
		if member.Role.Manages() {
			list = append(list, account)
		}
	}
	return list
}
