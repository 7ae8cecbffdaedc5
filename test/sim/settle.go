package sim

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client"
)

const (
	// longestSettling outlasts the longest back-off and the slowest poll of any party, twice over.
	longestSettling = 25 * time.Minute
	// stillness is how long all must stay well, so that something late may yet spoil it.
	stillness = 6 * time.Second
)

// settle waits until every check holds, and fails the run if that never happens. Nobody hurries
// the parties: users do only what the product asks of them.
func (w *world) settle() {
	start, wasWell := time.Now(), false
	for pause := 2 * time.Second; ; pause = min(pause*2, 2*time.Minute) {
		if wasWell {
			pause = stillness
		}
		time.Sleep(pause)
		problems := []string{"a call has not returned"}
		if w.errands.Load() == 0 {
			problems = w.look()
		}
		switch {
		case len(problems) == 0 && wasWell:
			return
		case len(problems) > 0 && time.Since(start) > longestSettling:
			w.noteGroups()
			w.locked(func() { w.failures = append(w.failures, problems...) })
			return
		}
		wasWell = len(problems) == 0
	}
}

// look has the users see to what waits for them, and returns what is wrong.
func (w *world) look() []string {
	c := &checker{w: w, views: map[*device]view{}}
	for _, a := range w.accounts {
		c.reconcile(a)
	}
	for _, d := range w.devices() {
		v, err := d.view()
		c.views[d] = v
		if err != nil {
			c.report("%s cannot be read: %v", d.name, err)
		}
	}
	if len(c.problems) > 0 {
		return c.problems
	}
	for _, a := range w.accounts {
		c.attend(a)
	}
	c.askAgain()
	c.check()
	return c.problems
}

// reconcile learns from the first device's list how the links and removals that were cut short
// have ended. A device that is listed though it has no profile is removed, as the manual says.
func (c *checker) reconcile(a *account) {
	w, first := c.w, c.w.first(a)
	if status, _ := first.api().Status(w.ctx); a.links == 1 || a.reconciled || asksForLink(status) {
		return
	}
	listed, err := first.api().Devices(w.ctx)
	if err != nil || listed[0].Presence == client.PresenceUnknown {
		c.report("%s cannot ask its relay for the devices (%v)", first.name, err)
		return
	}
	listed = slices.DeleteFunc(listed, func(l client.Device) bool { return l.Current })
	for _, d := range w.devicesOf(a)[1:] {
		if i := slices.IndexFunc(listed, func(l client.Device) bool { return l.Name == d.name }); i >= 0 {
			listed = slices.Delete(listed, i, i+1)
			continue
		}
		d.removed.Store(true)
		if !d.doubted.Load() {
			w.fail("%s has been dropped from its account", d.name)
		}
	}
	for _, ghost := range listed {
		c.report("%s is listed, and is not in use", ghost.Name)
		if !a.forgetful && slices.ContainsFunc(a.devices, func(d *device) bool { return d.name == ghost.Name }) {
			w.fail("%s is back on its account after its removal", ghost.Name)
		}
		w.errand(func(ctx context.Context) {
			first.did("half-linked devices removed", ghost.Name, first.api().RemoveDevice(ctx, ghost.ID))
		})
	}
	a.reconciled = len(listed) == 0
}

// attend accepts an account's requests, and has a move go on that has stopped to ask.
func (c *checker) attend(a *account) {
	first := c.w.first(a)
	if move := c.views[first].status.Move; move != nil && move.Stopped {
		first.did("stopped moves resumed", move.Problem, first.api().ResumeMove(c.w.ctx))
	}
	for _, d := range c.w.devicesOf(a) {
		// No route names a private address, so the manual has the user give the link if nobody else does.
		home := c.views[first].home
		if lost := !c.w.shape.public && c.views[d].home.ID != home.ID || asksForLink(c.views[d].status); lost && time.Since(c.w.healed) > 6*time.Minute {
			link := home.Link
			if i := slices.IndexFunc(c.w.relays, func(s *server) bool { return s.name == home.Name }); i >= 0 {
				link = c.w.linkTo(i)
			}
			c.w.errand(func(ctx context.Context) {
				d.did("devices shown the way to a private relay", home.Name, d.api().Move(ctx, link))
			})
		}
		for _, e := range c.views[d].outbox { // a request or an answer that is shown as failed is sent again
			if e.State == client.Failed && !c.w.isStrained(a, e.Chat) && (e.Text == "contact request" || e.Text == "acceptance") {
				_, err := d.api().Retry(c.w.ctx, e.ID)
				d.did("failed requests retried", e.Text+": "+e.Reason, err)
				c.report("stuck: %s has its %s fail: %s", d.name, e.Text, e.Reason)
			}
		}
		if requests := d.requests(); len(requests) > 0 {
			d.accept(requests[0])
			return
		}
	}
}

// askAgain repeats the contact requests that the manual says end with a removed device.
func (c *checker) askAgain() {
	for i, was := range c.w.askings {
		if was.asker.removed.Load() || was.inviter.removed.Load() {
			c.report("a contact request is being made again")
			c.w.askings = slices.Delete(c.w.askings, i, i+1)
			c.w.startAsking(c.w.first(was.asker.account), c.w.first(was.inviter.account))
			return
		}
	}
}

// probe has each account write once more, and after an upheaval in every chat. It shows up a chat that is stuck behind
// something which no screen lists.
func (w *world) probe(d *dice) {
	w.journal.note("settled")
	for _, a := range w.accounts {
		from := pick(d, w.devicesOf(a))
		chats := from.chats(func(c client.Chat) bool { return writable(c) && !from.saysOrphaned(c) })
		if len(chats) > 0 && !w.shaken && len(w.strained) == 0 {
			chats = []client.Chat{pick(d, chats)}
		}
		for _, chat := range chats {
			if m := from.write(chat); m != nil {
				m.probe = true
			}
		}
		for _, removed := range a.devices {
			if removed.removed.Load() {
				removed.writeBarred()
			}
		}
	}
}

// writeBarred has a removed device write wherever it lets its user.
func (d *device) writeBarred() {
	for _, chat := range d.chats(writable) {
		if m := d.write(chat); m != nil {
			m.barred = true
		}
	}
}

// saysOrphaned reports whether a chat says that it is of no use, and may have cause to: its host may
// have gone back to before it was made or moved there, or its owner have forgotten it.
func (d *device) saysOrphaned(c client.Chat) bool {
	return d.w.shaken && c.Kind != client.Direct && c.Note != "" &&
		(c.Name != firstGroup && c.Name != firstChannel || d.w.moved[c.Name] && !d.w.restoredAt.IsZero() || strings.HasPrefix(c.Note, "waiting for an administrator"))
}

func asksForLink(s client.Status) bool { return strings.Contains(s.Fault, "godwit migrate") }
