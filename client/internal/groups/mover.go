package groups

import (
	"context"
	"errors"
	"time"

	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// oldHostPatience is how long a host that is being left may take to connect, before it counts as dead.
	oldHostPatience = 8 * time.Second
	// farewellPause is between tries at a dead host.
	farewellPause = 10 * time.Minute
)

// Mover moves groups to other hosts, and judges the pointers that come to the account.
type Mover struct {
	*core.Core
	groups *Groups
	// turn is held while a move is taken further.
	turn wake.Turn
}

// NewMover returns the mover for a profile's groups. It starts nothing.
func NewMover(m *Groups) *Mover { return &Mover{Core: m.Core, groups: m} }

// Destination says where a group is to move, and how.
type Destination struct {
	Host session.Target
	// RoomOf, if it is set, is the ID on the wire that a room's team now has.
	RoomOf group.ID `json:",omitzero"`
	// TakeOver lets an administrator stand in for the owner, if the host is gone.
	TakeOver bool `json:",omitzero"`
}

// Moving is a move that the user has asked for, until the group follows it.
type Moving struct {
	Destination
	Successor *successor `json:",omitzero"`
}

// Created reports whether the new host has the successor.
func (m *Moving) Created() bool { return m.Successor != nil && m.Successor.Pointer != nil }

func (g Group) mayMove(me protocol.AccountID, takeOver bool) error {
	switch role := g.Chain.Belonging(me).Role; {
	case g.Shown() != Joined || g.Following != nil:
		return protocol.First(g.usable(), error(fault.New(fault.Refused, youLeft)))
	case role == group.RoleOwner || role == group.RoleAdmin && takeOver:
		return nil
	case role == group.RoleAdmin:
		return fault.New(fault.Refused, "only the group's owner can move it").Try("if both the owner and the host are gone, an administrator can take it over")
	}
	return fault.New(fault.Refused, "only the group's owner can move it")
}

// Move moves a group, and returns once the user is in its successor. A group that is on that host already stays.
func (mv *Mover) Move(ctx context.Context, id group.ID, to Destination) error {
	g, err := mv.groups.get(id)
	if err == nil && g.Host.ID == to.Host.ID && g.Following != nil {
		return unfinished(mv.enter(ctx, id), "the group has moved, but could not be read at its new host yet")
	}
	if err == nil {
		err = g.mayMove(mv.Account, to.TakeOver)
	}
	if err != nil || g.Host.ID == to.Host.ID {
		return err
	}
	conn, err := mv.groups.connectNow(ctx, to.Host)
	if err != nil {
		return explain(err)
	}
	to.Host = conn.Target()
	var refused error
	err = mv.change(ctx, id, func(u *update) {
		switch {
		case u.Moving == nil || u.Moving.Host.ID != to.Host.ID && !u.Moving.Created():
			u.Moving = &Moving{Destination: to}
		case u.Moving.Host.ID != to.Host.ID: // the old host may hold the pointer already
			refused = fault.New(fault.NotAllowed, "the group is on its way to another relay").Try("move it again once that is done")
		}
	})
	if err := protocol.First(err, refused); err != nil {
		return err
	}
	defer mv.groups.movesDue.Fire()
	return unfinished(explain(mv.resume(ctx, id)), "the move has begun, but is not done")
}

// change edits a group in its turn.
func (mv *Mover) change(ctx context.Context, id group.ID, fn func(*update)) error {
	return mv.groups.inTurn(ctx, id, nil, func(v *visit) error {
		_, err := v.edit(id, fn)
		return err
	})
}

// readOld reads a group to its end. conn is nil if its host does not answer, has lost it, or lies.
func (mv *Mover) readOld(ctx context.Context, id group.ID) (g Group, conn *session.Conn, err error) {
	g, err = mv.groups.get(id)
	if err != nil || !g.Membership.active() {
		return g, nil, err
	}
	timed, cancel := context.WithTimeout(ctx, oldHostPatience)
	defer cancel()
	conn, failure := mv.groups.connect(timed, g.Host)
	if failure == nil {
		_, failure = readInTurn(ctx, mv.groups, id, conn)
	}
	if failure != nil {
		conn = nil
	}
	g, err = mv.groups.get(id)
	return g, conn, protocol.First(err, ctx.Err())
}

// resume takes a move to its end. If the roster changes meanwhile, it starts over with a new successor.
func (mv *Mover) resume(ctx context.Context, id group.ID) error {
	if err := mv.turn.Take(ctx); err != nil {
		return err
	}
	defer mv.turn.Release()
	for range maxTries {
		g, old, err := mv.readOld(ctx, id)
		switch {
		case err != nil:
			return err
		case g.Moving == nil && g.Membership.active():
			return mv.enter(ctx, id)
		}
		err = g.mayMove(mv.Account, g.Moving != nil && g.Moving.TakeOver)
		if err == nil && g.Chain.Owner != mv.Account && old != nil {
			err = fault.New(fault.Refused, "the group's host still answers, so only its owner can move it")
		}
		if err == nil {
			g, err = mv.create(ctx, g)
		}
		if session.Lasting(err) || fault.CodeOf(err) == fault.Refused {
			return protocol.First(mv.change(ctx, id, func(u *update) { u.Moving = nil }), err)
		}
		if err == nil && g.Moving != nil {
			err = mv.leave(ctx, g, old)
		}
		if err != nil {
			return err
		}
	}
	return fault.New(fault.Unreachable, "the group keeps changing")
}

