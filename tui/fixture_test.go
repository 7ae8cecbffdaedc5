package tui

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/tui/internal/follow"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/term"
	"github.com/godwit-im/godwit/tui/internal/timeline"
)

// still is a screen with fixed contents and no engine, for checking what is
// drawn. Its commands are dropped, and it has no focus, so nothing is marked read.
type still struct {
	*model
	history map[string][]client.Message
	group   client.GroupInfo
	channel client.ChannelInfo
}

var (
	zone = time.FixedZone("NZDT", 13*60*60)
	now  = time.Date(2026, 12, 24, 18, 10, 0, 0, zone)
)

const (
	alice = "neo:1735353463:NZNos2WqTbu5oCgyfss9kUJgBXJqhuYAaj"
	bob   = "neo:1735353463:NbUgTSFvPmsRxmGeWpuuGeJUoRoi6PErcM"
	carol = "neo:1735353463:NVTiAjNgagDkTr5HTzDmQP9kPwPHN5BgVq"
	dana  = "neo:1735353463:NQRLhCpAru9BjGsMwk67vdMwmzKMRgsnnN"
)

// newStill passes every text that somebody else chose through theirs.
func newStill(t testing.TB, width, height int, theirs func(string) string) *still {
	s := &still{model: newModel(t.Context(), Options{Client: new(client.Client)}, []string{"TERM=xterm-256color"}), history: map[string][]client.Message{}}
	s.env.Clock, s.blurred = func() time.Time { return now }, true
	s.env.Settings.Layout = "roomy"
	names := map[string]string{alice: "Alice", bob: theirs("Bob"), carol: theirs("Carol"), dana: theirs("Dana")}
	say := func(chat, from string, minutesAgo int, text string, change func(*client.Message)) {
		n := len(s.history[chat])
		m := client.Message{
			ID: fmt.Sprint(chat, n), Chat: chat, Order: fmt.Sprintf("%04d", n), From: from, Name: names[from], Mine: from == alice,
			Text: theirs(text), SentAt: now.Add(-time.Duration(minutesAgo) * time.Minute).UTC(),
		}
		if change != nil {
			change(&m)
		}
		m.Can = abilities(m)
		s.history[chat] = append(s.history[chat], m)
	}
	state := func(state client.State, reason string) func(*client.Message) {
		return func(m *client.Message) { m.State, m.Reason = state, theirs(reason) }
	}
	say(bob, bob, 18*60+11, "Still up? The release notes need one more pair of eyes before tomorrow, if you have ten minutes.", nil)
	say(bob, alice, 18*60+9, "Reading them now.", state(client.TargetAccepted, ""))
	say(bob, bob, 8, "Did the build go out?", nil)
	say(bob, alice, 7, "Ten minutes ago.", func(m *client.Message) {
		m.State, m.ReplyTo, m.Quote = client.RelayAccepted, bob+"2", &client.Quote{Name: names[bob], Text: theirs("Did the build go out?")}
	})
	say(bob, alice, 7, "Here is the log.", state(client.Failed, "their mailbox is full"))
	say(bob, bob, 4, "Coffee?", func(m *client.Message) {
		m.Unread, m.Reactions = true, []client.Reaction{{Emoji: theirs("👍"), Names: []string{"Alice"}, Mine: true}}
	})
	say(bob, alice, 3, "on my way", state(client.Queued, ""))
	say("crew", dana, 50, "Dana joined", func(m *client.Message) { m.Notice = client.NoticeEvent })
	say("crew", dana, 40, "", func(m *client.Message) { m.Waiting = true })
	say("crew", bob, 21, "@Alice can you sign it?", func(m *client.Message) { m.Unread, m.Mention = true, true })
	say("crew", carol, 20, "tagging **now**:\n```sh\ngit tag v1.2.0\n```\nsee [the notes](https://example.org/notes)", func(m *client.Message) {
		m.Unread, m.Markdown = true, true
	})
	say("news", alice, 300, "Go 1.26.8 is out", func(m *client.Message) { m.Edited = true })
	say(dana, dana, 3*24*60, "See you Friday", func(m *client.Message) {
		m.Files = []client.File{{Name: theirs("map.png"), Type: "image/png", Size: 3 << 20}, {Name: theirs("plan.pdf"), Size: 4000, Done: 1000}}
	})

	chats := []client.Chat{
		{ID: bob, Kind: client.Direct, Name: names[bob], Verified: true, ForwardSecret: true, PostQuantum: true},
		{ID: "crew", Kind: client.Group, Name: theirs("release-crew"), Unread: 2, Mentioned: true, HeldBackBy: []string{carol}},
		{ID: "news", Kind: client.Channel, Name: theirs("Go news")},
		{ID: dana, Kind: client.Direct, Name: names[dana], ForwardSecret: true, HeldBackBy: []string{dana}, Draft: client.Draft{Text: "about Friday"}},
		{ID: alice, Kind: client.Direct, Self: true},
	}
	for i, c := range chats {
		chats[i].Can = map[client.ChatKind]client.Abilities{
			client.Direct:  {client.CanSend, client.CanSetTimer},
			client.Group:   {client.CanSend, client.CanSetTimer, client.CanViewGroup},
			client.Channel: {client.CanSend, client.CanViewChannel},
		}[c.Kind]
		if c.Kind == client.Direct && !c.Self {
			chats[i].Can = append(chats[i].Can, client.CanSetAlias, client.CanVerify, client.CanRemoveContact, client.CanBlock)
		}
		if all := s.history[c.ID]; all != nil {
			chats[i].Last, chats[i].ActiveAt = &all[len(all)-1], all[len(all)-1].SentAt
		}
	}
	s.takeStatus(client.Status{Connection: client.Offline, Reason: theirs("no answer"), RetryAt: now.Add(4 * time.Second), Queued: 1}, nil)
	s.takeNews(follow.News{
		Reset: true, AllChats: chats,
		Account: &client.Account{
			ID: alice, Name: "Alice", Protection: client.ByKeyring, HasPhrase: true,
			Home: client.Relay{Name: theirs("Shore"), Endpoint: theirs("https://relay.example"), Reach: client.Internet},
		},
		Requests: &[]client.Request{
			{ID: carol, Kind: client.ContactRequest, Incoming: true, Account: carol, Name: names[carol], Note: theirs("We met at the conference")},
		},
	}, nil)
	s.loaded = true
	s.send(term.Background{Dark: true}, tea.WindowSizeMsg{Width: width, Height: height})
	s.group = client.GroupInfo{
		ID: "crew", Name: theirs("release-crew"), Description: theirs("Shipping on time"), State: client.GroupJoined, Role: client.GroupOwner,
		Capacity: 500, Policy: client.InviteAdmins, Posting: client.PostingAll, Host: theirs("relay.example"),
		Can: client.Abilities{
			client.CanUpdate, client.CanClose, client.CanInviteContact, client.CanInviteByLink, client.CanSetNickname, client.CanRecoverKey, client.CanRotate,
		},
		Members: []client.GroupMember{
			{Account: alice, Name: "Alice", Role: client.GroupOwner, Me: true},
			{Account: bob, Name: names[bob], Mention: names[bob], Role: client.GroupAdmin, Can: client.Abilities{client.CanRemove, client.CanBan, client.CanDemote, client.CanTransfer}},
			{Account: carol, Name: names[carol], Nickname: theirs("Caz"), Mention: theirs("Caz"), Role: client.GroupOrdinary, HoldsBack: true},
		},
		Banned: []client.GroupMember{{Account: dana, Name: names[dana]}},
	}
	s.channel = client.ChannelInfo{
		ID: "news", Name: theirs("Go news"), Description: theirs("Releases only"), Role: client.ChannelOwner, Host: theirs("relay.example"),
		Can:  client.Abilities{client.CanUpdate, client.CanClose, client.CanUnfollow, client.CanAddModerator},
		Link: "godwit://channel/" + strings.Repeat("abcdefghijklmnopqrstuvwxyz234567", 6), Warning: theirs("only this network can reach the host"),
	}
	return s
}

