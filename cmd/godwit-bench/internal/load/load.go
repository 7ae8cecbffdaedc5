//go:build linux

// Package load puts the same load on Godwit's relay and on its peers: senders that each have a
// connection, and wait for one message's acknowledgement before they send the next.
package load

import (
	"net"
	"time"

	"golang.org/x/sync/errgroup"
)

// Size is the bytes of content in a message.
const Size = 1 << 10

// Shape is the size of a load. The first accounts are the senders.
type Shape struct{ Senders, Accounts int }

// recipient returns whom a sender's message n is for. Each account hears from one sender, never itself.
func (s Shape) recipient(sender, n int) int {
	first := (sender + 1) % s.Senders
	contacts := (s.Accounts - first + s.Senders - 1) / s.Senders
	return first + n%contacts*s.Senders
}

// Server is a running server, and its senders.
type Server interface {
	// ready is called before each round.
	ready() error
	// prepare makes a message, and returns what sends it and waits for its acknowledgement.
	prepare(sender, recipient int) (send func() error, err error)
	// Stored counts the messages that the server holds for their recipients.
	Stored() (int, error)
	Close()
}

// Rate has every sender send each messages, made beforehand, and returns how many were acknowledged a second.
func (s Shape) Rate(server Server, each int) (float64, error) {
	sends := make([][]func() error, s.Senders)
	err := inParallel(s.Senders, func(sender int) (err error) {
		sends[sender] = make([]func() error, each)
		for n := 0; n < each && err == nil; n++ {
			sends[sender][n], err = server.prepare(sender, s.recipient(sender, n))
		}
		return err
	})
	if err == nil {
		err = server.ready()
	}
	if err != nil {
		return 0, err
	}
	start := time.Now()
	err = inParallel(s.Senders, func(sender int) (err error) {
		for n := 0; n < each && err == nil; n++ {
			err = sends[sender][n]()
		}
		return err
	})
	return float64(s.Senders*each) / time.Since(start).Seconds(), err
}

// inParallel runs do for each number below count, 64 at a time.
func inParallel(count int, do func(int) error) error {
	var group errgroup.Group
	group.SetLimit(64)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

// freeAddress returns a loopback address that nothing listens on just now.
func freeAddress() (*net.TCPAddr, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return l.Addr().(*net.TCPAddr), l.Close()
}
