package session

import (
	"context"
	"net"
	"net/netip"
	"net/url"
	"strings"

	"golang.org/x/net/proxy"

	"github.com/godwit-im/godwit/client/internal/fault"
	"github.com/godwit-im/godwit/internal/addrguard"
)

// ProxyDialer returns a function that dials through a SOCKS5 proxy, which it reaches with dial, or
// nil if address is empty. No name is resolved on this computer.
func ProxyDialer(address string, dial addrguard.DialFunc) (addrguard.DialFunc, error) {
	if address = strings.TrimSpace(address); address == "" {
		return nil, nil
	}
	if !strings.Contains(address, "://") {
		address = "socks5://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "socks5" && u.Scheme != "socks5h" || u.Hostname() == "" || u.Port() == "" {
		return nil, fault.New(fault.BadInput, "the proxy is not a SOCKS5 address").Try("write it as socks5://HOST:PORT")
	}
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	socks, err := proxy.FromURL(u, forward(dial))
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, network, target string) (net.Conn, error) {
		if at, err := netip.ParseAddrPort(target); err == nil && addrguard.Classify(at.Addr()) == addrguard.Unusable {
			return nil, &addrguard.RefusedError{Host: at.Addr().String(), Class: addrguard.Unusable}
		}
		conn, err := socks.(proxy.ContextDialer).DialContext(ctx, network, target)
		if err != nil && ctx.Err() == nil {
			err = fault.New(fault.Unreachable, "no connection through the proxy at %s: %v", u.Host, cause(err)).Try("check that the proxy is running")
		}
		return conn, err
	}, nil
}

func cause(err error) error {
	if op, ok := err.(*net.OpError); ok { //nolint:errorlint // each layer is peeled in turn
		return cause(op.Err)
	}
	return err
}

type forward addrguard.DialFunc

func (f forward) Dial(network, address string) (net.Conn, error) {
	return f(context.Background(), network, address)
}

func (f forward) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return f(ctx, network, address)
}
