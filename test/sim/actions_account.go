package sim

import (
	"context"
	"slices"

	"github.com/godwit-im/godwit/client"
)

// first returns the device that holds the account's key.
func (w *world) first(a *account) *device { return w.devicesOf(a)[0] }

func (w *world) startedEmbedded(a *account) bool {
	return w.shape.homes[slices.Index(w.accounts, a)] == embedded
}

func (w *world) move(d *dice) {
	mover, to := w.first(w.someDevice(d).account), pick(d, w.relays)
	r := to.relay.Load()
	if w.startedEmbedded(mover.account) && d.heads() {
		w.journal.note("%s sets out for its own relay", mover.name)
		w.errand(func(ctx context.Context) {
			mover.did("moves started", "its own relay", mover.api().Move(ctx, client.Embedded))
		})
		return
	}
	if before, err := mover.api().Account(w.ctx); err != nil || before.Home.ID == string(r.ID()) {
		return
	}
	w.journal.note("%s sets out for %s", mover.name, to.name)
	w.errand(func(ctx context.Context) { mover.did("moves started", to.name, mover.api().Move(ctx, r.Link())) })
}

func (w *world) linkDevice(d *dice) {
	a := w.someDevice(d).account
	if len(w.devicesOf(a)) < 3 {
		w.link(a)
	}
}

// link has a new device join an account. Each side does its part in an errand of its own.
func (w *world) link(a *account) {
	first, joiner := w.first(a), w.newDevice(a)
	w.journal.note("%s starts to link %s", first.name, joiner.name)
	w.errand(func(ctx context.Context) {
		c := first.api()
		link, err := c.LinkDevice(ctx, "")
		if err == nil {
			w.errand(func(ctx context.Context) {
				joined, err := client.Join(ctx, joiner.options(), client.Joining{Link: link.Link, Name: joiner.name, ShowCode: func(string) {}})
				if joiner.did("devices joined", a.name, err) {
					w.adopt(joiner, joined)
				}
			})
			_, err = c.AwaitDevice(ctx, link.ID)
		}
		if err == nil {
			_, err = c.ApproveDevice(ctx, link.ID)
		}
		if !first.did("devices approved", joiner.name, err) {
			joiner.doubted.Store(true)
		}
	})
}

func (w *world) removeDevice(d *dice) {
	var linked []*device
	for _, a := range w.accounts {
		linked = append(linked, w.devicesOf(a)[1:]...)
	}
	if len(linked) == 0 {
		return
	}
	victim := pick(d, linked)
	first := w.first(victim.account)
	victim.doubted.Store(true)
	w.journal.note("%s starts to remove %s", first.name, victim.name)
	w.errand(func(ctx context.Context) {
		if first.did("devices removed", victim.name, first.api().RemoveDevice(ctx, victim.name)) {
			victim.removed.Store(true)
		}
	})
}