// abilities stands in for what the engine says of a message.
func abilities(m client.Message) client.Abilities {
	can := client.Abilities{client.CanErase}
	switch {
	case m.State == client.Failed:
		return append(can, client.CanRetry)
	case m.Notice != "" || m.Waiting:
		return can
	case m.State == client.Queued:
		can = append(can, client.CanCancel)
	}
	if m.Mine {
		can = append(can, client.CanEdit, client.CanDelete)
	}
	return append(can, client.CanReply, client.CanReact)
}

func asIs(text string) string { return text }

// send delivers messages, and stands in for the engine's reads.
func (s *still) send(msgs ...tea.Msg) {
	for _, msg := range append(msgs, nil) {
		if t := s.pane.Timeline(); !t.Loaded() {
			t.Add(client.Page{}, timeline.Page{Messages: s.history[s.ui.Open]})
		}
		switch s.ui.Open {
		case "crew":
			s.table.Rooms.Group = s.group
		case "news":
			s.table.Rooms.Channel = s.channel
		}
		s.Update(msg)
	}
}

// press takes keys apart at spaces; a word that starts with ' is typed letter by letter.
func (s *still) press(script string) {
	for word := range strings.FieldsSeq(script) {
		if letters, ok := strings.CutPrefix(word, "'"); ok {
			for _, r := range letters {
				s.send(term.Key(r))
			}
		} else {
			s.send(term.Key(word))
		}
	}
}

func (s *still) text() string {
	lines := s.Frame().Lines
	for i, line := range lines {
		lines[i] = strings.TrimRight(ansi.Strip(line), " ")
	}
	return strings.Join(lines, "\n") + "\n"
}

// scenes names the keys that lead to each part of the screen.
var scenes = map[string]string{
	"chat":        "",
	"list":        "tab down",
	"selection":   "up up up",
	"reply":       "up up r 'Yes",
	"details":     "up i",
	"completion":  "'/re",
	"menu":        "esc",
	"palette":     "ctrl+k 'gro",
	"help":        "f1",
	"requests":    "ctrl+r",
	"add":         "'/add enter",
	"preferences": "'/preferences enter",
	"react":       "up up +",
	"delete":      "up d",
	"search":      "ctrl+f",
	"files":       "ctrl+k 'dana enter ctrl+u up",
	"emoji":       "':thu",
	"settings":    "'/settings enter",
	"block":       "'/block enter",
	"group":       "ctrl+n '@c",
	"members":     "ctrl+n '/members enter down",
	"groupinfo":   "ctrl+n '/info enter",
	"newgroup":    "'/group enter",
	"channel":     "ctrl+k 'news enter",
	"link":        "ctrl+k 'news enter '/share enter enter",
	"qr":          "ctrl+k 'news enter '/share enter enter q",
}
