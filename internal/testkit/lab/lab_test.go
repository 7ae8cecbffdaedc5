//go:build linux

package lab

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestMain(m *testing.M) {
	Main(Funcs{"post": post})
	m.Run()
}

// post sends so many bytes to a URL, perhaps through a proxy, and prints the answer.
func post(args []string) error {
	size, err := strconv.Atoi(args[1])
	if err != nil {
		return err
	}
	client := http.Client{Timeout: time.Minute, Transport: &http.Transport{Proxy: func(*http.Request) (*url.URL, error) {
		if len(args) < 3 {
			return nil, nil
		}
		return url.Parse(args[2])
	}}}
	response, err := client.Post(args[0], "", strings.NewReader(strings.Repeat("x", size)))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(os.Stdout, response.Body)
	return err
}

// mirror serves HTTP at port 80, and answers with the visitor's address.
func mirror(h *Host) {
	listener := h.Listen(80)
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			ip, _, _ := net.SplitHostPort(r.RemoteAddr)
			fmt.Fprint(w, ip)
		}))
	}()
}

func seenAs(t *testing.T, want netip.Addr, h *Host, args ...string) {
	t.Helper()
	if got, err := h.Func("post", args...).CombinedOutput(); string(got) != want.String() {
		t.Errorf("%s to %v: %s (%v), want %s", h.Name, args, got, err, want)
	}
}

func connects(t *testing.T, want bool, h *Host, to netip.Addr, port uint16) {
	t.Helper()
	timeout := 300 * time.Millisecond
	if want {
		timeout = time.Minute
	}
	conn, err := h.Dial(netip.AddrPortFrom(to, port).String(), timeout)
	if err == nil {
		conn.Close()
	}
	if (err == nil) != want {
		t.Errorf("%s to %s port %d: error %v, want a connection: %v", h.Name, to, port, err, want)
	}
}

func TestHomes(t *testing.T) {
	t.Parallel()
	l := New(t)
	server, home := l.Server("server"), l.Home("home")
	ann, ben, cat := home.Computer("ann"), home.Computer("ben"), home.Home("inner").Computer("cat")
	mirror(server)
	mirror(ann)
	l.Name("example.test", server)
	seenAs(t, home.Router.IP, ann, "http://example.test", "0")
	seenAs(t, home.Router.IP, cat, "http://example.test", "0")
	seenAs(t, ben.IP, ben, "http://"+ann.At(80), "0")
	connects(t, false, server, ann.IP, 80)
	connects(t, false, server, home.Router.IP, 80)

	old := ann.IP
	ann.Renumber()
	connects(t, false, ben, old, 80)
	connects(t, true, ben, ann.IP, 80)
	cafe := l.Home("cafe")
	ann.MoveTo(cafe)
	cafe.Router.Renumber()
	seenAs(t, cafe.Router.IP, ann, "http://example.test", "0")
}

func TestIPv6(t *testing.T) {
	t.Parallel()
	l := New(t)
	open, guarded := l.Home("open", IPv6).Computer("ann"), l.Home("guarded", IPv6, Firewall6).Computer("ben")
	mirror(open)
	mirror(guarded)
	seenAs(t, guarded.IP6, guarded, "http://["+open.IP6.String()+"]", "0")
	connects(t, false, open, guarded.IP6, 80)
}

func TestMulticast(t *testing.T) {
	t.Parallel()
	home := New(t).Home("home")
	group := &net.UDPAddr{IP: net.IPv4(224, 0, 0, 251), Port: 5353}
	var conns [2]*net.UDPConn
	for i, name := range []string{"ann", "ben"} {
		home.Computer(name).Do(func() (err error) {
			conns[i], err = net.ListenMulticastUDP("udp4", nil, group)
			return err
		})
		defer conns[i].Close()
	}
	home.lab.await("a multicast packet", func() bool {
		_, _ = conns[0].WriteTo([]byte("hello"), group)
		_ = conns[1].SetDeadline(time.Now().Add(time.Second))
		size, _ := conns[1].Read(make([]byte, 10))
		return size == 5
	})
}

func TestMapping(t *testing.T) {
	t.Parallel()
	l := New(t)
	home := l.Home("home", NATPMP)
	ann := home.Computer("ann")
	ann.Listen(4000)
	ann.Do(func() error {
		conn, err := net.DialUDP("udp4", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(home.lan.ip, natpmpPort)))
		if err != nil {
			return err
		}
		defer conn.Close()
		_, err = conn.Write([]byte{0, 2, 0, 0, 4000 >> 8, 4000 & 255, 4001 >> 8, 4001 & 255, 0, 0, 1, 0}) // RFC 6886, 3.3
		return err
	})
	want := []Mapping{{4001, netip.AddrPortFrom(ann.IP, 4000)}}
	l.await("the mapping", func() bool { return slices.Equal(home.Mappings(), want) })
	connects(t, true, l.Server("server"), home.Router.IP, 4001)
	if other := l.Home("other", UPnP); home.Router.Listens(upnpPort) || other.Router.Listens(natpmpPort) {
		t.Error("a router speaks a protocol that it was not given")
	}
}

