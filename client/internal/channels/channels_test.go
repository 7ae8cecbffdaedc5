package channels_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// member is a user, and one channel that a test is about.
type member struct {
	*testclient.User
	t  *testing.T
	id string
}

func create(t *testing.T, u *testclient.User) member {
	t.Helper()
	info, err := u.CreateChannel(testclient.Context(t), client.NewChannel{Name: "News"})
	u.Must(err)
	return member{u, t, info.ID}
}

// followedBy has u follow the channel by m's link.
func (m member) followedBy(u *testclient.User) member {
	m.t.Helper()
	_, err := u.FollowChannel(testclient.Context(m.t), m.info().Link)
	u.Must(err)
	return member{u, m.t, m.id}
}

func (m member) info() client.ChannelInfo {
	m.t.Helper()
	info, err := m.Channel(m.t.Context(), m.id)
	m.Must(err)
	return info
}

func (m member) chat() client.Chat {
	m.t.Helper()
	chat, err := m.Chat(m.t.Context(), m.id)
	m.Must(err)
	return chat
}

func (m member) post(texts ...string) (last string) {
	m.t.Helper()
	for _, text := range texts[:len(texts)-1] {
		m.Say(m.id, text)
	}
	return m.Deliver(m.id, texts[len(texts)-1])
}

func (m member) promote(other member) {
	m.t.Helper()
	m.Must(m.SetChannelModerator(m.t.Context(), m.id, other.ID, true))
	wait.Until(m.t, "the moderator may post", func() bool { return !other.chat().ReadOnly })
}

// sees waits until the channel has exactly these posts.
func (m member) sees(want ...string) {
	m.t.Helper()
	wait.Until(m.t, fmt.Sprintf("%s sees %q", m.Name, want), func() bool { return slices.Equal(m.Texts(m.id), want) })
}

// find returns the first entry that contains text, once there is one.
func (m member) find(text string) (found client.Message) {
	m.t.Helper()
	wait.Until(m.t, m.Name+" sees "+text, func() bool {
		list := m.History(m.id)
		i := slices.IndexFunc(list, func(entry client.Message) bool { return strings.Contains(entry.Text, text) })
		if i >= 0 {
			found = list[i]
		}
		return i >= 0
	})
	return found
}

func (m member) sync() {
	m.t.Helper()
	_, err := m.Sync(testclient.Context(m.t))
	m.Must(err)
}

func (m member) wantUnread(count int, mentioned bool) {
	m.t.Helper()
	total, err := m.Unread(m.t.Context())
	if chat := m.chat(); chat.Unread != count || chat.Mentioned != mentioned || total.Total != count || err != nil {
		m.t.Fatalf("%s has %d unread of %d, mentioned %v; want %d, %v", m.Name, chat.Unread, total.Total, chat.Mentioned, count, mentioned)
	}
}

func wantError(t *testing.T, err error, code, says string) {
	t.Helper()
	if client.ErrorCode(err) != code || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v (%s), want %s saying %q", err, client.ErrorCode(err), code, says)
	}
}

func offline(o *client.Options) { o.Offline = true }

func TestChannelAcrossThreeRelays(t *testing.T) {
	t.Parallel()
	ctx := testclient.Context(t)
	alice := create(t, testclient.New(t, "Alice", testnet.Relay(t).Link()))
	first := alice.post("before anyone followed")
	bob := alice.followedBy(testclient.New(t, "Bob", testnet.Relay(t).Link()))
	carol := alice.followedBy(testclient.New(t, "Carol", ""))
	carol.wantUnread(0, false)
	if info, chat := carol.info(), carol.chat(); info.Role != client.ChannelReader || info.Older || info.Writers[0].Name != "Alice" ||
		!strings.Contains(info.Warning, "own computer") || chat.Kind != client.Channel || chat.Name != "News" || !chat.ReadOnly {
		t.Errorf("got %+v and %+v", info, chat)
	}

	alice.promote(bob)
	carol.find("Alice made Bob a moderator")
	_, err := bob.Send(ctx, bob.id, client.Outgoing{Text: "**hello** @carol", Markdown: true, ReplyTo: bob.find("before").ID})
	bob.Must(err)
	if m := carol.find("hello"); m.Name != "Bob" || m.From != bob.ID || !m.Markdown || !m.Mention || m.Quote == nil || m.Quote.Name != "Alice" {
		t.Errorf("got %+v", m)
	}
	if m := alice.find("hello"); m.ReplyTo != first {
		t.Errorf("the reply is to %q", m.ReplyTo)
	}
	bob.Must(errOf(bob.Edit(ctx, bob.find("before").ID, "\ufeffcorrected\r\ntext")))
	alice.Must(errOf(alice.Delete(ctx, alice.find("hello").ID)))
	for _, m := range []member{alice, bob, carol} {
		if m.sees("corrected\ntext"); !m.find("corrected").Edited {
			t.Errorf("%s does not see that it was edited", m.Name)
		}
	}
	carol.Must(carol.ReportPost(ctx, carol.find("corrected").ID, "spam"))

	alice.Must(alice.UpdateChannel(ctx, alice.id, client.ChannelUpdate{Name: new(" Go  news\n"), Description: new("Releases\r\n")}))
	alice.Must(alice.SetChannelModerator(ctx, alice.id, bob.ID, false))
	alice.Must(alice.CloseChannel(ctx, alice.id))
	alice.Must(alice.CloseChannel(ctx, alice.id))
	bob.find("removed you as a moderator")
	for _, m := range []member{alice, bob, carol} {
		m.find("closed the channel")
		m.Open()
		if info, chat := m.info(), m.chat(); !info.Closed || info.Description != "Releases" || len(info.Writers) != 1 || chat.Name != "Go news" || chat.Note != "this channel is closed" {
			t.Errorf("%s has %+v and %+v", m.Name, info, chat)
		}
	}
}

