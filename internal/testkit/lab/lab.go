//go:build linux

package lab

import (
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/godwit-im/godwit/internal/testkit/wait"
)

// patience is how long the lab waits for one of its own parts on a busy machine.
const patience = 4 * time.Minute

// T is the part of testing.TB that a lab needs.
type T interface {
	Helper()
	Cleanup(func())
	Failed() bool
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
}

// Option is a property of a home or a server.
type Option int

const (
	UPnP      Option = 1 << iota // the router maps ports by UPnP
	NATPMP                       // the router maps ports by NAT-PMP
	IPv6                         // global addresses, which anyone can dial
	Firewall6                    // with IPv6: the router lets no IPv6 connection in
)

func combine(options []Option) (all Option) {
	for _, option := range options {
		all |= option
	}
	return all
}

// Lab is one test's view of an internet. A failure ends that test, and what the test adds
// is removed when it ends.
type Lab struct {
	t       T
	cleanup func(func())
	*world
}

// world is what the views of a lab share.
type world struct {
	owner    T
	dir      string
	internet *network
	names    names
	ca       *authority

	torOnce sync.Once
	torrc   string
	torIP   netip.Addr

	mu    sync.Mutex
	ports int // links made so far
	homes int
}

// New builds an internet, 11.22.33.0/24, that has only a name server.
func New(t T) *Lab {
	t.Helper()
	l := &Lab{t, t.Cleanup, &world{owner: t}}
	if os.Geteuid() != 0 {
		l.lacks("root")
	}
	l.need("ip", "tc", "nft", "ss", "nsenter", "mount")
	var err error
	l.dir, err = os.MkdirTemp("", "lab-")
	l.check(err)
	t.Cleanup(func() { _ = os.RemoveAll(l.dir) })
	l.write(l.path("resolv.conf"), "nameserver 11.22.33.1\n")
	l.ca, err = newAuthority()
	l.check(err)
	l.write(l.path("ca.pem"), l.ca.pem())

	core := l.newHost("internet")
	l.internet = newNetwork(core, netip.MustParseAddr("11.22.33.1"), netip.MustParseAddr("2a00:1122:33::1"))
	core.nft(`table bridge internet {
		chain forward { type filter hook forward priority 0; meta pkttype { broadcast, multicast } meta l4proto udp drop; }
	}`)
	l.names.serve(core)
	return l
}

// For returns the same internet for a subtest, so that parallel tests can share one Tor network.
func (l *Lab) For(t T) *Lab { return &Lab{t, t.Cleanup, l.world} }

// Server adds a host with a public address. Its only option is IPv6.
func (l *Lab) Server(name string, options ...Option) *Host {
	l.t.Helper()
	h := l.newHost(name)
	h.plug(l.internet, combine(options)&IPv6 != 0)
	return h
}

func (l *Lab) lacks(what string) {
	l.t.Helper()
	if os.Getenv("GODWIT_NEED_PROGRAMS") == "" {
		l.t.Skipf("the lab needs %s", what)
	}
	l.t.Fatalf("the lab needs %s", what)
}

func (l *Lab) need(programs ...string) {
	l.t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			l.lacks(program)
		}
	}
}

func (l *Lab) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatalf("lab: %v", err)
	}
}

func (l *Lab) path(name string) string { return filepath.Join(l.dir, name) }

func (l *Lab) write(path, text string) {
	l.t.Helper()
	l.check(os.WriteFile(path, []byte(text), 0o600))
}

func (l *Lab) next(counter *int) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	*counter++
	return *counter
}

func (l *Lab) await(what string, holds func() bool) {
	l.t.Helper()
	if !wait.For(patience, holds) {
		l.t.Fatalf("lab: never saw %s", what)
	}
}
