package sim

import "time"

// longestFault outlasts every timeout that a party waits out before it gives up on another.
const longestFault = 70 * time.Second

var faults = []kind{
	{name: "drop", weight: 3, do: (*world).drop},
	{name: "delay", weight: 2, do: (*world).delay},
	{name: "duplicate", weight: 2, do: (*world).duplicate},
	{name: "loseAnswers", weight: 3, do: (*world).loseAnswers},
	{name: "partition", weight: 3, do: (*world).partition},
	{name: "skewClock", weight: 2, do: (*world).skewClock},
	{name: "failCommits", weight: 3, do: (*world).failCommits},
	{name: "killAtCommit", weight: 3, do: (*world).killAtCommit, always: true},
	{name: "killNow", weight: 1, do: (*world).killNow},
}

func (w *world) drop(d *dice) {
	p, n := w.someParty(d), 1+d.IntN(12)
	w.journal.note("%s will drop packet %d from now", p.name, n)
	w.net.locked(func() { p.host.dropIn = n })
}

func (w *world) delay(d *dice) {
	p, by, lasts := w.someParty(d), d.span(6*time.Second), d.span(longestFault)
	w.journal.note("%s has delays of up to %v for %v", p.name, by, lasts)
	w.net.locked(func() { p.host.slowBy, p.host.slowUntil = by, time.Now().Add(lasts) })
}

func (w *world) duplicate(d *dice) {
	p, n, after := w.someParty(d), 1+d.IntN(3), d.span(10*time.Second)
	w.journal.note("%s will have %d requests arrive again %v later", p.name, n, after)
	p.locked(func() { p.armed.duplicate, p.armed.duplicateAfter = n, after })
}

func (w *world) loseAnswers(d *dice) {
	if p, n := w.someParty(d), 1+d.IntN(10); d.heads() {
		w.journal.note("%s will lose answer %d from now", p.name, n)
		p.locked(func() { p.armed.loseIn = n })
	} else {
		w.journal.note("%s will lose the answers to %d writes", p.name, 1+n/5)
		p.locked(func() { p.armed.loseWrites = 1 + n/5 })
	}
}

// partition cuts a party off from all others or from some, in one direction or both.
func (w *world) partition(d *dice) {
	p, lasts, all, way := w.someParty(d), d.span(longestFault), d.heads(), pick(d, []string{"to and from", "to and from", "to", "from"})
	var names []string
	for _, other := range w.parties() {
		if other == p || !all && d.heads() {
			continue
		}
		names = append(names, other.name)
		w.net.locked(func() {
			if way != "from" {
				w.net.cuts[[2]*host{p.host, other.host}] = time.Now().Add(lasts)
			}
			if way != "to" {
				w.net.cuts[[2]*host{other.host, p.host}] = time.Now().Add(lasts)
			}
		})
	}
	w.journal.note("%s has nothing pass for %v %s %v", p.name, lasts, way, names)
}

// skewClock mostly stays within what the protocol tolerates between any two parties.
func (w *world) skewClock(d *dice) {
	p, most := w.someParty(d), pick(d, []int{3, 140, 140, 600})
	skew := time.Duration(d.IntN(2*most+1)-most) * time.Second
	w.journal.note("%s has its clock set %v off", p.name, skew)
	w.tally.add("clocks skewed")
	p.locked(func() { p.skew = skew })
}

func (w *world) failCommits(d *dice) {
	p, spared, failing := w.someParty(d), d.IntN(6), pick(d, []int{1, 1, 2, 5})
	w.journal.note("%s will fail %d commits after the next %d", p.name, failing, spared)
	p.locked(func() { p.armed.spared, p.armed.failing = spared, failing })
}

func (d *dice) death() death {
	return death{afterCommit: d.heads(), powerCut: d.heads(), lasts: d.span(longestFault)}
}

func (w *world) killAtCommit(d *dice) {
	p, n, how := w.someParty(d), 1+d.IntN(8), d.death()
	w.journal.note("%s will die at commit %d from now, for %v", p.name, n, how.lasts)
	p.locked(func() { p.armed.killIn, p.armed.death = n, how })
}

func (w *world) killNow(d *dice) {
	p, how := w.someParty(d), d.death()
	w.journal.note("%s dies for %v", p.name, how.lasts)
	p.locked(func() {
		if !p.dead {
			p.die(how)
			p.took("kills between commits", "")
		}
	})
}

// heal disarms the faults that have not struck. The other faults run out by themselves.
func (w *world) heal() {
	w.journal.note("no more faults")
	w.healed = time.Now()
	for _, p := range w.parties() {
		w.net.locked(func() { p.host.dropIn = 0 })
		p.locked(func() { p.armed = armed{} })
	}
	w.setClocksRight()
}

// setClocksRight corrects those that are too far off for anyone to deal with.
func (w *world) setClocksRight() {
	for _, p := range w.parties() {
		p.locked(func() {
			if p.skew.Abs() > 140*time.Second {
				p.skew = 0
			}
		})
	}
}