func TestUnreadCountsAreExact(t *testing.T) {
	t.Parallel()
	ctx, r := testclient.Context(t), testnet.Relay(t)
	alice := create(t, testclient.New(t, "Alice", r.Link()))
	bob := alice.followedBy(testclient.New(t, "Bob", r.Link()))
	alice.promote(bob)
	one, two, three := alice.post("one"), alice.post("two, @BOB"), alice.post("three")
	bob.post("mine")
	bob.sees("one", "two, @BOB", "three", "mine")
	bob.wantUnread(3, true)

	alice.Must(errOf(alice.Delete(ctx, two)))
	bob.sees("one", "three", "mine")
	bob.wantUnread(2, false)
	bob.Must(bob.MarkRead(ctx, bob.find("one").ID))
	alice.Must(errOf(alice.Edit(ctx, one, "one, @Bob")))
	bob.find("one, @Bob")
	bob.wantUnread(1, false)
	alice.Must(errOf(alice.Edit(ctx, three, "three, @Bob")))
	bob.find("three, @Bob")
	bob.wantUnread(1, true)

	bob.Stop()
	alice.post("four")
	alice.Must(errOf(alice.Delete(ctx, alice.post("never seen"))))
	bob.Open(offline)
	if synced, err := bob.Sync(ctx); synced.Received != 1 || err != nil {
		t.Errorf("got %+v, %v", synced, err)
	}
	bob.wantUnread(2, true)
	alice.Must(errOf(alice.Delete(ctx, alice.find("four").ID)))
	bob.sync()
	if bob.wantUnread(1, true); bob.chat().Last.Text != "mine" {
		t.Errorf("the preview is %q", bob.chat().Last.Text)
	}
	alice.wantUnread(1, false)

	bob.Must(bob.UnfollowChannel(ctx, bob.id))
	if total, _ := bob.Unread(ctx); total.Total != 0 || bob.History(bob.id) != nil {
		t.Errorf("after unfollowing there are %+v", total)
	}
	alice.followedBy(bob.User).sees("one, @Bob", "three, @Bob", "mine")
	if bob.wantUnread(0, false); !bob.find("mine").Mine || bob.info().Role != client.ChannelModerator {
		t.Error("following again lost the user's post or role")
	}
}

func numbered(from, to int) (texts []string) {
	for i := from; i < to; i++ {
		texts = append(texts, fmt.Sprintf("post %03d", i))
	}
	return texts
}

func TestOlderPosts(t *testing.T) {
	t.Parallel()
	ctx, r := testclient.Context(t), testnet.Relay(t)
	alice := create(t, testclient.New(t, "Alice", r.Link()))
	bob := alice.followedBy(testclient.New(t, "Bob", r.Link()))
	alice.promote(bob)
	bob.post("by a former moderator")
	alice.Must(alice.SetChannelModerator(ctx, alice.id, bob.ID, false))
	alice.post(numbered(0, 110)...)
	alice.Must(errOf(alice.Edit(ctx, alice.find("post 001").ID, "edited once")))
	reply, err := alice.Send(ctx, alice.id, client.Outgoing{Text: "a reply", ReplyTo: alice.find("post 003").ID})
	alice.Must(err)
	_, err = alice.Wait(ctx, reply.ID, client.TargetAccepted)
	alice.Must(err)

	carol := alice.followedBy(testclient.New(t, "Carol", r.Link()))
	carol.sees(append(numbered(62, 110), "a reply")...)
	// Changes to posts that are not loaded yet must be there when they are.
	alice.Must(errOf(alice.Edit(ctx, alice.find("edited once").ID, "edited twice")))
	alice.Must(errOf(alice.Delete(ctx, alice.find("post 002").ID)))
	alice.post("latest")
	carol.find("latest")
	carol.Open()
	cursor, _ := carol.Cursor(ctx)
	for pages := 0; carol.info().Older; pages++ {
		more, err := carol.LoadOlderPosts(ctx, carol.id)
		if carol.Must(err); more != (pages == 0) {
			t.Fatalf("after page %d, more is %v", pages, more)
		}
	}
	carol.sees(slices.Concat([]string{"by a former moderator", "post 000", "edited twice"}, numbered(3, 110), []string{"a reply", "latest"})...)
	carol.wantUnread(1, false)
	if q := carol.find("a reply").Quote; q == nil || q.Text != "post 003" || carol.History(carol.id)[0].Text != "Alice created this public channel" {
		t.Errorf("the quote is %+v, and the first entry %+v", q, carol.History(carol.id)[0])
	}
	changes, _ := carol.Changes(ctx, cursor)
	if slices.ContainsFunc(changes, func(c client.Change) bool { return c.Type == client.MessageAdded }) {
		t.Error("older posts were announced as new")
	}
}

