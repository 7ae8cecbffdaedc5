package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/godwit-im/godwit/client"
)

const firstTeam, firstRoom = "acme", "lobby"

// teamActions are steps of every plan that starts in a shape with a team.
var teamActions = []kind{
	{name: "addRoom", weight: 5, do: (*world).addRoom},
	{name: "leaveTeam", weight: 8, do: (*world).leaveTeam},
	{name: "rejoinTeam", weight: 8, do: (*world).rejoinTeam},
	{name: "changeTeamRole", weight: 3, do: (*world).changeTeamRole},
	{name: "leaveOrJoinRoom", weight: 4, do: (*world).leaveOrJoinRoom},
	{name: "writeInRoom", weight: 12, do: (*world).writeInRoom},
}

// teammate is what an account has done with the team, or had done to it. The world's lock guards
// what errands change.
type teammate struct {
	// asked counts, by chat, its requests to come back and its invitations by name.
	asked map[string]int
	// left holds the rooms that it has tried to leave.
	left map[string]bool
	// closed holds the messages that it must never get, as it was out of the team.
	closed map[*message]bool
	// going is set from when it is meant to be out of the team until it applies again, and gone from
	// when an administrator's command has said that it is out of every room.
	going, gone bool
	// busy is set while it applies, or is being removed.
	busy bool
}

func isRoom(c client.Chat) bool { return c.Team != "" }

// foundTeam has Ann make a team with a room, which Bob administers too and Cat is in.
func (w *world) foundTeam() error {
	ann := w.first(w.accounts[0]).api()
	team, err := ann.CreateGroup(w.ctx, client.NewGroup{Name: firstTeam, Team: true, History: new(int64(0))})
	if err != nil {
		return err
	}
	invite, err := ann.InviteToGroup(w.ctx, team.ID, client.GroupInviteOptions{})
	for _, a := range w.accounts[1:] {
		_, joinErr := w.first(a).api().JoinGroup(w.ctx, invite.Link)
		err = errors.Join(err, joinErr, ann.ManageGroup(w.ctx, team.ID, client.GroupApprove, a.id))
	}
	_, roomErr := ann.CreateGroup(w.ctx, client.NewGroup{Name: firstRoom, In: team.ID})
	err = errors.Join(err, roomErr, ann.ManageGroup(w.ctx, team.ID, client.GroupPromote, w.accounts[1].id))
	w.settle()
	return err
}

// team returns the team as the device shows it, or the zero value.
func (d *device) team() (team client.GroupInfo) {
	for _, chat := range d.chats(func(c client.Chat) bool { return c.IsTeam }) {
		// Whoever comes back after a move has the chat that has ended too.
		if g, _ := d.api().Group(d.w.ctx, chat.ID); team.ID == "" || !chat.ReadOnly { // a device that is down has none
			team = g
		}
	}
	return team
}

func roleIn(g client.GroupInfo, account string) client.GroupRole {
	for _, m := range g.Members {
		if m.Account == account {
			return m.Role
		}
	}
	return ""
}

// teamAdministrators lists the devices that think that they administer the team.
func (w *world) teamAdministrators() []*device {
	return slices.DeleteFunc(w.devices(), func(d *device) bool { return !d.team().Can.Has(client.CanAddRoom) })
}

// addRoom makes a room. Into a private one it invites somebody.
func (w *world) addRoom(d *dice) {
	administrators := w.teamAdministrators()
	if len(administrators) == 0 {
		return
	}
	actor, guest := pick(d, administrators), pick(d, w.accounts)
	w.made++
	room := client.NewGroup{Name: fmt.Sprint("room", w.made), In: actor.team().ID, Private: d.IntN(3) == 0}
	w.errand(func(ctx context.Context) {
		g, err := actor.api().CreateGroup(ctx, room)
		if actor.did("rooms created", fmt.Sprint(room.Name, ", private: ", room.Private), err) && room.Private && guest != actor.account {
			w.learn(g.ID, g.Name)
			w.locked(func() { guest.teammate.asked[w.same(g.ID)]++ })
			actor.invite(ctx, g, guest)
		}
	})
}

// engage makes an account busy, unless it is.
func (w *world) engage(a *account, going bool) (free bool) {
	w.locked(func() {
		free = !a.teammate.busy
		if free {
			a.teammate.busy, a.teammate.going, a.teammate.gone = true, going, false
		}
	})
	return free
}

// leaveTeam has somebody leave the team, or be removed or banned.
func (w *world) leaveTeam(d *dice) {
	administrators := w.teamAdministrators()
	who, action := w.accounts[pick(d, []int{1, 2, 2, 2})], pick(d, []client.GroupAction{client.GroupRemove, client.GroupRemove, client.GroupBan, ""})
	if len(administrators) > 0 {
		w.takeOutOfTeam(pick(d, administrators), who, action)
	}
}

