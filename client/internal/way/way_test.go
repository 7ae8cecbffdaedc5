package way

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/internal/addrguard"
)

func TestWhatGoesThroughWhichProxy(t *testing.T) {
	t.Setenv("PATH", "") // no tor
	fromEnvironment := Proxy{Public: "10.9.9.9:3128", Except: "11.0.0.2"}
	for _, c := range []struct {
		proxy      Proxy
		host, want string
	}{
		{Proxy{}, "11.0.0.1", "dialled 11.0.0.1:443"},
		{Proxy{}, "a.onion", "needs Tor"},
		{Proxy{Address: "HTTP://10.9.9.9"}, "192.168.1.2", "dialled 10.9.9.9:80"},
		{Proxy{Address: "10.9.9.9:9050"}, "a.onion", "dialled 10.9.9.9:9050"},
		{Proxy{Address: "http://10.9.9.9"}, "a.onion", "needs Tor"},
		{Proxy{Address: "10.9.9.9:9050"}, "169.254.0.9", "may not be dialled"},
		{fromEnvironment, "relay.example.org", "dialled 10.9.9.9:3128"},
		{fromEnvironment, "11.0.0.2", "dialled 11.0.0.2:443"},
		{fromEnvironment, "192.168.1.2", "dialled 192.168.1.2:443"},
		{Proxy{Public: "ftp://10.9.9.9"}, "11.0.0.1", "HTTPS_PROXY or ALL_PROXY is not"},
	} {
		w, err := New(Config{Proxy: c.proxy, Dial: func(_ context.Context, _, address string) (net.Conn, error) {
			return nil, errors.New("dialled " + address)
		}})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := w.Guard().Dialer(addrguard.AllowPrivate)(t.Context(), "tcp", c.host+":443"); !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: %v", c, err)
		}
		w.SetTorAlone(true)
		if _, err := w.Guard().Dialer(addrguard.AllowPrivate)(t.Context(), "tcp", c.host+":443"); strings.Contains(err.Error(), "dialled 1") {
			t.Errorf("%+v, with Tor alone: %v", c, err)
		}
	}
}

func TestWhichOwnerMayServeAGuest(t *testing.T) {
	set, ambient := Proxy{Address: "a:1"}, Proxy{Public: "socks5://a:1"}
	for _, c := range []struct {
		owner, guest Proxy
		want         bool
	}{
		{Proxy{}, Proxy{}, true}, {set, Proxy{}, true}, {set, Proxy{Address: "socks5://a:1"}, true}, {set, ambient, true},
		{Proxy{}, set, false}, {Proxy{}, ambient, false}, {ambient, set, false}, {set, Proxy{Address: "b:1"}, false},
	} {
		if c.owner.Covers(c.guest) != c.want {
			t.Errorf("%+v", c)
		}
	}
}