func TestHostWithoutWebSocketIsPolled(t *testing.T) {
	t.Parallel()
	alice := create(t, testclient.New(t, "Alice", testnet.Relay(t, testnet.NoWebSocket).Link()))
	bob := alice.followedBy(testclient.New(t, "Bob", testnet.Relay(t).Link()))
	id := alice.post("one")
	bob.sees("one")
	alice.Must(errOf(alice.Edit(t.Context(), id, "two")))
	bob.sees("two")
}

func TestChannelStaysWhenItsMembersMove(t *testing.T) {
	t.Parallel()
	ctx, host := testclient.Context(t), testnet.Relay(t)
	alice := create(t, testclient.New(t, "Alice", host.Link()))
	old := testnet.Relay(t)
	bob := alice.followedBy(testclient.New(t, "Bob", old.Link()))
	target := testnet.Relay(t)
	for _, m := range []member{alice, bob} {
		m.Must(m.Move(ctx, target.Link()))
		m.Must(m.WaitMove(ctx))
	}
	old.Stop()
	alice.Open()
	bob.Open()
	alice.promote(bob)
	alice.post("one")
	bob.post("two")
	alice.sees("one", "two")
	bob.sees("one", "two")
}

func TestCreateElsewhere(t *testing.T) {
	t.Parallel()
	ctx := testclient.Context(t)
	alice := testclient.New(t, "Alice", "")
	_, err := alice.CreateChannel(ctx, client.NewChannel{Name: "x", Relay: testnet.Relay(t).Link()})
	wantError(t, err, client.CodeRefused, "only for accounts that live on it")
	open := testnet.Relay(t, func(o *relay.Options) { o.VisitorsCreate = true })
	info, err := alice.CreateChannel(ctx, client.NewChannel{Name: "x", Relay: open.Link()})
	if alice.Must(err); !strings.Contains(open.Endpoint(), info.Host) || info.Role != client.ChannelOwner {
		t.Errorf("got %+v", info)
	}
	alice.Deliver(info.ID, "hello")
	if warning := create(t, alice).info().Warning; !strings.Contains(warning, "only while Godwit runs") {
		t.Errorf("on the embedded relay, the warning is %q", warning)
	}
}

