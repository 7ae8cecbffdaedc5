//go:build unix

package plain

import (
	"errors"
	"slices"
	"strconv"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
	"github.com/godwit-im/godwit/tui"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/plain/internal/console"
	"github.com/godwit-im/godwit/tui/plain/internal/pages"
)

// An action that only one front end has must be listed here, with why it is no more than mechanics.
var mechanics = map[string]action.FrontEnd{
	// The composer's, where plain mode has the terminal's line editing and /draft.
	"new-line": action.Screen, "complete": action.Screen, "editor": action.Screen,
	// Focus, layout and drawing.
	"select": action.Screen, "menu": action.Screen, "scroll-down": action.Screen, "mouse": action.Screen,
	"redraw": action.Screen, "suspend": action.Screen, "view": action.Screen, "layout": action.Screen, "list": action.Screen,
	// Drafts of several lines.
	"draft": action.Lines, "discard": action.Lines,
	// What the screen has in view, or one key away in a list.
	"chats": action.Lines, "status": action.Lines, "show": action.Lines, "dismiss": action.Lines,
}

// The same test of the screen has the other half.
func TestPlainModePresentsTheWholeTable(t *testing.T) {
	s := newSession(nil, tui.Options{}, nil)
	names := map[string]bool{}
	var sections []string
	for _, topic := range topics {
		sections = append(sections, topic.sections...)
	}
	for _, a := range s.table.Actions {
		names[a.Name] = a.In(action.Lines)
		switch {
		case a.Only != mechanics[a.Name]:
			t.Errorf("%q must be offered by both front ends", a.Name)
		case a.In(action.Lines) && a.Start == nil && s.presenters[a.Name].run == nil:
			t.Errorf("plain mode does not offer %q", a.Name)
		case !slices.Contains(sections, a.Section):
			t.Errorf("no topic of the help has %q", a.Name)
		}
	}
	for name := range s.presenters {
		if !names[name] {
			t.Errorf("plain mode has %q, which the table does not give it", name)
		}
	}
}

// TestBothReachEveryChoiceInAList opens each list of an account that has something in all of them.
// Every choice must have a key of its own on the screen, and words that plain mode resolves to it.
func TestBothReachEveryChoiceInAList(t *testing.T) {
	t.Parallel()
	server, ctx := testnet.Relay(t), testclient.Context(t)
	alice, bob, carol := testclient.New(t, "Alice", server.Link()), testclient.New(t, "Bob", server.Link()), testclient.New(t, "Carol", server.Link())
	alice.Befriend(bob)
	group, err := alice.CreateGroup(ctx, client.NewGroup{Name: "crew"})
	alice.Must(err)
	invite, err := alice.InviteToGroup(ctx, group.ID, client.GroupInviteOptions{})
	alice.Must(err)
	for _, applicant := range []*testclient.User{bob, carol} {
		_, err := applicant.JoinGroup(ctx, invite.Link)
		alice.Must(err)
	}
	wait.Until(t, "both have applied", func() bool {
		list, _ := alice.Requests(ctx)
		return len(list) == 2
	})
	alice.Must(alice.ManageGroup(ctx, group.ID, client.GroupApprove, bob.ID))
	channel, err := alice.CreateChannel(ctx, client.NewChannel{Name: "news"})
	alice.Must(err)
	alice.Must(alice.SetChannelModerator(ctx, channel.ID, bob.ID, true))

	s := newSession(&console.Console{}, tui.Options{Client: alice.Client}, nil)
	reached := map[string]bool{}
	var check func(command string, step action.Step)
	check = func(command string, step action.Step) {
		p, ok := step.(*action.Page)
		if !ok || !p.View {
			return
		}
		alice.Must(pages.Load(ctx, p))
		for i, row := range append(p.Rows, action.Row{Choices: p.Choices}) {
			keys := map[string]bool{}
			for _, c := range row.Choices {
				typed := c.Command() + " " + strconv.Itoa(i+1)
				found, _, err := pages.Resolve(p, typed, func(row int) int { return row + 1 })
				if err != nil || found == nil || found.Label != c.Label {
					t.Errorf("%s %s does not reach %q: %v", command, typed, c.Label, err)
				}
				if c.Key == "" || keys[c.Key] {
					t.Errorf("in %s, %q has no key of its own", command, c.Label)
				}
				keys[c.Key], reached[command+" "+c.Command()] = true, true
				if c.Command() == "invites" {
					check(command+" invites", c.Do())
				}
			}
		}
	}
	for _, id := range []string{bob.ID, group.ID, channel.ID} {
		s.reader.chat, err = alice.Chat(ctx, id)
		alice.Must(errors.Join(err, s.refresh(ctx)))
		target := action.Target{Chat: s.reader.chat}
		for _, a := range s.actions(func(a *action.Action) bool { return a.Start != nil && a.Available(target) }) {
			check("/"+a.Name, a.Start(target))
		}
	}
	for _, want := range []string{
		"/share invites revoke", "/members ban", "/members transfer", "/moderators demote", "/requests ban", "/contacts verify", "/devices wake", "/info policy",
	} {
		if !reached[want] {
			t.Errorf("no list offers %s", want)
		}
	}
}
