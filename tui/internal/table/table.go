// Package table lists all that a user can do. The screen's keys, menu, palette, commands and help,
// plain mode's commands and help, and docs/keys.md are all made from it.
package table

import (
	"context"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/account"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/messages"
	"github.com/godwit-im/godwit/tui/internal/people"
	"github.com/godwit-im/godwit/tui/internal/rooms"
	"github.com/godwit-im/godwit/tui/internal/staying"
)

// Table is the actions, with the models that they work on.
type Table struct {
	Actions []action.Action

	Account  *account.Model
	People   *people.Model
	Rooms    *rooms.Model
	Messages *messages.Model
	Staying  *staying.Model

	env *action.Env
}

// New returns the table for one front end.
func New(env *action.Env) *Table {
	t := &Table{env: env, Account: account.New(env), Messages: messages.New(env)}
	t.People = people.New(env, t.Account)
	t.Rooms = rooms.New(env, t.Account, t.People)
	t.Staying = staying.New(env, t.Rooms)
	t.Actions = slices.Concat(
		section("Writing", writing()),
		section("People", t.people()),
		section("Groups and channels", t.newRooms()),
		section("Account", t.account()),
		section("This chat", append(t.chat(), t.act(), t.listPins(), t.listFiles())),
		section("This group", t.group()),
		section("This channel", t.channel()),
		section("Getting around", slices.Insert(gettingAround(), 3, t.betweenChats()...)),
		section("Getting around", []action.Action{t.listMentions()}),
		section("Godwit", append(t.layout(), t.program()...)),
		section("With a message selected", append(t.message(), t.forward(), t.pinMessage(), openThread())),
	)
	return t
}

// Find returns the first action of a name, which must exist.
func (tb *Table) Find(name string) *action.Action {
	return &tb.Actions[slices.IndexFunc(tb.Actions, func(a action.Action) bool { return a.Name == name })]
}

func section(name string, list []action.Action) []action.Action {
	for i := range list {
		list[i].Section = name
	}
	return list
}

type (
	target = action.Target
	step   = action.Step
)

func keys(names ...string) []string { return names }

// chatCan and the two below make a condition of what the engine says can be done.
func chatCan(ability client.Ability) func(target) bool {
	return func(t target) bool { return t.Chat.Can.Has(ability) }
}

func messageCan(ability client.Ability) func(target) bool {
	return func(t target) bool { return t.Message.Can.Has(ability) }
}

func roomCan(can *client.Abilities, ability client.Ability) func(target) bool {
	return func(target) bool { return can.Has(ability) }
}

// with starts a flow that needs only the environment.
func (tb *Table) with(flow func(*action.Env, target) step) func(target) step {
	return func(t target) step { return flow(tb.env, t) }
}

// confirm asks before it calls a client's method with the chat's ID. CHAT in the question stands for its name.
func (tb *Table) confirm(question, consequence, verb, done string, method func(*client.Client, context.Context, string) error) func(target) step {
	return func(t target) step {
		return action.Confirm(strings.Replace(question, "CHAT", tb.env.ChatName(t.Chat), 1), consequence, verb, done,
			func(ctx context.Context) error { return method(tb.env.Client, ctx, t.Chat.ID) })
	}
}

func onPerson(flow func(client.Contact) step) func(target) step {
	return func(t target) step { return flow(people.Person(t.Chat)) }
}
