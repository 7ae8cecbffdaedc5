package addrguard_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/addrguard/fakenet"
)

func TestClasses(t *testing.T) {
	for want, hosts := range map[Class]string{
		Public: "11.0.0.1 100.63.255.255 100.128.0.0 172.32.0.1 223.255.255.255 2a00::1 [2a00::1] " +
			"::ffff:11.0.0.1 64:ff9b::b00:1 relay.example.org",
		LAN: "10.1.2.3 100.64.0.1 100.127.255.255 172.16.0.1 172.31.255.255 192.168.1.1 fd12::1 " +
			"::ffff:10.0.0.1 nas Printer.LOCAL. a.home.arpa",
		Loopback: "127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1 localhost a.localhost",
		Unusable: "0.0.0.0 0.1.2.3 :: 169.254.1.1 ::ffff:169.254.1.1 fe80::1 fe80::1%eth0 2a00::1%eth0 224.0.0.1 " +
			"255.255.255.255 ff02::1 192.0.2.1 198.19.0.1 2001:db8::1 2001::1 2002:a00:1:: 64:ff9b::a00:1 " +
			"64:ff9b::7f00:1 ::127.0.0.1 fec0::1 100.100.100.200 fd00:ec2::254",
	} {
		for host := range strings.FieldsSeq(hosts) {
			if got := ClassifyHost(host); got != want {
				t.Errorf("%s is %v, want %v", host, got, want)
			}
		}
	}
}

func TestSubnet(t *testing.T) {
	for ip, want := range map[string]string{
		"11.2.3.4": "11.2.3.0/24", "::ffff:11.2.3.4": "11.2.3.0/24", "2a00:1:2:3::4": "2a00:1:2::/48",
	} {
		if got := Subnet(netip.MustParseAddr(ip)).String(); got != want {
			t.Errorf("%s is in %s, want %s", ip, got, want)
		}
	}
}

func names(name string, ips ...string) *fakenet.Net {
	var addrs []netip.Addr
	for _, ip := range ips {
		addrs = append(addrs, netip.MustParseAddr(ip))
	}
	n := new(fakenet.Net)
	n.Add(name, addrs...)
	return n
}

func TestOnlyAllowedAddressesAreDialled(t *testing.T) {
	all := []string{"169.254.1.1", "127.0.0.1", "10.0.0.1", "11.0.0.1"}
	for _, c := range []struct {
		own      Class
		trusted  bool
		resolved []string
		want     []string
	}{
		{Public, true, all, []string{"11.0.0.1:443"}},
		{LAN, false, all, []string{"11.0.0.1:443"}},
		{LAN, true, all, []string{"10.0.0.1:443", "11.0.0.1:443", "127.0.0.1:443"}},
		{Loopback, true, all[:1], nil},
		{Loopback, false, all[:3], nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			var got []string
			g := Guard{
				Resolver: names("relay.example.org", c.resolved...),
				Dial: func(_ context.Context, _, address string) (net.Conn, error) {
					got = append(got, address)
					return nil, errors.New("down")
				},
			}
			_, err := g.Dialer(PolicyFor(c.own, c.trusted))(t.Context(), "tcp", "relay.example.org:443")
			_, refused := errors.AsType[*RefusedError](err)
			if slices.Sort(got); !slices.Equal(got, c.want) || refused != (c.want == nil) {
				t.Errorf("%+v: dialled %v: %v", c, got, err)
			}
		})
	}
}

func TestRedirectToPrivateAddressIsRefused(t *testing.T) {
	server := httptest.NewServer(http.RedirectHandler("http://inside.example.org/", http.StatusFound))
	defer server.Close()
	n := names("inside.example.org", "10.0.0.1")
	n.AddPublic("outside.example.org")
	client := http.Client{Transport: &http.Transport{DialContext: n.Guard().Dialer(PublicOnly)}}
	resp, err := client.Get(strings.Replace(server.URL, "127.0.0.1", "outside.example.org", 1))
	if err == nil {
		resp.Body.Close()
	}
	if _, refused := errors.AsType[*RefusedError](err); !refused || len(n.Dialed()) != 1 {
		t.Errorf("dialled %v: %v", n.Dialed(), err)
	}
}

func TestClassOfUsesResolvedAddresses(t *testing.T) {
	g := names("office.example.org", "10.0.0.1").Guard()
	for want, hosts := range map[Class][]string{
		Loopback: {"127.0.0.1"},
		LAN:      {"127.0.0.1", "office.example.org"},
		Public:   {"office.example.org", "unknown.example.org"},
	} {
		if got := g.ClassOf(t.Context(), hosts...); got != want {
			t.Errorf("%v is %v, want %v", hosts, got, want)
		}
	}
}

type closer chan struct{}

func (c closer) Close() error { close(c); return nil }

func TestFirstPassesASlowAddressAndClosesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow, fast, start := make(closer), make(closer), time.Now()
		got, err := First(t.Context(), []closer{slow, fast}, func(_ context.Context, c closer) (closer, error) {
			if c == slow {
				time.Sleep(time.Minute)
			}
			return c, nil
		})
		if got != fast || err != nil || time.Since(start) > time.Second {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
		<-slow
	})
}
