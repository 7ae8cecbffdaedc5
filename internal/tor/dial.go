package tor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"
)

// patience is how long a dial of an onion service goes on before a second is started beside it.
const patience = 6 * time.Second

// Dial connects to addr through Tor, which also resolves the name. It starts tor if need be, and
// waits until tor has joined its network. Its errors never hold the address.
func (t *Tor) Dial(ctx context.Context, network, addr string) (net.Conn, error) {
	if network != "tcp" && network != "tcp4" && network != "tcp6" {
		return nil, fmt.Errorf("only TCP goes through Tor, not %q", network)
	}
	host, portText, splitErr := net.SplitHostPort(addr)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if splitErr != nil || portErr != nil || host == "" || len(host) > 255 {
		return nil, errors.New("the address to dial through Tor is not a host and a port")
	}
	t.Start()
	for {
		p, err := t.await(ctx, true)
		if err != nil {
			return nil, err
		}
		conn, err := p.dial(ctx, destination{host, uint16(port)})
		if err != nil && ctx.Err() != nil {
			return nil, fmt.Errorf("no answer came through Tor: %w", ctx.Err())
		}
		if !errors.Is(err, errStopped) {
			return conn, err
		}
		select {
		case <-p.control.lost: // the next tor takes over
		case <-time.After(time.Second):
			return nil, socksGeneral
		}
	}
}

func (p *process) dial(ctx context.Context, to destination) (net.Conn, error) {
	id := serviceID(to.host)
	if id == "" {
		return dialSOCKS(ctx, p.socks, to.host, to)
	}
	return p.dialOnion(ctx, id, cmp.Or(p.descriptors.get(id).circuit, newCircuit()), to)
}

// dialOnion dials a service, at first on the given circuit.
//
// When a service vanishes without closing its connections, tor goes on using the dead circuit and
// the old descriptor for minutes, even if the service is back. So a slow try is joined by others,
// each with a new circuit and a fresh descriptor, and the first to get through wins.
func (p *process) dialOnion(ctx context.Context, id, circuit string, to destination) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type result struct {
		conn    net.Conn
		circuit string
		err     error
	}
	results := make(chan result)
	try := func(circuit string) {
		conn, err := dialSOCKS(ctx, p.socks, circuit, to)
		select {
		case results <- result{conn, circuit, err}:
		case <-ctx.Done():
			if err == nil {
				_ = conn.Close()
			}
		}
	}

	known := p.descriptors.get(id).directory != ""
	p.descriptors.update(id, func(s *service) { s.circuit = "" }) // until it has worked again
	go try(circuit)
	wait := patience
	slow := time.NewTimer(wait)
	defer slow.Stop()
	for {
		select {
		case r := <-results:
			if r.err == nil {
				p.descriptors.update(id, func(s *service) { s.circuit = r.circuit })
				return r.conn, nil
			}
			if !known || !mayBeStale(r.err) {
				return nil, r.err
			}
			known = false // the next failure is the answer
		case <-slow.C:
			wait *= 2
			slow.Reset(wait)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		p.refresh(id)
		go try(newCircuit())
	}
}

// mayBeStale reports whether a dial may have failed over what tor remembers from an earlier one.
func mayBeStale(err error) bool {
	code, ok := errors.AsType[socksError](err)
	return ok && code != socksRefused && code != onionBadAddress
}

// refresh has tor fetch again a descriptor that it holds. Unlike NEWNYM, this leaves other
// services' circuits and the second-layer guards alone.
func (p *process) refresh(id string) {
	directory := p.descriptors.get(id).directory
	if directory == "" {
		return // the first fetch is still under way
	}
	// Tor picks a directory that it has not asked for 15 minutes, and may have none left.
	// One that is named is always asked, but may no longer be in charge.
	// If neither fetch is made, the dial reports its own failure.
	_, _ = p.control.do("HSFETCH " + id)
	_, _ = p.control.do("HSFETCH " + id + " SERVER=" + directory)
}
