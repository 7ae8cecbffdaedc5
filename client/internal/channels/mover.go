package channels

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/storage/profile"
)

// copyPatience is how long [Mover.Move] waits for the earlier posts to be copied.
const copyPatience = 15 * time.Second

// recheckPause is between tries at a dead host, and between looks for a signpost.
const recheckPause = 10 * time.Minute

// Files puts a message's files on its chat's present host.
type Files interface {
	// Rehost returns the message's attachments, with a new address for each that this device holds.
	Rehost(ctx context.Context, m history.Message) ([]protocol.ContentReference, error)
}

// Mover moves the user's channels to other hosts, and looks for those that have left a silent one. Each step is safe to repeat.
type Mover struct {
	m     *Channels
	files Files
	step  func(name string) error
	// publishing is held while the user's profile is changed.
	publishing wake.Turn

	mu    sync.Mutex
	turns map[channel.ID]*wake.Turn
}

// NewMover returns the mover for a profile's channels. It starts nothing. step, if not nil, may fail a step.
func NewMover(m *Channels, files Files, step func(name string) error) *Mover {
	if step == nil {
		step = func(string) error { return nil }
	}
	return &Mover{m: m, files: files, step: step, turns: map[channel.ID]*wake.Turn{}}
}

// Moving is a move that the user has asked for, until the chat goes on at the new host.
type Moving struct {
	Host session.Target
	// Created is set once that has the successor, which the old host may then point to.
	Created bool `json:",omitzero"`
}

// inTurn runs fn on a channel as it stands, while nothing else is moving it.
func (mv *Mover) inTurn(ctx context.Context, id channel.ID, fn func(context.Context, Channel) error) error {
	mv.mu.Lock()
	if mv.turns[id] == nil {
		mv.turns[id] = new(wake.Turn)
	}
	turn := mv.turns[id]
	mv.mu.Unlock()
	if err := turn.Take(ctx); err != nil {
		return err
	}
	defer turn.Release()
	c, err := mv.m.get(id)
	if err != nil {
		return err
	}
	return fn(ctx, c)
}

// Move moves a channel, and returns once the chat goes on at the new host. Copying its posts may take
// longer. A channel that is on that host already stays.
func (mv *Mover) Move(ctx context.Context, id channel.ID, host session.Target) error {
	defer mv.m.movesDue.Fire()
	err := mv.inTurn(ctx, id, func(ctx context.Context, c Channel) error {
		if err := c.mayMove(mv.m.self.Account); err != nil {
			return err
		}
		pointer, pointed := c.Descriptor.Pointer()
		if pointed && pointer.Host.Key.RelayID() != host.ID || c.Moving != nil && c.Moving.Created && c.Moving.Host.ID != host.ID {
			return fault.New(fault.NotAllowed, "the channel is on its way to another relay").Try("move it again once that is done")
		}
		if c.Host.ID == host.ID {
			return mv.abandon(id)
		}
		conn, err := mv.m.connectNow(ctx, host)
		if err != nil {
			return explain(err)
		}
		if c.Moving == nil || !c.Moving.Created {
			c.Moving = &Moving{Host: conn.Target()}
		}
		if err := mv.m.change(id, func(u *update) { u.Moving = c.Moving }); err != nil {
			return err
		}
		return unfinished(mv.resume(ctx, c))
	})
	if err != nil {
		return err
	}
	patience := copyPatience
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline)/2)
	}
	timed, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_ = errors.Join(mv.inTurn(timed, id, mv.putSignpost), mv.copyAll(timed, id)) // the rest is left to Run and Sync
	return nil
}

func (mv *Mover) abandon(id channel.ID) error {
	return mv.m.change(id, func(u *update) { u.Moving = nil })
}

func (c Channel) mayMove(me protocol.AccountID) error {
	if c.Descriptor.Creator != me {
		return fault.New(fault.Refused, "only the channel's owner can move it")
	}
	if c.Closed() {
		return fault.New(fault.Refused, "the channel is closed")
	}
	return nil
}

// final reports whether trying again will not help.
func final(err error) bool {
	return session.Lasting(err) || fault.CodeOf(err) == fault.Refused || protocol.ReasonOf(err) == channel.ReasonQuota ||
		protocol.ReasonOf(err) == protocol.ReasonNotHome
}

func unfinished(err error) error {
	if err == nil || final(err) {
		return explain(err)
	}
	return fault.New(fault.Unfinished, "the move has begun, but is not done: %s", session.Explain(explain(err))).
		Try("do not repeat it; it goes on whenever Godwit is online")
}

// resume takes a move as far as the chat going on at the new host.
func (mv *Mover) resume(ctx context.Context, c Channel) error {
	if c.Moving == nil {
		return nil
	}
	if err := mv.step("channel-fetch"); err != nil {
		return err
	}
	old := mv.m.trail.readOld(ctx, c)
	if old != nil && mv.fetchAll(ctx, old, c.ID()) != nil {
		old = nil
	}
	c, err := mv.m.get(c.ID())
	if err := protocol.First(ctx.Err(), err); err != nil || c.Moving == nil { // reading has followed the closing
		return err
	}
	next, err := mv.create(ctx, c)
	if final(err) {
		return protocol.First(mv.abandon(c.ID()), err)
	} else if err != nil {
		return err
	}
	pointer := channel.Pointer{Channel: next.descriptor.ChannelID}
	err = mv.m.change(c.ID(), func(u *update) {
		pointer.Host = hosted.Latest(u.tx, next.conn.Target())
		if u.Moving != nil {
			u.Moving = &Moving{next.conn.Target(), true}
		}
	})
	if err := protocol.First(err, mv.step("channel-leave")); err != nil {
		return err
	}
	if old != nil && mv.sayFarewell(ctx, old, c.WireID(), pointer) == nil {
		mv.m.trail.readOld(ctx, c)
	}
	if err := protocol.First(ctx.Err(), mv.step("channel-leave-done")); err != nil {
		return err
	}
	return mv.m.trail.enter(c.ID(), next)
}

