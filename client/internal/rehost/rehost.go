// Package rehost takes the user's groups and channels along when the account moves to another relay.
package rehost

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/teams"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// tryTimeout bounds one try at one chat, so that it holds up no other.
const tryTimeout = 2 * time.Minute

const wishes = profile.Cell[Wish]("rehost")

// Wish is what is to follow the account to a relay. It is stored in the commit that starts the account's move.
type Wish struct {
	To        protocol.RelayID
	StartedAt time.Time
	// Chats has those that are settled first.
	Chats []Chat
}

// Chat is a group or a channel in a [Wish].
type Chat struct {
	ID   string
	Kind history.Kind
	// Settled is set once it has moved, or has been refused.
	Settled bool `json:",omitzero"`
	// Problem is why the last try failed.
	Problem string `json:",omitzero"`
}

// Settled counts the chats that need no further try.
func (w Wish) Settled() int {
	if i := slices.IndexFunc(w.Chats, func(c Chat) bool { return !c.Settled }); i >= 0 {
		return i
	}
	return len(w.Chats)
}

// Done reports whether every chat is settled.
func (w Wish) Done() bool { return w.Settled() == len(w.Chats) }

// after applies the outcome of a try at one chat.
func (w Wish) after(tried Chat) Wish {
	i := slices.IndexFunc(w.Chats, func(c Chat) bool { return c.ID == tried.ID && !c.Settled })
	if i < 0 {
		return w
	}
	place := i
	if tried.Settled {
		place = w.Settled()
	}
	w.Chats = slices.Insert(slices.Delete(slices.Clone(w.Chats), i, i+1), place, tried)
	return w
}

// Mover moves one kind of chat to a host, and does nothing if it is there.
type Mover func(ctx context.Context, id string, host session.Target) error

// Rehoster carries out the wish.
type Rehoster struct {
	*core.Core
	machine *account.Machine
	teams   *teams.Teams
	movers  map[history.Kind]Mover

	// turn is held for each pass.
	turn   wake.Turn
	wished wake.Signal
	// worked is set once this run has tried a chat. A wish that was done before is of no interest.
	worked atomic.Bool
}

// New returns a rehoster that does nothing until it runs.
func New(c *core.Core, machine *account.Machine, t *teams.Teams, movers map[history.Kind]Mover) *Rehoster {
	return &Rehoster{Core: c, machine: machine, teams: t, movers: movers}
}

// Start starts or resumes the account's move, with some chats to follow it.
func (r *Rehoster) Start(ctx context.Context, to account.Destination, ids []string) error {
	chats, err := core.View(r.Store, func(tx *profile.Tx) ([]Chat, error) { return r.chatsOf(tx, to.ID, ids) })
	if err != nil {
		return err
	}
	err = r.machine.StartMove(ctx, to, func(tx *profile.Tx) {
		wishes.Delete(tx)
		r.add(tx, to.ID, chats)
	})
	if err != nil || chats == nil {
		return err
	}
	return r.Store.Update(func(tx *profile.Tx) error { // the account may have been there, or on its way
		r.add(tx, to.ID, chats)
		return nil
	})
}

// chatsOf leaves out those that are on the relay already.
func (r *Rehoster) chatsOf(tx *profile.Tx, to protocol.RelayID, ids []string) (chats []Chat, _ error) {
	for _, id := range ids {
		chat, _ := history.GetChat(tx, id)
		switch o, ok := r.owned(tx, chat); {
		case o.host == to:
		case !ok:
			return nil, fault.New(fault.BadInput, "only a group or a channel that you own can move with the account")
		default:
			chats = append(chats, Chat{ID: id, Kind: o.Kind})
		}
	}
	return chats, nil
}

func (r *Rehoster) add(tx *profile.Tx, to protocol.RelayID, chats []Chat) {
	if chats == nil {
		return
	}
	w, _ := wishes.Get(tx)
	if w.To != to || w.Done() {
		w = Wish{To: to, StartedAt: r.Now()}
	}
	for _, chat := range chats {
		if !slices.ContainsFunc(w.Chats, func(c Chat) bool { return c.ID == chat.ID }) {
			w.Chats = append(w.Chats, chat)
		}
	}
	wishes.Put(tx, w)
	tx.OnCommit(r.wished.Fire)
}

