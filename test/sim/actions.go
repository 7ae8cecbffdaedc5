package sim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client"
)

var actions = []kind{
	{name: "send", weight: 14, do: (*world).send, always: true},
	{name: "sendAndCancel", weight: 3, do: (*world).sendAndCancel},
	{name: "cancel", weight: 2, do: (*world).cancel},
	{name: "markRead", weight: 4, do: (*world).markRead, always: true},
	{name: "acceptRequest", weight: 2, do: (*world).acceptRequest, always: true},
	{name: "addContact", weight: 2, do: (*world).addContact},
	{name: "editContact", weight: 2, do: (*world).editContact},
	{name: "move", weight: 2, do: (*world).move},
	{name: "linkDevice", weight: 1, do: (*world).linkDevice},
	{name: "removeDevice", weight: 1, do: (*world).removeDevice},
	{name: "createGroup", weight: 1, do: (*world).createGroup},
	{name: "administerGroup", weight: 3, do: (*world).administerGroup},
	{name: "moveGroup", weight: 4, do: (*world).moveGroup},
	{name: "sendFile", weight: 3, do: (*world).sendFile},
	{name: "openFile", weight: 1, do: (*world).openFile},
	{name: "edit", weight: 3, do: (*world).edit},
	{name: "delete", weight: 2, do: (*world).delete},
	{name: "setTimer", weight: 2, do: (*world).setTimer},
	{name: "block", weight: 1, do: (*world).block},
	{name: "removeContact", weight: 2, do: (*world).removeContact},
	{name: "createChannel", weight: 1, do: (*world).createChannel},
	{name: "administerChannel", weight: 2, do: (*world).administerChannel},
	{name: "handOver", weight: 2, do: (*world).handOver},
}

// did records an action, and reports whether it succeeded. Under faults it need not.
func (d *device) did(what, detail string, err error) bool {
	if err != nil {
		d.w.journal.note("%s: not one of the %s (%s): %v", d.name, what, detail, err)
		return false
	}
	d.w.tally.add(what)
	d.w.journal.note("%s: %s: %s", d.name, what, detail)
	return true
}

// label names a chat as no alias can change.
func (w *world) label(chat client.Chat) string {
	if a := w.accountByID(chat.ID); a != nil {
		return a.name
	}
	return chat.Name
}

func (w *world) accountByID(id string) *account {
	for _, a := range w.accounts {
		if a.id == id {
			return a
		}
	}
	return nil
}

// chats lists the device's chats for which keep holds, in an order that the seed fixes.
func (d *device) chats(keep func(client.Chat) bool) []client.Chat {
	list, _ := d.api().Chats(d.w.ctx, 0) // a device that is down has none
	d.learn(list)
	slices.SortFunc(list, func(a, b client.Chat) int { return cmp.Compare(d.w.label(a), d.w.label(b)) })
	return slices.DeleteFunc(list, func(c client.Chat) bool { return !keep(c) })
}

func (d *device) learn(chats []client.Chat) {
	for _, chat := range chats {
		if isGroup(chat) {
			d.w.learn(chat.ID, chat.Name)
		}
		if isGroup(chat) && chat.Note == "" {
			d.had.LoadOrStore(chat.Name, chat.ID)
		}
	}
}

func writable(c client.Chat) bool { return !c.ReadOnly && !c.Self }

// write queues a message. It returns nil if the device did not take it.
func (d *device) write(chat client.Chat) *message { return d.writeThrough(d.api(), chat, nil) }

// writeThrough is write by one of the device's processes, and with a file unless that is nil.
func (d *device) writeThrough(c *client.Client, chat client.Chat, file []byte) *message {
	w, m := d.w, d.draft(chat, file)
	var sent client.Message
	var err error
	what := string(chat.Kind) + " messages written"
	if file == nil {
		sent, err = c.Send(w.ctx, chat.ID, client.Outgoing{Text: m.text})
	} else {
		what = "files sent"
		sent, err = d.sendFile(m)
	}
	if !d.did(what, m.text+" to "+w.label(chat), err) {
		if c != d.api() { // the profile's owner may have stored it, and died before it could tell its guest
			m.forgotten, m.lasts, w.messages = true, time.Duration(chat.DisappearAfter)*time.Second, append(w.messages, m)
		}
		return nil
	}
	m.noteSent(sent)
	w.messages = append(w.messages, m)
	return m
}

// draft returns the next message, which is not written yet.
func (d *device) draft(chat client.Chat, file []byte) *message {
	w := d.w
	w.written++
	m := &message{text: fmt.Sprint("m", w.written), from: d, chat: chat, readers: w.readersOf(d.account, chat), file: file, writtenAt: time.Now()}
	w.closeToFormerMembers(m)
	return m
}

// noteSent records how its device shows a message that it has just taken.
func (m *message) noteSent(sent client.Message) {
	m.id, m.receipt, m.lasts = sent.ID, sent.Receipt, 0
	if !sent.ExpiresAt.IsZero() {
		m.lasts = sent.ExpiresAt.Sub(m.from.now()).Round(5 * time.Second)
	}
}

func (d *device) writeTo(other *account) {
	for _, chat := range d.chats(func(c client.Chat) bool { return c.ID == other.id && writable(c) }) {
		d.write(chat)
	}
}