// fetchAll stores all that a channel's host still has.
func (mv *Mover) fetchAll(ctx context.Context, conn *session.Conn, id channel.ID) error {
	for more := true; more; {
		var err error
		more, err = mv.m.LoadOlder(ctx, id)
		if err != nil && !waitedOut(ctx, err) {
			return err
		}
	}
	c, err := mv.m.get(id)
	if err != nil {
		return err
	}
	more, err := profile.Read(mv.m.self.Store, func(tx *profile.Tx) bool {
		for key, p := range posts.Scan(tx, profile.Range{Prefix: keyOf(tx, id)}) {
			if p.State != nil && p.MessageID == "" && int64(key.Last()) > c.Base {
				return true
			}
		}
		return false
	})
	for after := int64(0); more && err == nil; {
		p, failure := mv.m.fetch(ctx, conn, c, channel.ReadParams{After: &after, Limit: new(int64(newerPage))}, 0)
		if waitedOut(ctx, failure) {
			continue
		}
		if failure != nil || len(p.events) == 0 {
			return failure
		}
		after, more = p.events[len(p.events)-1].Sequence, p.more
		_, err = mv.m.commit(c, func(u *update) { u.noteProofs(p) })
	}
	return err
}

// waitedOut sits out a host's rate limit, if err is one, and reports whether to try again.
func waitedOut(ctx context.Context, err error) bool {
	return protocol.CodeOf(err) == protocol.RateLimited && !final(err) && wake.Sleep(ctx, max(protocol.RetryAfter(err), wake.Backoff(1)), nil)
}

// create makes sure that the new host has the successor.
func (mv *Mover) create(ctx context.Context, c Channel) (site, error) {
	self := mv.m.self
	if err := protocol.First(c.mayMove(self.Account), mv.step("channel-create")); err != nil {
		return site{}, err
	}
	if pointer, pointed := c.Descriptor.Pointer(); pointed {
		return mv.m.trail.successorAt(ctx, c.Descriptor, pointer)
	}
	conn, err := mv.m.connect(ctx, c.Moving.Host)
	if err != nil {
		return site{}, err
	}
	d, err := c.Descriptor.Successor(self.Network, self.Device, c.Moving.Host.ID, c.Synced, self.Now())
	if err != nil {
		return site{}, err
	}
	if _, err := conn.Raw(ctx, channel.MethodCreate, d.JSON()); err != nil && protocol.CodeOf(err) != protocol.StateConflict { // which an earlier try causes
		return site{}, err
	}
	if err := mv.step("channel-create-done"); err != nil {
		return site{}, err
	}
	next, err := mv.m.trail.successorAt(ctx, c.Descriptor, channel.Pointer{Channel: d.ChannelID, Host: conn.Target().Hint()})
	if err == nil && next.descriptor.Revision == 0 && !sameSettings(next.descriptor.Settings, d.Settings) { // they have changed since that try
		next.descriptor, err = next.descriptor.Revise(self.Network, self.Device, d.Settings, self.Now())
		if err == nil {
			_, err = conn.Raw(ctx, channel.MethodUpdate, next.descriptor.JSON())
		}
	}
	return next, err
}

// Run takes moves further until ctx ends.
func (mv *Mover) Run(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; {
		due := mv.m.movesDue.C()
		wait, err := mv.pass(ctx)
		failures++
		if err == nil {
			failures = 0
		} else if ctx.Err() == nil {
			mv.m.log.Warn("a channel's move is not done yet", "error", session.Explain(err))
			wait = wake.Backoff(failures)
		}
		wake.Sleep(ctx, wait, due)
	}
}

// Sync does once what is due. A host that fails holds up no other.
func (mv *Mover) Sync(ctx context.Context) error {
	_, _ = mv.pass(ctx) // the channel's state says what is left
	return ctx.Err()
}

func (mv *Mover) pass(ctx context.Context) (next time.Duration, _ error) {
	var own, silent []Channel
	err := mv.m.self.Store.View(func(tx *profile.Tx) error {
		for _, c := range followed.Scan(tx, profile.Range{}) {
			if c.Moving != nil || c.Base > 0 && c.Descriptor.Creator == mv.m.self.Account {
				own = append(own, c)
			}
			if c.Moving == nil && mv.m.trail.mayAskHome(tx, c) {
				silent = append(silent, c)
			}
		}
		return nil
	})
	for _, c := range silent {
		err = errors.Join(err, mv.seek(ctx, c))
	}
	for _, c := range own {
		err = errors.Join(err, mv.inTurn(ctx, c.ID(), mv.resume), mv.inTurn(ctx, c.ID(), mv.putSignpost), mv.copyAll(ctx, c.ID()))
		for _, f := range c.Farewells {
			if mv.sayLate(ctx, c.ID(), f) == nil {
				err = errors.Join(err, mv.copyAll(ctx, c.ID()))
			}
		}
	}
	if len(own)+len(silent) > 0 { // a host may come back, a signpost appear, or the home change
		return recheckPause, err
	}
	return wake.Forever, err
}
