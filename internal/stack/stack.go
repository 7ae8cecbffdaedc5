// Package stack spares short-lived goroutines the cost of growing.
package stack

// Grow gives a new goroutine the stack that reading JSON and records needs, while there is nearly
// nothing on it to copy. Doubling it step by step, deep in a parser, costs a twentieth of a message.
func Grow() { occupy(0) }

//go:noinline
func occupy(at int) byte {
	var room [12 << 10]byte
	return room[at]
}
