package client_test

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// socks is a SOCKS5 server for IPv4 addresses on loopback.
func socks(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	serve := func(conn net.Conn) {
		defer conn.Close()
		var greeting [3]byte
		var request [10]byte
		_, _ = io.ReadFull(conn, greeting[:])
		_, _ = conn.Write([]byte{5, 0})
		_, _ = io.ReadFull(conn, request[:])
		to := netip.AddrPortFrom(netip.AddrFrom4([4]byte(request[4:8])), binary.BigEndian.Uint16(request[8:]))
		if !to.Addr().IsLoopback() {
			return
		}
		target, err := net.Dial("tcp", to.String())
		if err != nil {
			return
		}
		_, _ = conn.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
		go func() { _, _ = io.Copy(target, conn); _ = target.Close() }()
		_, _ = io.Copy(conn, target)
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serve(conn)
		}
	}()
	return listener
}

func TestEveryConnectionGoesThroughTheProxy(t *testing.T) {
	t.Parallel()
	server, proxy := testnet.Relay(t), socks(t)
	var dialled sync.Map
	alice := testclient.New(t, "Alice", server.Link(), func(o *client.Options) {
		o.Proxy = " " + proxy.Addr().String()
		o.Hooks.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			dialled.Store(address, true)
			return new(net.Dialer).DialContext(ctx, network, address)
		}
	})
	alice.Deliver(alice.ID, "by way of the proxy")
	move(alice, t, testnet.Relay(t).Link())

	_ = proxy.Close()
	alice.Open()
	if status := alice.AwaitStatus(isOffline); !strings.Contains(status.Reason, "no connection through the proxy") {
		t.Errorf("got %+v", status)
	}
	for address := range dialled.Range {
		if address != proxy.Addr().String() {
			t.Errorf("%s was dialled directly", address)
		}
	}
	alice.Stop()
	_, err := join(t, alice.Options, func(o *client.Options) { o.Proxy = "socks4://user:secret@127.0.0.1:1" })
	wantError(t, err, client.CodeBadInput, "not a SOCKS5 or HTTP proxy")
}