func TestFaults(t *testing.T) {
	t.Parallel()
	l := New(t)
	server, other, ann := l.Server("server"), l.Server("other"), l.Home("home").Computer("ann")
	mirror(server)
	server.Listen(443)
	traffic := ann.Watch()
	for _, fault := range []func() func(){
		ann.Blackhole, server.Blackhole,
		func() func() { return ann.ReachOnly(other) },
		func() func() { return server.OpenOnly(443) },
	} {
		undo := fault()
		connects(t, false, ann, server.IP, 80)
		undo()
		connects(t, true, ann, server.IP, 80)
	}
	server.OpenOnly(443)
	connects(t, true, ann, server.IP, 443)
	if all := traffic.Packets(); len(all) != 2 || all[netip.AddrPortFrom(server.IP, 80)] < 8 || len(traffic.Packets(server.IP)) != 0 {
		t.Errorf("packets: %v", all)
	}
}

// A busy machine only adds to these times.
func TestSlowLinks(t *testing.T) {
	t.Parallel()
	l := New(t)
	server, ann, ben := l.Server("server"), l.Server("ann"), l.Server("ben")
	mirror(server)
	ann.Slow(50_000)
	start := time.Now()
	if seenAs(t, ann.IP, ann, "http://"+server.At(80), "60000"); time.Since(start) < time.Second {
		t.Error("60 kB passed within a second")
	}
	ben.Delay(300 * time.Millisecond)
	start = time.Now()
	if seenAs(t, ben.IP, ben, "http://"+server.At(80), "5000"); time.Since(start) < 600*time.Millisecond {
		t.Error("a handshake and a request took less than two round trips")
	}
}

func TestProxies(t *testing.T) {
	t.Parallel()
	l := New(t)
	server, front, proxy, ann := l.Server("server"), l.Server("front"), l.Server("proxy"), l.Home("home").Computer("ann")
	mirror(server)
	front.Nginx("example.test", "http://"+server.At(80))
	seenAs(t, front.IP, ann, "https://example.test", "500000")
	if got, _ := ann.Func("post", "https://example.test", "1100000").CombinedOutput(); string(got) == front.IP.String() {
		t.Error("nginx passed more than 1 MiB")
	}
	ann.ReachOnly(proxy)
	seenAs(t, front.IP, ann, "https://example.test", "0", proxy.HTTPProxy(443))
	seenAs(t, front.IP, ann, "https://example.test", "0", proxy.SOCKSProxy())
}

func TestTor(t *testing.T) {
	t.Parallel()
	l := New(t)
	server, ann, ben := l.Server("server"), l.Home("anns").Computer("ann"), l.Home("bens").Computer("ben")
	if ann.Command("tor", "--version").Run() == nil {
		t.Error("tor runs before it is installed")
	}
	mirror(server)
	mirror(ann)
	l.Name("example.test", server)
	for _, h := range []*Host{ann, ben} {
		h.InstallTor()
		h.daemon("tor", "--defaults-torrc", "/dev/null", "-f", l.Tor(), "--DataDirectory", h.Dir+"/tor",
			"--HiddenServiceDir", h.Dir+"/onion", "--HiddenServicePort", "80")
		h.awaitPort(9050)
	}
	var onion []byte
	l.await("an onion address", func() bool {
		onion, _ = os.ReadFile(filepath.Join(ann.Dir, "onion", "hostname"))
		return len(onion) > 0
	})
	for name, want := range map[string]string{strings.TrimSpace(string(onion)): "127.0.0.1", "example.test": l.TorIP().String()} {
		l.await(name+" through Tor", func() bool {
			got, _ := ben.Func("post", "http://"+name, "0", "socks5://127.0.0.1:9050").Output()
			return string(got) == want
		})
	}
}

func TestEnter(t *testing.T) {
	t.Parallel()
	if !Enter(t, func(l *Lab) *Host { return l.Server("inside") }) {
		return
	}
	if name, _ := os.Hostname(); name != "inside" {
		t.Errorf("host name %q", name)
	}
}

func TestProcessesEndWithTheirHost(t *testing.T) {
	t.Parallel()
	l := New(t)
	var cmd *exec.Cmd
	t.Run("host", func(t *testing.T) {
		cmd = l.For(t).Server("server").Command("sh", "-c", "echo; exec sleep 600")
		output, err := cmd.StdoutPipe()
		l.check(err)
		l.check(cmd.Start())
		_, _ = output.Read(make([]byte, 1))
	})
	if err := cmd.Wait(); err == nil || !strings.Contains(err.Error(), unix.SIGKILL.String()) {
		t.Errorf("it ended with %v", err)
	}
}
