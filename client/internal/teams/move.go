package teams

import (
	"context"
	"errors"
	"strings"

	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// Mover moves groups to other hosts, and a team with its rooms.
type Mover struct {
	teams  *Teams
	groups *groups.Mover
	// turn is held while the rooms' destinations are changed or acted on.
	turn wake.Turn
}

// Move moves any group. A team goes first and its rooms after it, as each names the team in its creation.
func (mv *Mover) Move(ctx context.Context, id group.ID, to groups.Destination) error {
	t := mv.teams
	g, _ := t.get(id) // what is wrong with it is said below
	r, isRoom, _ := t.roomFor(g)
	if !isRoom && !g.Chain.Settings.Team {
		return mv.groups.Move(ctx, id, to)
	}
	if err := mv.turn.Take(ctx); err != nil {
		return err
	}
	defer mv.turn.Release()
	if isRoom {
		return mv.moveAlone(ctx, r, g, to)
	}
	earlier := map[group.ID]*groups.Destination{}
	err := mv.direct(id, func(r room) *groups.Destination {
		earlier[r.first()] = r.Destination
		return &to
	})
	if err == nil {
		err = mv.groups.Move(ctx, id, to)
	}
	switch {
	case fault.CodeOf(err) == fault.Unfinished:
		return err
	case err != nil:
		return protocol.First(err, mv.direct(id, func(r room) *groups.Destination { return earlier[r.first()] }))
	}
	if err := mv.direct(id, func(room) *groups.Destination { return &to }); err != nil { // the old host may have listed more
		return err
	}
	left, err := mv.moveRooms(ctx, id)
	t.Follow(ctx, id)
	if len(left) > 0 {
		return fault.New(fault.Unfinished, "the team has moved, but not yet %s", strings.Join(left, "; ")).
			Try("a room follows once it can, whenever Godwit is online; one that was refused is moved by itself")
	}
	return err
}

func (mv *Mover) moveAlone(ctx context.Context, r room, g groups.Group, to groups.Destination) error {
	team, err := mv.teams.get(r.Team)
	// Nobody else could list the successor, and so the team's newcomers would never find it.
	if team.Shown() == groups.Joined && !team.Chain.Belonging(mv.teams.Account).Role.Manages() {
		return fault.New(fault.Refused, "only the team's owner and administrators can move its rooms")
	}
	if goesBy(team, g.Chain.Settings.RoomOf) {
		to.RoomOf = team.WireID()
	}
	if err := protocol.First(err, mv.forgetDestination(r)); err != nil {
		return err
	}
	if err := mv.groups.Move(ctx, g.ID, to); err != nil {
		return err
	}
	mv.teams.Follow(ctx, g.ID)
	return nil
}

// direct stores where each of a team's rooms is to go.
func (mv *Mover) direct(team group.ID, where func(room) *groups.Destination) error {
	return mv.teams.Store.Update(func(tx *profile.Tx) error {
		for _, r := range roomsOf(tx, team) {
			r.Destination = where(r)
			r.save(tx)
		}
		mv.teams.touch(tx, team)
		return nil
	})
}

func (mv *Mover) forgetDestination(r room) error {
	return mv.teams.Store.Update(func(tx *profile.Tx) error {
		if r, ok := rooms.Get(tx, r.key(tx)); ok {
			r.Destination = nil
			r.save(tx)
		}
		return nil
	})
}

// moveRooms takes after their team the rooms that can go, and says which are left and why.
// The error is of one that may go at the next try.
func (mv *Mover) moveRooms(ctx context.Context, id group.ID) (left []string, failure error) {
	list, err := mv.teams.roomsOf(id)
	if err != nil {
		return nil, err
	}
	for _, r := range list {
		if r.Destination == nil {
			continue
		}
		waitsFor, err := mv.moveRoom(ctx, r)
		switch {
		case waitsFor != "":
			left = append(left, r.Name+", as "+waitsFor)
			continue
		case err != nil:
			left = append(left, r.Name+": "+session.Explain(err))
		}
		if err == nil || lasting(err) {
			err = mv.forgetDestination(r)
		}
		failure = errors.Join(failure, err)
	}
	return left, failure
}

// moveRoom returns neither a reason to wait nor an error if nothing is left to do.
func (mv *Mover) moveRoom(ctx context.Context, r room) (waitsFor string, _ error) {
	t, to := mv.teams, *r.Destination
	team, teamErr := t.get(r.Team)
	g, fits, err := t.groupOf(r)
	switch role := g.Chain.Belonging(t.Account).Role; {
	case teamErr != nil || err != nil:
		return "", protocol.First(teamErr, err)
	case team.Moving != nil || team.Following != nil:
		return "the team is on its way", nil
	case team.Shown() != groups.Joined || team.Host.ID != to.Host.ID || team.Chain.Owner != t.Account: // the team's move came to nothing
		return "", nil
	case r.Closed || !fits || g.Membership == groups.Closed && !r.movedFrom(g):
		return "", nil
	case r.Host == to.Host.ID && g.Following == nil || g.Host.ID == to.Host.ID && g.Following == nil && !r.movedFrom(g):
		return "", nil
	case g.Shown() != groups.Joined || r.movedFrom(g) || g.Following != nil && g.Host.ID != to.Host.ID:
		return "you are not in it", nil
	case role != group.RoleOwner && (!to.TakeOver || role != group.RoleAdmin):
		return "its owner has not handed it to you yet", nil
	}
	to.Host, to.RoomOf = team.Host, team.WireID()
	return "", mv.groups.Move(ctx, g.ID, to)
}

// resume does what is left of a team's move, whoever makes it. It needs no answer from the team's host.
func (mv *Mover) resume(ctx context.Context, id group.ID) error {
	list, err := mv.teams.roomsOf(id)
	var directed bool
	for _, r := range list {
		directed = directed || r.Destination != nil
		err = errors.Join(err, mv.answerAsTeam(ctx, r))
	}
	if !directed {
		return err
	}
	if err := mv.turn.Take(ctx); err != nil {
		return err
	}
	defer mv.turn.Release()
	_, failure := mv.moveRooms(ctx, id)
	return errors.Join(err, failure)
}

// declined holds, by blinded team, the administrator whose successor the user would not follow.
const declined = profile.Table[protocol.AccountID]("team_declined")

// Answer follows the successor that the user has been asked about, or drops it. A team's answer
// counts for those of its rooms that the same administrator moves.
func (mv *Mover) Answer(ctx context.Context, id group.ID, accept bool) error {
	g, _ := mv.teams.get(id) // what is wrong with it is said below
	if !g.Chain.Settings.Team || g.Offered == nil {
		return mv.groups.Answer(ctx, id, accept)
	}
	if err := mv.teams.Store.Update(func(tx *profile.Tx) error {
		if !accept {
			declined.Put(tx, tx.Blind(string(id)), g.Offered.Signer.Account)
		}
		return nil
	}); err != nil {
		return err
	}
	err := mv.groups.Answer(ctx, id, accept)
	return protocol.First(err, mv.resume(ctx, id))
}

// stance is what the user's place in a team says about an account's pointer for one of its rooms.
type stance int

const (
	unrelated stance = iota
	undecided        // the user has yet to answer for the team
	trusted          // the team's owner, to whom its rooms are handed anyway
	distrusted
)

func stanceOn(tx *profile.Tx, id group.ID, signer protocol.AccountID) stance {
	team, _ := groups.Get(tx, id) // a failure of the store sticks to tx
	refused, _ := declined.Get(tx, tx.Blind(string(id)))
	owner := team.Chain.Owner
	if f := team.Following; f != nil && f.Pointer != nil {
		owner = f.Pointer.Signer.Account
	}
	switch {
	case team.Shown() != groups.Joined:
		return unrelated
	case signer == owner:
		return trusted
	case team.Offered != nil && team.Offered.Signer.Account == signer:
		return undecided
	case signer == refused:
		return distrusted
	}
	return unrelated
}

// answerAsTeam settles a room's pointer that waits for the user, if the team's stance does.
func (mv *Mover) answerAsTeam(ctx context.Context, r room) error {
	s, err := profile.Read(mv.teams.Store, func(tx *profile.Tx) stance {
		if record := groups.Peek(tx, r.Chat); record.Offered == nil || !record.Asked {
			return unrelated
		}
		g, _ := groups.Get(tx, r.Chat) // it is stored
		if !r.fits(tx, &g) {
			return unrelated
		}
		return stanceOn(tx, r.Team, g.Offered.Signer.Account)
	})
	if s != trusted && s != distrusted {
		return err
	}
	return mv.groups.Answer(ctx, r.Chat, s == trusted)
}

// Answers keeps a room's question from the user if the team's settles it.
func (o overseer) Answers(tx *profile.Tx, g *groups.Group, signer protocol.AccountID) bool {
	if g.Chain.Settings.Team {
		for _, r := range roomsOf(tx, g.ID) { // a room's pointer may have come first
			if p := groups.Peek(tx, r.Chat).Offered; p != nil && p.Signer.Account == signer {
				groups.WithdrawQuestion(tx, r.Chat)
			}
		}
		return false
	}
	r, isRoom := roomFor(tx, g)
	o.touch(tx, g.ID)
	return isRoom && stanceOn(tx, r.Team, signer) != unrelated
}

// offer hands a listed pointer to a member who is still in the room's predecessor. It is judged like any other.
func (mv *Mover) offer(tx *profile.Tx, r room) {
	g, _ := groups.Get(tx, r.Chat) // a failure of the store sticks to tx
	if p, ok := r.pointer(); ok && g.Chain.Exists() && r.fits(tx, &g) {
		_ = mv.groups.Offer(tx, p) // one that is refused is as good as none
	}
}
