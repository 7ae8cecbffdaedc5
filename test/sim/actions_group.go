package sim

import (
	"context"
	"fmt"
	"slices"

	"github.com/godwit-im/godwit/client"
)

func isGroup(c client.Chat) bool { return c.Kind == client.Group }

// readersOf lists the accounts that are to get what one of them writes in a chat now.
func (w *world) readersOf(writer *account, chat client.Chat) []*account {
	readers := []*account{writer}
	for _, a := range w.accounts {
		isMember := func(d *device) bool {
			if isChannel(chat) {
				_, err := d.api().Channel(w.ctx, chat.ID)
				return err == nil
			}
			return slices.ContainsFunc(d.chats(isGroup), func(c client.Chat) bool {
				if w.same(c.ID) != w.same(chat.ID) {
					return false
				}
				g, err := d.api().Group(w.ctx, c.ID)
				return err == nil && g.State == client.GroupJoined
			})
		}
		if a != writer && (a.id == chat.ID || chat.Kind != client.Direct && slices.ContainsFunc(w.devicesOf(a), isMember)) {
			readers = append(readers, a)
		}
	}
	return readers
}

// createGroup makes a group, and invites all of the owner's contacts.
func (w *world) createGroup(d *dice) {
	w.made++
	owner, name := w.someDevice(d), fmt.Sprint("group", w.made)
	w.errand(func(ctx context.Context) {
		g, err := owner.api().CreateGroup(ctx, client.NewGroup{Name: name})
		if !owner.did("groups created", name, err) {
			return
		}
		contacts, _ := owner.api().Contacts(ctx)
		for _, contact := range contacts {
			owner.invite(ctx, g, w.accountByID(contact.Account))
		}
	})
}

func (d *device) invite(ctx context.Context, g client.GroupInfo, guest *account) {
	d.w.learn(g.ID, g.Name)
	d.w.locked(func() { guest.invited[d.w.same(g.ID)]++ })
	_, err := d.api().InviteToGroup(ctx, g.ID, client.GroupInviteOptions{Contact: guest.id})
	d.did("group invitations sent", guest.name+" to "+g.Name, err)
}

// administerGroup has an owner invite, remove or rotate, or another member leave.
func (w *world) administerGroup(d *dice) {
	actor, other, choice := w.someDevice(d), pick(d, w.accounts), d.IntN(4)
	groups := actor.chats(func(c client.Chat) bool { return isGroup(c) && writable(c) && !c.IsTeam && !isRoom(c) })
	if len(groups) == 0 {
		return
	}
	c := actor.api()
	g, err := c.Group(w.ctx, pick(d, groups).ID)
	inside := slices.ContainsFunc(g.Members, func(m client.GroupMember) bool { return m.Account == other.id })
	switch {
	case err != nil:
	case g.Role != client.GroupOwner && choice == 0:
		actor.account.ousted[w.same(g.ID)] = true
		w.errand(func(ctx context.Context) {
			w.noteOut(actor.account, g, actor.did("groups left", g.Name, c.LeaveGroup(ctx, g.ID)))
		})
	case g.Role != client.GroupOwner:
	case !inside:
		w.errand(func(ctx context.Context) { actor.invite(ctx, g, other) })
	case other != actor.account && choice < 2:
		other.ousted[w.same(g.ID)] = true
		w.errand(func(ctx context.Context) {
			w.noteOut(other, g, actor.did("members removed", other.name+" from "+g.Name, c.ManageGroup(ctx, g.ID, client.GroupRemove, other.id)))
		})
	default:
		w.errand(func(ctx context.Context) { actor.did("group secrets replaced", g.Name, c.RotateGroup(ctx, g.ID)) })
	}
}

func (w *world) noteOut(a *account, g client.GroupInfo, done bool) {
	w.locked(func() { a.out[w.same(g.ID)] = a.out[w.same(g.ID)] || done })
}
