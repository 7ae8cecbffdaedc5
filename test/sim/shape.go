package sim

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/godwit-im/godwit/client"
)

// shape is the world in which a seed starts. It has three relays and three accounts. Ann is a
// contact of Bob and of Cat, who do not know each other, and owns a group that Bob is in and a
// channel that both follow.
type shape struct {
	// homes holds each account's relay, or [embedded], and devices how many devices it has.
	homes, devices [3]int
	// public gives the machines public addresses, which routes name, instead of private ones.
	public bool
	// polled leaves the third relay without WebSocket.
	polled bool
	// team adds the team that [world.foundTeam] makes.
	team bool
}

// embedded stands for the relay inside an account's first device, which reaches the local network.
const embedded = -1

const firstGroup, firstChannel = "club", "news"

var (
	names  = [3]string{"ann", "bob", "cat"}
	shapes = []shape{
		{homes: [3]int{0, 1, 2}, devices: [3]int{2, 1, 1}, public: true},
		{homes: [3]int{0, 1, 1}, devices: [3]int{1, 2, 1}},
		{homes: [3]int{0, 0, 1}, devices: [3]int{2, 1, 1}, polled: true},
		{homes: [3]int{1, 0, 1}, devices: [3]int{1, 2, 1}, public: true, polled: true},
		{homes: [3]int{embedded, 1, embedded}, devices: [3]int{2, 1, 1}},
		{homes: [3]int{0, embedded, 0}, devices: [3]int{1, 2, 1}},
		{homes: [3]int{0, 1, 2}, devices: [3]int{2, 1, 1}, public: true, team: true},
		{homes: [3]int{0, 0, 1}, devices: [3]int{1, 1, 2}, team: true},
	}
)

func (w *world) startRelays() error {
	return errors.Join(w.addRelay(true), w.addRelay(true), w.addRelay(!w.shape.polled))
}

func (w *world) linkTo(home int) string {
	if home == embedded {
		return client.Embedded
	}
	return w.relays[home].relay.Load().Link()
}

func (w *world) addAccount(i int) (*account, *device) {
	a := &account{name: names[i], ousted: map[string]bool{}, blocked: map[*account]bool{}}
	a.invited, a.out = map[string]int{}, map[string]bool{}
	a.teammate = teammate{asked: map[string]int{}, left: map[string]bool{}, closed: map[*message]bool{}}
	w.accounts = append(w.accounts, a)
	return a, w.newDevice(a)
}

func (w *world) identify() error {
	for _, a := range w.accounts {
		stored, err := w.first(a).api().Account(w.ctx)
		a.id, a.firstHome = stored.ID, stored.Home.ID
		if err != nil {
			return err
		}
	}
	return nil
}

// build makes the shape from nothing, without faults.
func (w *world) build() error {
	if err := w.startRelays(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(w.ctx, patience)
	defer cancel()
	for i, home := range w.shape.homes {
		a, d := w.addAccount(i)
		setup := client.Setup{Name: a.name, Link: w.linkTo(home), LAN: home == embedded}
		c, err := client.Create(ctx, d.options(), setup)
		if err != nil {
			return err
		}
		w.adopt(d, c)
	}
	if err := w.identify(); err != nil {
		return err
	}
	for i, a := range w.accounts {
		if w.shape.devices[i] > 1 {
			w.link(a)
		}
	}
	ann, bob, cat := w.first(w.accounts[0]), w.first(w.accounts[1]), w.first(w.accounts[2])
	time.Sleep(5 * time.Second)
	if err := errors.Join(bob.ask(ctx, ann), cat.ask(ctx, ann)); err != nil {
		return err
	}
	w.settle()
	g, err := ann.api().CreateGroup(w.ctx, client.NewGroup{Name: firstGroup})
	if err != nil {
		return err
	}
	ann.invite(w.ctx, g, bob.account)
	if err := ann.openChannel(w.ctx, firstChannel, bob, cat); err != nil {
		return err
	}
	w.settle()
	if chats := bob.chats(writable); len(chats) != 2 {
		return fmt.Errorf("bob can write in %d chats", len(chats))
	}
	if w.shape.team {
		return w.foundTeam()
	}
	return nil
}

// reopen starts the shape from a copy of the folders that build has left.
func (w *world) reopen() error {
	err := w.startRelays()
	for i, count := range w.shape.devices {
		a, d := w.addAccount(i)
		a.devices = append(a.devices, d)
		if count > 1 {
			a.devices = append(a.devices, w.newDevice(a))
		}
		for _, d := range a.devices {
			err = errors.Join(err, w.launch(d.party))
		}
	}
	if err != nil {
		return err
	}
	time.Sleep(time.Millisecond) // for all to go online
	for _, chat := range w.first(w.accounts[1]).chats(func(c client.Chat) bool { return c.Name == firstGroup }) {
		w.accounts[1].invited[chat.ID] = 1
	}
	return w.identify()
}