// create makes sure that the new host has a successor with the group's present roster.
func (mv *Mover) create(ctx context.Context, g Group) (Group, error) {
	m := *g.Moving
	if m.Created() && m.Successor.Head == g.Chain.Head && m.Successor.Pointer.ExpiresAt > mv.Now().Add(24*time.Hour).Unix() {
		return g, nil
	}
	conn, err := mv.groups.connect(ctx, m.Host)
	if err != nil {
		return g, err
	}
	if m.Successor != nil && m.Successor.Head != g.Chain.Head {
		_ = mv.request(ctx, conn, opening{group.Close{}.Method(), m.Successor.Close}) // one that stays has no member but the user
		m.Successor = nil
	}
	if m.Successor == nil {
		var signErr error
		err = mv.change(ctx, g.ID, func(u *update) {
			m.Successor, signErr = signSuccessor(u, conn, m.RoomOf)
			if signErr == nil && u.Moving != nil {
				u.Moving = new(m)
			}
		})
		if err := protocol.First(err, signErr); err != nil {
			return g, err
		}
	}
	s := *m.Successor
	for _, r := range s.Requests {
		if err := mv.request(ctx, conn, r); err != nil && protocol.CodeOf(err) != protocol.StateConflict { // which an earlier try causes
			return g, err
		}
	}
	pointer, err := mv.point(ctx, conn, s.ID, s.Lineage)
	if err != nil {
		return g, err
	}
	s.Pointer, m.Successor = &pointer, &s
	return mv.groups.edit(g.ID, func(u *update) {
		if u.Moving != nil {
			u.Moving = &m
		}
	})
}

// leave closes the old group, which is then followed like any other. If its host does not answer, that is left for later.
func (mv *Mover) leave(ctx context.Context, g Group, old *session.Conn) (err error) {
	s := g.Moving.Successor
	if s.Head != g.Chain.Head {
		return nil
	}
	var f *farewell
	if g.Chain.Owner == mv.Account {
		f, err = mv.farewellFor(g, *s.Pointer)
	}
	if err != nil {
		return err
	}
	if old != nil {
		err = mv.say(ctx, old, f)
		switch {
		case protocol.CodeOf(err) == protocol.StateConflict:
			return nil
		case err == nil:
			f = nil
			_, _, err = mv.readOld(ctx, g.ID)
		case session.Lasting(err) || old.Err() != nil:
			err = nil
		}
	}
	if err != nil {
		return err
	}
	return mv.followOwn(ctx, g.ID, *s.Pointer, f)
}

// followOwn follows the user's own pointer, unless reading the closing has done so.
func (mv *Mover) followOwn(ctx context.Context, id group.ID, p group.Pointer, f *farewell) error {
	return mv.change(ctx, id, func(u *update) {
		if u.leadsOn(p) && u.Successor != p.Group {
			u.Membership, u.Ended = Joined, ""
			if f != nil {
				f.Earlier, u.Farewell = u.Farewell, f
			}
			follow(u, p)
		}
	})
}

// enter reads a group at its new host, or applies there.
func (mv *Mover) enter(ctx context.Context, id group.ID) error {
	return mv.groups.visitNow(ctx, id, func(v *visit) error {
		g, err := v.readToEnd(ctx)
		if err != nil || g.Following != nil {
			return err
		}
		return v.doDueWork(ctx, g)
	})
}

func (mv *Mover) request(ctx context.Context, conn *session.Conn, r opening) error {
	return mv.groups.call(r.Method, func() error { return send(ctx, conn, r.Method, r.Params) })
}

// Run takes moves further, and judges pointers, until ctx ends.
func (mv *Mover) Run(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; {
		due := mv.groups.movesDue.C()
		wait, err := mv.pass(ctx)
		failures++
		if err == nil {
			failures = 0
		} else if ctx.Err() == nil {
			mv.Log.Warn("a group's move is not done yet", "error", session.Explain(err))
			wait = wake.Backoff(failures)
		}
		wake.Sleep(ctx, wait, due)
	}
}

// Sync does once what is due, and follows what has moved. A host that fails holds up no other.
func (mv *Mover) Sync(ctx context.Context) error {
	_, _ = mv.pass(ctx) // the chats say what is stuck
	list, err := profile.Read(mv.Store, Memberships)
	for _, r := range list {
		for wire := group.ID(""); r.Following != nil && r.WireID() != wire; { // it may have moved twice
			wire = r.WireID()
			_ = mv.enter(ctx, r.ID)
			g, _ := mv.groups.get(r.ID)
			r = g.Record
		}
	}
	return errors.Join(err, ctx.Err())
}

func (mv *Mover) pass(ctx context.Context) (next time.Duration, _ error) {
	list, err := profile.Read(mv.Store, func(tx *profile.Tx) (list []Record) {
		for _, r := range records.Scan(tx, profile.Range{}) {
			if r.Moving != nil || r.Farewell != nil || r.Offered != nil && !r.Asked {
				list = append(list, r)
			}
		}
		return list
	})
	next = wake.Forever
	for _, r := range list {
		if r.Offered != nil && !r.Asked {
			err = errors.Join(err, mv.judge(ctx, r.ID))
		}
		if r.Moving != nil {
			err = errors.Join(err, mv.resume(ctx, r.ID))
		}
		for f := r.Farewell; f != nil; f = f.Earlier {
			if mv.sayLate(ctx, r.ID, f) != nil {
				next = farewellPause
			}
		}
	}
	return next, err
}
