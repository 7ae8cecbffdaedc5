package mdns

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	answersPerSecond = 10
	answerBurst      = 30
	// linkCheck is how soon a new interface is listened on.
	linkCheck = 3 * time.Second
)

// heard outlasts a call of Answer. A computer that moves to another network must not answer there
// what was recorded on the last one.
var heard nonces

// Answer tells those on the LAN who ask for relayID that it listens on port, until ctx ends; then it
// returns nil. It follows interfaces as they come and go, and sends nothing unasked.
func Answer(ctx context.Context, relayID string, port int) error {
	if relayID == "" {
		return errors.New("answering mDNS: the relay ID is empty")
	}
	if port < 1 || port > math.MaxUint16 {
		return fmt.Errorf("answering mDNS: %d is not a port", port)
	}
	r := newResponder(relayID, uint16(port), &heard)
	for ctx.Err() == nil {
		if err := r.serveLinks(ctx, links()); err != nil {
			return fmt.Errorf("answering mDNS: %w", err)
		}
	}
	return nil
}

type responder struct {
	keys  keys
	port  uint16
	heard *nonces
	limit *rate.Limiter
}

func newResponder(relayID string, port uint16, heard *nonces) responder {
	return responder{newKeys(relayID), port, heard, rate.NewLimiter(answersPerSecond, answerBurst)}
}

// serveLinks answers until the computer's links are other than these, or ctx ends. It fails only if
// neither family can be listened on.
func (r responder) serveLinks(ctx context.Context, current []link) error {
	var serving sync.WaitGroup
	defer serving.Wait()
	var failures []error
	for _, f := range []*family{v4, v6} {
		conn, err := listen(f, current)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		defer conn.Close()
		serving.Go(func() { r.serve(conn) })
	}
	if len(failures) == 2 {
		return failures[0]
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(linkCheck):
			if !slices.EqualFunc(current, links(), link.equal) {
				return nil
			}
		}
	}
}

func listen(f *family, links []link) (*net.UDPConn, error) {
	// Given a group's address, Go binds the port so that other programs can share it.
	group := net.UDPAddrFromAddrPort(f.group)
	conn, err := net.ListenUDP(f.network, group)
	if err != nil {
		return nil, err
	}
	for _, l := range links {
		if l.family() == f {
			// This fails for an interface's second address, and for an interface that just went.
			_ = f.options(conn).JoinGroup(&l.iface, group)
		}
	}
	return conn, nil
}

func (r responder) serve(conn *net.UDPConn) {
	receive(conn, func(packet []byte, from netip.AddrPort) {
		if answer := r.respond(packet, from.Addr(), time.Now()); answer != nil {
			_, _ = conn.WriteToUDPAddrPort(answer, from) // the asker repeats
		}
	})
}

// respond returns the answer to a packet, or nil if it gets none.
func (r responder) respond(packet []byte, from netip.Addr, now time.Time) []byte {
	if !isLAN(from) {
		return nil
	}
	// The limit comes last: strangers cannot use it up, and a query that it stops is spent all the same.
	q, ok := r.keys.readQuery(packet, from, now)
	if !ok || !r.heard.add(q.nonce, q.slot, now) || !r.limit.AllowN(now, 1) {
		return nil
	}
	answer, err := r.keys.newAnswer(q, r.port)
	if err != nil {
		return nil
	}
	return answer
}