// Wish returns the wish for the relay that the account lives on or is moving to, unless it was done before this run.
func (r *Rehoster) Wish(tx *profile.Tx) (Wish, bool) {
	w, ok := wishes.Get(tx)
	if !ok || w.Done() && !r.worked.Load() {
		return Wish{}, false
	}
	to := r.State().Home.ID
	if plan, moving := r.accountMove(tx); moving {
		to = plan.To.ID
	}
	if w.To != to {
		return Wish{}, false
	}
	return w, true
}

// accountMove returns the account's plan, if that is unfinished and may change its home.
func (r *Rehoster) accountMove(tx *profile.Tx) (account.Plan, bool) {
	plan, ok := r.machine.Plan(tx)
	return plan, ok && plan.Goal != account.Renew && plan.Step != account.Done
}

// due returns the chats that can be moved now.
func (r *Rehoster) due(tx *profile.Tx) []Chat {
	if _, moving := r.accountMove(tx); moving {
		return nil
	}
	w, _ := r.Wish(tx)
	return w.Chats[w.Settled():]
}

// Abandon gives up the account's move or, once that is done, the chats that have yet to start theirs.
func (r *Rehoster) Abandon() error {
	due, err := profile.Read(r.Store, r.due)
	if err == nil && len(due) == 0 {
		err = r.machine.Abandon()
	}
	if err != nil {
		return err
	}
	return r.Store.Update(func(tx *profile.Tx) error {
		wishes.Delete(tx)
		return nil
	})
}

// Await waits until the account has arrived, and every chat is settled.
func (r *Rehoster) Await(ctx context.Context) error {
	if err := r.machine.AwaitArrival(ctx); err != nil {
		return err
	}
	return r.Committed.Until(ctx, func() (bool, error) {
		return profile.Read(r.Store, func(tx *profile.Tx) bool {
			w, _ := r.Wish(tx)
			return w.Done()
		})
	})
}

// Run moves the chats once the account has arrived, until ctx ends.
func (r *Rehoster) Run(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; {
		changed, wished := r.Changed.C(), r.wished.C()
		if err := r.pass(ctx); err != nil {
			failures++
			wake.Sleep(ctx, wake.Backoff(failures), wished)
			continue
		}
		failures = 0
		select {
		case <-changed:
		case <-wished:
		case <-ctx.Done():
		}
	}
}

// Sync tries each chat once, after waiting for an account's move that is getting on.
func (r *Rehoster) Sync(ctx context.Context) error {
	err := r.Changed.Until(ctx, func() (bool, error) {
		return profile.Read(r.Store, func(tx *profile.Tx) bool {
			w, _ := r.Wish(tx)
			plan, moving := r.accountMove(tx)
			return w.Done() || !moving || plan.Stopped || r.machine.Failure() != nil
		})
	})
	if err == nil {
		_ = r.pass(ctx) // the status says what is stuck
	}
	return protocol.First(err, ctx.Err())
}

// pass tries each chat that is due. It fails if one is left.
func (r *Rehoster) pass(ctx context.Context) error {
	if err := r.turn.Take(ctx); err != nil {
		return err
	}
	defer r.turn.Release()
	due, err := profile.Read(r.Store, r.due)
	for _, chat := range due {
		err = errors.Join(err, r.try(ctx, chat))
	}
	return err
}

func (r *Rehoster) try(ctx context.Context, chat Chat) error {
	home := r.State().Home
	due, err := profile.Read(r.Store, r.due) // the user may have given up meanwhile
	if err != nil || !slices.Contains(due, chat) {
		return err
	}
	r.worked.Store(true)
	timed, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	failure := r.movers[chat.Kind](timed, chat.ID, home.Target)
	if failure != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	chat.Settled, chat.Problem = failure == nil || refused(failure), ""
	if failure != nil {
		chat.Problem = session.Explain(failure)
	}
	err = r.Store.Update(func(tx *profile.Tx) error {
		if w, ok := wishes.Get(tx); ok && w.To == home.ID {
			wishes.Put(tx, w.after(chat))
		}
		return nil
	})
	if chat.Settled {
		return err
	}
	return errors.Join(failure, err)
}

// refused reports whether trying again would change nothing.
func refused(err error) bool {
	code := fault.CodeOf(err)
	return session.Lasting(err) || code == fault.Refused || code == fault.NotFound || code == fault.BadInput
}
