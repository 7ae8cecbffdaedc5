package files

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/fault"
)

// web is a made-up internet: its names resolve as it says, and every dial reaches one local server.
type web struct {
	server *httptest.Server

	mu              sync.Mutex
	looked, dialled []string
}

const publicIP = "93.184.216.34"

func (w *web) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.looked = append(w.looked, host); host == "example.com" {
		return []netip.Addr{netip.MustParseAddr(publicIP)}, nil
	}
	return []netip.Addr{netip.MustParseAddr("10.0.0.7")}, nil
}

func (w *web) dial(ctx context.Context, network, address string) (net.Conn, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.dialled = append(w.dialled, address)
	return new(net.Dialer).DialContext(ctx, network, w.server.Listener.Addr().String())
}

func newWeb(t *testing.T) (*web, fetcher) {
	w := &web{server: httptest.NewTLSServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/file":
			_, _ = rw.Write([]byte("hello" + r.Referer()))
		case "/to":
			http.Redirect(rw, r, r.URL.RawQuery, http.StatusFound)
		case "/loop":
			http.Redirect(rw, r, "/loop", http.StatusFound)
		case "/endless":
			for _, err := rw.Write(nil); err == nil; _, err = rw.Write(make([]byte, 4096)) {
			}
		default:
			http.NotFound(rw, r)
		}
	}))}
	t.Cleanup(w.server.Close)
	roots := x509.NewCertPool()
	roots.AddCert(w.server.Certificate())
	return w, fetcher{way: addrguard.Guard{Dial: w.dial, Resolver: w}, roots: roots}
}

func TestFetchingFromTheWeb(t *testing.T) {
	w, f := newWeb(t)
	for uri, says := range map[string]string{
		"https://example.com/file":                               "",
		"https://example.com/to?/file":                           "",
		"https://example.com/to?http://example.com/file":         "away from HTTPS",
		"https://example.com/loop":                               "on and on",
		"https://example.com/endless":                            "not the file that was sent",
		"https://example.com/gone":                               "no longer",
		"https://inside.example.com/file":                        "private network",
		"https://127.0.0.1/file":                                 "private network",
		"https://[fe80::1]/file":                                 "private network",
		"https://example.com/to?https://inside.example.com/file": "private network",
	} {
		content, err := getFive(t, f, uri)
		if says == "" && (err != nil || string(content) != "hello") || says != "" && (fault.CodeOf(err) == "" || !strings.Contains(err.Error(), says)) {
			t.Errorf("%s: got %q, %v", uri, content, err)
		}
	}
	if dialled := slices.Compact(w.dialled); !slices.Equal(dialled, []string{publicIP + ":443"}) {
		t.Errorf("dialled %v", dialled)
	}
	f.roots = x509.NewCertPool()
	if _, err := getFive(t, f, "https://example.com/file"); fault.CodeOf(err) != fault.Unreachable {
		t.Errorf("with an unknown certificate: %v", err)
	}
}

func TestBehindAProxyNoNameIsLookedUp(t *testing.T) {
	w, f := newWeb(t)
	f.way.Detour = func(string) addrguard.DialFunc { return w.dial }
	f.way.Dial = func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("dialled directly") }
	if _, err := getFive(t, f, "https://example.com/file"); err != nil {
		t.Error(err)
	}
	if _, err := getFive(t, f, "https://192.168.1.1/file"); !errors.Is(err, errPrivate) {
		t.Error(err)
	}
	if len(w.looked) != 0 || !slices.Equal(w.dialled, []string{"example.com:443"}) {
		t.Errorf("looked up %v, and dialled %v", w.looked, w.dialled)
	}
}

func getFive(t *testing.T, f fetcher, uri string) (content []byte, err error) {
	err = f.get(t.Context(), uri, 5, func(int64) {}, func(r io.Reader) (err error) {
		content, err = io.ReadAll(r)
		return err
	})
	if err != nil {
		return nil, err
	}
	return content, nil
}