// takeOutOfTeam has actor take an action on an account, or with none, has that leave.
func (w *world) takeOutOfTeam(actor *device, who *account, action client.GroupAction) {
	theirs := w.first(who)
	team := theirs.team()
	if team.State != client.GroupJoined || team.Role == client.GroupOwner || !w.engage(who, true) {
		return
	}
	who.ousted[w.same(team.ID)] = true
	w.errand(func(ctx context.Context) {
		var gone bool
		if action == "" {
			theirs.did("teams left", "", theirs.api().LeaveGroup(ctx, team.ID))
		} else {
			gone = actor.did("members removed from a team", fmt.Sprint(who.name, " by ", action), actor.api().ManageGroup(ctx, team.ID, action, who.id))
		}
		w.locked(func() { who.teammate.busy, who.teammate.gone = false, gone })
	})
}

// rejoinTeam has a former member apply again, and every administrator approve at once.
func (w *world) rejoinTeam(d *dice) {
	administrators := w.teamAdministrators()
	former := slices.DeleteFunc(slices.Clone(w.accounts), func(a *account) bool {
		state := w.first(a).team().State
		return state != client.GroupLeft && state != client.GroupRemoved
	})
	if len(administrators) > 0 && len(former) > 0 {
		w.readmit(pick(d, administrators), pick(d, former), administrators)
	}
}

func (w *world) readmit(actor *device, who *account, administrators []*device) {
	theirs, team := w.first(who), actor.team()
	if !w.engage(who, false) {
		return
	}
	w.locked(func() { who.teammate.asked[w.same(team.ID)]++ })
	for _, m := range w.messages { // what has not gone out yet may do so once they are back
		if !m.noteReceipt() || m.receipt.State != client.TargetAccepted {
			delete(who.teammate.closed, m)
		}
	}
	w.errand(func(ctx context.Context) {
		defer w.locked(func() { who.teammate.busy = false })
		_ = actor.api().ManageGroup(ctx, team.ID, client.GroupUnban, who.id) // the application fails if this was needed
		invite, err := actor.api().InviteToGroup(ctx, team.ID, client.GroupInviteOptions{})
		if err == nil {
			_, err = theirs.api().JoinGroup(ctx, invite.Link)
		}
		if !theirs.did("applications to a team", "", err) {
			return
		}
		for _, approver := range administrators {
			w.errand(func(ctx context.Context) {
				approver.did("approvals into a team", who.name, approver.api().ManageGroup(ctx, team.ID, client.GroupApprove, who.id))
			})
		}
	})
}

// changeTeamRole has the owner promote, demote or hand over.
func (w *world) changeTeamRole(d *dice) {
	who, action := pick(d, w.accounts), pick(d, []client.GroupAction{client.GroupPromote, client.GroupPromote, client.GroupDemote, client.GroupTransfer})
	for _, actor := range w.teamAdministrators() {
		if team := actor.team(); team.Role == client.GroupOwner && actor.account != who {
			w.errand(func(ctx context.Context) {
				actor.did("team roles changed", fmt.Sprint(action, " ", who.name), actor.api().ManageGroup(ctx, team.ID, action, who.id))
			})
			return
		}
	}
}

func (w *world) leaveOrJoinRoom(d *dice) {
	actor := w.someDevice(d)
	team := actor.team()
	rooms, _ := actor.api().Rooms(w.ctx, team.ID) // a device that is down has none
	if len(rooms) == 0 {
		return
	}
	room, mate := pick(d, rooms), &actor.account.teammate
	w.learn(room.ID, room.Name)
	if room.State != client.GroupJoined {
		w.locked(func() { mate.asked[w.same(room.ID)]++ })
		w.errand(func(ctx context.Context) {
			actor.did("rooms rejoined", room.Name, actor.api().JoinRoom(ctx, team.ID, room.ID))
		})
	} else if team.Role == client.GroupOrdinary { // a room that its administrators have left is kept in step by nobody
		actor.leaveRoom(room.ID, room.Name)
	}
}

func (d *device) leaveRoom(id, name string) {
	d.account.ousted[d.w.same(id)] = true
	d.w.locked(func() { d.account.teammate.left[d.w.same(id)] = true })
	d.w.errand(func(ctx context.Context) { d.did("rooms left", name, d.api().LeaveGroup(ctx, id)) })
}

func (w *world) writeInRoom(d *dice) {
	from := pick(d, w.devices())
	if rooms := from.chats(func(c client.Chat) bool { return isRoom(c) && writable(c) }); len(rooms) > 0 {
		from.write(pick(d, rooms))
	}
}

// closeToFormerMembers marks a message that is being written in a room as closed to those whose removal
// from the team has been completed, and to those whom its writer has seen go.
func (w *world) closeToFormerMembers(m *message) {
	if !isRoom(m.chat) {
		return
	}
	team := m.from.team()
	w.locked(func() {
		for _, a := range w.accounts {
			seenGo := a.teammate.going && a.teammate.asked[w.same(team.ID)] == 0 && team.State == client.GroupJoined && roleIn(team, a.id) == ""
			if a != m.from.account && (a.teammate.gone || seenGo) {
				a.teammate.closed[m] = true
				w.tally.add("messages written after a removal from the team")
			}
		}
	})
}
