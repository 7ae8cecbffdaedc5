package sim

import (
	"math/rand/v2"
	"slices"
	"time"
)

// lengths are the sizes of a plan. Most are short, as those are cheap and their failures easy to read.
var lengths = []int{6, 8, 10, 24}

// kind is something that a user does, or that goes wrong.
type kind struct {
	weight int
	// always keeps it in every plan. Each of the others is left out of half of them, so that
	// those which remain meet more often.
	always bool
	// do makes its choices with dice, before it starts any errand.
	do func(w *world, dice *dice)
}

// dice are one step's own, so that what one step finds does not change the next.
type dice struct{ *rand.Rand }

func (d *dice) heads() bool { return d.IntN(2) == 0 }

// span returns a duration of up to longest, most often a small part of it.
func (d *dice) span(longest time.Duration) time.Duration {
	f := d.Float64()
	return time.Millisecond + time.Duration(f*f*f*float64(longest)).Round(time.Millisecond)
}

func pick[T any](d *dice, list []T) T { return list[d.IntN(len(list))] }

// someDevice and someParty favour one account, so that faults strike where something is going on.
func (w *world) someDevice(d *dice) *device {
	return pick(d, pick(d, [][]*device{w.devices(), w.devicesOf(w.focus)}))
}

func (w *world) someParty(d *dice) *party {
	return pick(d, []*party{pick(d, w.relays).party, w.someDevice(d).party})
}

// step is a kind, and the pause after it.
type step struct {
	kind
	dice  *dice
	pause time.Duration
}

// plan returns the steps of a seed.
func plan(seed uint64) []step {
	d := &dice{rand.New(rand.NewPCG(seed, 0))}
	var urn []kind
	for _, k := range slices.Concat(actions, faults) {
		if k.always || d.heads() {
			urn = append(urn, slices.Repeat([]kind{k}, k.weight)...)
		}
	}
	list := make([]step, pick(d, lengths))
	for i := range list {
		longest := pick(d, []time.Duration{10 * time.Millisecond, 200 * time.Millisecond, time.Second, 8 * time.Second})
		list[i] = step{pick(d, urn), &dice{rand.New(rand.NewPCG(seed, uint64(i)+3))}, d.span(longest)}
	}
	return list
}
