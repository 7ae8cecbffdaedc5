// Package sim runs real clients and relays on a network in memory, under a fake clock and faults
// drawn from a seed, and checks that nothing is lost, doubled or reordered. Its tests are its only
// users; docs/reliability.md has their commands.
package sim