// send writes one message, or a few in a row. A burst may follow.
func (w *world) send(d *dice) {
	from := w.someDevice(d)
	if chats := from.chats(writable); len(chats) > 0 {
		chat := pick(d, chats)
		for range pick(d, []int{1, 1, 1, 2, 3}) {
			from.write(chat)
		}
	}
	if d.IntN(3) == 0 {
		w.burst(d)
	}
}

// sendAndCancel has a cancel race with sealing.
func (w *world) sendAndCancel(d *dice) {
	from := w.someDevice(d)
	if chats := from.chats(writable); len(chats) > 0 {
		if m := from.write(pick(d, chats)); m != nil {
			w.withdraw(m)
		}
	}
}

// cancel withdraws a message that is waiting somewhere.
func (w *world) cancel(d *dice) {
	queued := slices.DeleteFunc(slices.Clone(w.messages), func(m *message) bool {
		shown, err := m.from.api().Message(w.ctx, m.id)
		return err != nil || shown.State != client.Queued
	})
	if len(queued) > 0 {
		w.withdraw(pick(d, queued))
	}
}

func (w *world) withdraw(m *message) {
	_, err := m.from.api().Cancel(w.ctx, m.id)
	m.from.did("messages canceled", m.text, err)
}

// markRead reads a chat up to one of its unread messages.
func (w *world) markRead(d *dice) {
	reader := w.someDevice(d)
	chats := reader.chats(func(c client.Chat) bool { return c.Unread > 0 })
	if len(chats) == 0 {
		return
	}
	chat := pick(d, chats)
	list, _ := reader.api().Messages(w.ctx, chat.ID, everything)
	list = slices.DeleteFunc(list, func(m client.Message) bool { return !m.Unread })
	if len(list) == 0 {
		return
	}
	list = list[:1+d.IntN(len(list))]
	last := list[len(list)-1]
	if !reader.did("chats marked read", w.label(chat)+" through "+last.Text, reader.api().MarkRead(w.ctx, last.ID)) {
		return
	}
	for _, m := range w.messages {
		if slices.ContainsFunc(list, func(shown client.Message) bool { return m.is(shown) }) {
			m.readOn = append(m.readOn, reader)
		}
	}
}

func (w *world) addContact(d *dice) {
	asker, inviter := w.someDevice(d), w.someDevice(d)
	known := asker.chats(func(c client.Chat) bool { return c.ID == inviter.account.id })
	if len(known) > 0 { // so that the choice is seldom wasted
		asker, inviter = pick(d, w.devicesOf(w.accounts[1])), pick(d, w.devicesOf(w.accounts[2]))
	}
	if d.heads() {
		asker, inviter = inviter, asker
	}
	w.startAsking(asker, inviter)
}

// asking is a contact request, made with an invite.
type asking struct{ asker, inviter *device }

func (w *world) startAsking(asker, inviter *device) {
	w.askings = append(w.askings, asking{asker, inviter})
	w.errand(func(ctx context.Context) { asker.did("contacts asked", inviter.name, asker.ask(ctx, inviter)) })
}

func (d *device) ask(ctx context.Context, inviter *device) error {
	invite, err := inviter.api().Invite(ctx, client.InviteOptions{})
	if err == nil {
		_, err = d.api().AddContact(ctx, invite.Link, "")
	}
	return err
}

func (w *world) acceptRequest(d *dice) {
	list := w.devices()
	d.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	for _, device := range list {
		if requests := device.requests(); len(requests) > 0 {
			device.accept(requests[0])
			return
		}
	}
}

func (d *device) requests() []client.Request {
	list, _ := d.api().Requests(d.w.ctx) // a device that is down has none
	return slices.DeleteFunc(list, func(r client.Request) bool { return !r.Incoming })
}

func (d *device) accept(r client.Request) {
	// Its host may have forgotten it, and no invite outlasts a move.
	mayBeVoid := r.Kind == client.GroupInvitation && (d.w.shaken || d.w.moved[r.GroupName])
	d.w.errand(func(ctx context.Context) {
		_, err := d.api().Accept(ctx, r.ID)
		d.did(strings.ReplaceAll(string(r.Kind), "_", " ")+" requests accepted", r.Name+" "+r.GroupName, err)
		if mayBeVoid && client.ErrorCode(err) == client.CodeRefused {
			d.did("void invitations dismissed", r.GroupName, d.api().Dismiss(ctx, r.ID))
		}
	})
}

// editContact changes something that all of an account's devices share.
func (w *world) editContact(d *dice) {
	editor := w.someDevice(d)
	contacts, _ := editor.api().Contacts(w.ctx)
	if len(contacts) == 0 {
		return
	}
	slices.SortFunc(contacts, func(a, b client.Contact) int {
		return cmp.Compare(w.accountByID(a.Account).name, w.accountByID(b.Account).name)
	})
	who := w.accountByID(pick(d, contacts).Account)
	if alias, on := fmt.Sprint(who.name, d.IntN(100)), d.heads(); d.heads() {
		editor.did("contacts edited", alias, editor.api().SetAlias(w.ctx, who.id, alias))
	} else {
		editor.did("contacts edited", fmt.Sprint(who.name, " muted ", on), editor.api().Organize(w.ctx, who.id, client.Organizing{Muted: &on}))
	}
}