func TestBadInput(t *testing.T) {
	t.Parallel()
	ctx, r := testclient.Context(t), testnet.Relay(t)
	alice := create(t, testclient.New(t, "Alice", r.Link()))
	own := alice.post("one")
	bob := alice.followedBy(testclient.New(t, "Bob", r.Link()))
	post := bob.find("one").ID
	send := func(m member, text string) error {
		_, err := m.Send(ctx, m.id, client.Outgoing{Text: text})
		return err
	}
	follow := func(text string) error {
		_, err := bob.FollowChannel(ctx, text)
		return err
	}
	newChannel := func(c client.NewChannel) error {
		_, err := alice.CreateChannel(ctx, c)
		return err
	}
	good := alice.info().Link
	unknown, _ := link.ParseChannel(good, "")
	foreign := unknown
	unknown.ID, foreign.Relay.Network = "chan_AAECAwQFBgcICQoLDA0ODw", protocol.PublicNetwork
	wantError(t, follow(good[:len(good)-5]), client.CodeBadLink, "cut off")
	wantError(t, follow(r.Link()), client.CodeBadLink, "not a channel link")
	wantError(t, follow(foreign.String()), client.CodeBadLink, "public Meshline network")
	wantError(t, follow(unknown.String()), client.CodeRefused, "does not have this channel")
	bob.Must(follow("Join!\r\n> " + strings.ToUpper(good[:60]) + "\r\n> " + good[60:] + "."))
	bob.sees("one")

	wantError(t, newChannel(client.NewChannel{Name: " \n"}), client.CodeBadInput, "name is blank")
	wantError(t, newChannel(client.NewChannel{Name: strings.Repeat("x", 257)}), client.CodeTooLong, "257 bytes")
	wantError(t, newChannel(client.NewChannel{Name: "x", Description: strings.Repeat("x", 4097)}), client.CodeBadInput, "4097 bytes")
	wantError(t, newChannel(client.NewChannel{Name: "x", Description: strings.Repeat("\x01", 4000)}), client.CodeTooLong, "8192 bytes")
	wantError(t, newChannel(client.NewChannel{Name: "\xff"}), client.CodeBadInput, "UTF-8")
	wantError(t, send(alice, strings.Repeat("x", client.MaxTextSize)), client.CodeTooLong, "too long")
	wantError(t, errOf(alice.Edit(ctx, own, strings.Repeat("x", client.MaxTextSize))), client.CodeTooLong, "too long")
	wantError(t, errOf(alice.Edit(ctx, own, " ")), client.CodeEmptyMessage, "empty")
	wantError(t, errOf(alice.Delete(ctx, "nothing")), client.CodeNotFound, "no message with that ID")
	wantError(t, errOf(alice.Delete(ctx, alice.find("created").ID)), client.CodeNotAllowed, "not a post")
	wantError(t, alice.CloseChannel(ctx, alice.ID), client.CodeNotFound, "not a channel")
	wantError(t, alice.SetChannelModerator(ctx, alice.id, "Bob", true), client.CodeBadInput, "not the ID")
	wantError(t, alice.SetChannelModerator(ctx, alice.id, alice.ID, true), client.CodeBadInput, "owner cannot")
	for i := range 11 {
		if err := alice.SetChannelModerator(ctx, alice.id, string(protocol.OpenNetwork.Account([20]byte{byte(i)})), true); i < 10 {
			alice.Must(err)
		} else {
			wantError(t, err, client.CodeBadInput, "at most 10")
		}
	}

	wantError(t, send(bob, "hi"), client.CodeNotAllowed, "owner and moderators")
	wantError(t, errOf(bob.Edit(ctx, post, "x")), client.CodeRefused, "owner and moderators")
	wantError(t, errOf(bob.Delete(ctx, post)), client.CodeRefused, "owner and moderators")
	wantError(t, bob.CloseChannel(ctx, bob.id), client.CodeRefused, "only the channel's owner")
	wantError(t, bob.UpdateChannel(ctx, bob.id, client.ChannelUpdate{Name: new("x")}), client.CodeRefused, "only the channel's owner")
	wantError(t, bob.ReportPost(ctx, post, " "), client.CodeBadInput, "reason is blank")

	alice.Must(alice.CloseChannel(ctx, alice.id))
	wantError(t, send(alice, "hi"), client.CodeNotAllowed, "closed")
	wantError(t, errOf(alice.Edit(ctx, own, "x")), client.CodeRefused, "closed")
	wantError(t, alice.UpdateChannel(ctx, alice.id, client.ChannelUpdate{Name: new("x")}), client.CodeRefused, "closed")
	alice.sees("one")
}

func TestOwnerWritesFromTwoDevices(t *testing.T) {
	t.Parallel()
	ctx := testclient.Context(t)
	alice := create(t, testclient.New(t, "Alice", testnet.Relay(t).Link()))
	laptop := alice.followedBy(alice.Link("laptop"))
	second := create(t, alice.User)
	wait.Until(t, "the laptop follows the new channel", func() bool { return laptop.History(second.id) != nil })
	laptop.Must(laptop.UnfollowChannel(ctx, second.id))
	wait.Until(t, "it is unfollowed everywhere", func() bool { return alice.History(second.id) == nil })
	id := alice.post("one")
	if m := laptop.find("one"); m.ID != id || !m.Mine {
		t.Errorf("the laptop has %+v", m)
	}
	laptop.wantUnread(0, false)
	var renamed error
	var both sync.WaitGroup
	both.Go(func() { renamed = alice.UpdateChannel(ctx, alice.id, client.ChannelUpdate{Name: new("Renamed")}) })
	laptop.Must(laptop.UpdateChannel(ctx, alice.id, client.ChannelUpdate{Description: new("Described")}))
	both.Wait()
	alice.Must(renamed)
	for _, m := range []member{alice, laptop} {
		if m.sync(); m.info().Name != "Renamed" || m.info().Description != "Described" {
			t.Errorf("one of two changes made at once was lost: %+v", m.info())
		}
	}
}

// errOf drops the ID to wait for, which a change to a post does not have.
func errOf(_ string, err error) error { return err }
