package sim

import (
	"math/rand/v2"
	"slices"
	"time"
)

// lengths are the sizes of a plan. Most are short, as those are cheap and their failures easy to read.
var lengths = []int{8, 10, 12, 28}

// kind is something that a user does, or that goes wrong.
type kind struct {
	name   string
	weight int
	// always keeps it in every plan. Each of the others is left out of half of them, so that
	// those which remain meet more often.
	always bool
	// rare leaves it out of three plans in four.
	rare bool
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

func kinds() []kind { return slices.Concat(actions, faults, upheavals) }

// plan returns the steps of a seed. It has many of the kinds that with names, and none of those that without names.
func plan(seed uint64, s shape, with, without []string) []step {
	d := &dice{rand.New(rand.NewPCG(seed, 0))}
	var urn []kind
	for _, k := range kinds() {
		switch drawn := k.always || d.heads() && (!k.rare || d.heads()); {
		case slices.Contains(with, k.name):
			urn = append(urn, slices.Repeat([]kind{k}, 5*k.weight)...)
		case drawn && !slices.Contains(without, k.name):
			urn = append(urn, slices.Repeat([]kind{k}, k.weight)...)
		}
	}
	for _, k := range teamActions {
		if s.team && !slices.Contains(without, k.name) {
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
