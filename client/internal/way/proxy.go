package way

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/proxy"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/fault"
)

// parseProxy returns nil for no proxy. An address without a scheme has the one given.
func parseProxy(what, address, scheme string) (*url.URL, error) {
	address = strings.TrimSpace(address)
	if address == "" {
		return nil, nil
	}
	if !strings.Contains(address, "://") {
		address = scheme + "://" + address
	}
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Hostname() == "":
	case u.Scheme == "http":
		u.Host = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "80"))
		return u, nil
	case (u.Scheme == "socks5" || u.Scheme == "socks5h") && u.Port() != "":
		return u, nil
	}
	return nil, fault.New(fault.BadInput, "%s is not a SOCKS5 or HTTP proxy's address", what).Try("write it as socks5://HOST:PORT or http://HOST:PORT")
}

// Proxy is the proxy that a process was given. It travels as JSON.
type Proxy struct {
	// Address carries everything. If it is empty, Public carries what goes to public hosts but those in Except.
	Address, Public, Except string
}

// ProxyOf takes the user's setting, or if that is empty, the environment's.
func ProxyOf(setting string) Proxy {
	setting = strings.TrimSpace(setting)
	if setting != "" {
		return Proxy{Address: setting}
	}
	env := func(name string) string {
		return strings.TrimSpace(cmp.Or(os.Getenv(name), os.Getenv(strings.ToLower(name))))
	}
	if public := cmp.Or(env("HTTPS_PROXY"), env("ALL_PROXY")); public != "" {
		return Proxy{Public: public, Except: env("NO_PROXY")}
	}
	return Proxy{}
}

func (p Proxy) url() (*url.URL, error) {
	if p.Address != "" {
		return parseProxy("the proxy", p.Address, "socks5")
	}
	return parseProxy("HTTPS_PROXY or ALL_PROXY", p.Public, "http")
}

// Covers reports whether whatever is sent with p goes through the proxy that wanted names, if it names one.
func (p Proxy) Covers(wanted Proxy) bool {
	have, _ := p.url()
	want, err := wanted.url()
	return want == nil && err == nil || have != nil && want != nil && have.String() == want.String() && (p.Address != "" || wanted.Address == "")
}

func (p Proxy) handles(host string) bool {
	if p.Address != "" {
		return true
	}
	if p.Public == "" || addrguard.ClassifyHost(host) != addrguard.Public {
		return false
	}
	via, _ := (&httpproxy.Config{HTTPSProxy: "proxy", NoProxy: p.Except}).ProxyFunc()(&url.URL{Scheme: "https", Host: net.JoinHostPort(host, "443")})
	return via != nil
}

// through returns a function that dials through the proxy at u. No name but the proxy's is resolved here.
func through(u *url.URL, dial addrguard.DialFunc) addrguard.DialFunc {
	return func(ctx context.Context, network, target string) (conn net.Conn, err error) {
		if u.Scheme == "http" {
			conn, err = connect(ctx, u, dial, target)
		} else if socks, bad := proxy.FromURL(u, forward(dial)); bad != nil {
			err = bad
		} else {
			conn, err = socks.(proxy.ContextDialer).DialContext(ctx, network, target)
		}
		if err != nil && ctx.Err() == nil {
			err = fault.New(fault.Unreachable, "no connection through the proxy at %s to %s: %v", u.Host, target, cause(err)).
				Try("check that the proxy is running, and allows that port")
		}
		return conn, err
	}
}

// connect asks an HTTP proxy for a tunnel.
func connect(ctx context.Context, u *url.URL, dial addrguard.DialFunc, target string) (net.Conn, error) {
	conn, err := dial(ctx, "tcp", u.Host)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target, Header: http.Header{}}
	if password, _ := u.User.Password(); u.User != nil {
		req.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)))
	}
	var res *http.Response
	err = req.Write(conn)
	if err == nil {
		// The client speaks first in every tunnel, so nothing but the answer is buffered.
		res, err = http.ReadResponse(bufio.NewReader(io.LimitReader(conn, 16<<10)), req) //nolint:bodyclose // its body is the tunnel
	}
	if err == nil && res.StatusCode != http.StatusOK {
		err = fmt.Errorf("it answers with HTTP status %d", res.StatusCode)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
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
