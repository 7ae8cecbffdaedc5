package sim

import (
	"errors"
	"fmt"
	"slices"

	"github.com/godwit-im/godwit/client"
)

var everything = client.Page{Limit: 1 << 20}

// view is what a device shows.
type view struct {
	status   client.Status
	home     client.Relay
	unread   client.Unread
	outbox   []client.Pending
	requests []client.Request
	chats    map[string]client.Chat
	// said holds each chat's messages, without its notices.
	said   map[string][]client.Message
	groups map[string]client.GroupInfo
	// members describes each group that the user is in. It and gaps go by [world.same].
	members map[string][]string
	// admissions counts the times that each chat says that the user was let in.
	admissions map[string]int
	// waiting counts each chat's messages that wait for a key.
	waiting map[string]int
	// gaps holds the chats that say that something is missing.
	gaps map[string]bool
	// shared describes, line by line, what all of the account's devices are to show alike.
	shared []string
}

func (d *device) view() (view, error) {
	c, ctx := d.api(), d.w.ctx
	v := view{chats: map[string]client.Chat{}, said: map[string][]client.Message{}, members: map[string][]string{}, gaps: map[string]bool{}}
	v.admissions, v.waiting, v.groups = map[string]int{}, map[string]int{}, map[string]client.GroupInfo{}
	var errs [7]error
	var account client.Account
	var chats []client.Chat
	var contacts []client.Contact
	v.status, errs[0] = c.Status(ctx)
	v.unread, errs[1] = c.Unread(ctx)
	account, errs[2] = c.Account(ctx)
	chats, errs[3] = c.Chats(ctx, 0)
	contacts, errs[4] = c.Contacts(ctx)
	v.outbox, errs[5] = c.Outbox(ctx)
	v.requests, errs[6] = c.Requests(ctx)
	err := errors.Join(errs[:]...)

	v.home, v.shared = account.Home, []string{"the home " + account.Home.ID}
	for _, contact := range contacts {
		v.shared = append(v.shared, fmt.Sprintf("the contact %s with the alias %q", d.w.accountByID(contact.Account).name, contact.Alias))
	}
	d.learn(chats)
	for _, chat := range chats {
		same := d.w.same(chat.ID)
		list, listErr := c.Messages(ctx, chat.ID, everything)
		v.admissions[chat.ID] = countAdmissions(list)
		for _, m := range list {
			// A member key that went with a folder or a device is gone, and so is what was sealed to it alone.
			if m.Waiting && (m.ForwardSecret || !d.w.shaken) {
				v.waiting[chat.ID]++
			}
		}
		v.gaps[same] = v.gaps[same] || slices.ContainsFunc(list, func(m client.Message) bool { return m.Notice == client.NoticeGap || m.Waiting })
		v.chats[chat.ID], v.said[chat.ID] = chat, slices.DeleteFunc(list, func(m client.Message) bool { return m.Notice != "" || m.Blocked || m.Waiting })
		err = errors.Join(err, listErr)
		if chat.Muted {
			v.shared = append(v.shared, "the chat "+d.w.label(chat)+" muted")
		}
		if chat.DisappearAfter != 0 && !chat.ReadOnly && !d.account.ousted[same] {
			v.shared = append(v.shared, fmt.Sprintf("a timer of %d s in %s", chat.DisappearAfter, d.w.label(chat)))
		}
		if isChannel(chat) && !d.saysOrphaned(chat) {
			info, channelErr := c.Channel(ctx, chat.ID)
			v.shared, err = append(v.shared, fmt.Sprintf("the channel %s, as its %s", info.Name, info.Role)), errors.Join(err, channelErr)
		}
		if isGroup(chat) && !d.saysOrphaned(chat) {
			g, groupErr := c.Group(ctx, chat.ID)
			lines := d.w.describe(g)
			v.groups[chat.ID], v.members[same] = g, append(v.members[same], lines...)
			v.shared, err = append(v.shared, lines...), errors.Join(err, groupErr)
		}
	}
	return v, err
}

// describe lists the members and the host of a group that the user is in.
func (w *world) describe(g client.GroupInfo) (lines []string) {
	if g.State != client.GroupJoined {
		return nil
	}
	for _, m := range g.Members {
		lines = append(lines, fmt.Sprintf("%s as %s of %s", w.accountByID(m.Account).name, m.Role, g.Name))
	}
	if s := w.serverAt(g.Host); s != nil {
		lines = append(lines, g.Name+" on "+s.name)
	}
	slices.Sort(lines)
	return lines
}

// find returns every copy of a message, in whatever chat.
func (v view) find(m *message) (copies []client.Message) {
	for _, list := range v.said {
		for _, shown := range list {
			if m.is(shown) {
				copies = append(copies, shown)
			}
		}
	}
	return copies
}
