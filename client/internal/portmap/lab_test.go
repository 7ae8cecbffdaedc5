//go:build linux

package portmap

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/internal/testkit/lab"
	"github.com/godwit-im/godwit/internal/testkit/wait"
)

const (
	port     = 47001
	patience = time.Minute
)

func TestMain(m *testing.M) {
	lab.Main(lab.Funcs{
		"keep": printStates(Keep),
		"keep quickly": printStates(schedule{
			lease: 10 * time.Second, check: 200 * time.Millisecond,
			firstRetry: 200 * time.Millisecond, lastRetry: 200 * time.Millisecond,
		}.keep),
	})
	m.Run()
}

// printStates keeps the port mapped until its input ends.
func printStates(keep func(context.Context, int, func(State))) func([]string) error {
	return func([]string) error {
		ctx, cancel := context.WithCancel(context.Background())
		go func() {
			defer cancel()
			_, _ = io.Copy(io.Discard, os.Stdin)
		}()
		keep(ctx, port, func(s State) {
			if s.Err != nil {
				fmt.Println(s.Err)
			} else {
				fmt.Println(s.Addr)
			}
		})
		return nil
	}
}

type program struct {
	t      *testing.T
	cmd    *exec.Cmd
	input  io.Closer
	states chan string
	stderr strings.Builder
}

func start(t *testing.T, h *lab.Host, name string) *program {
	t.Helper()
	p := &program{t: t, cmd: h.Func(name), states: make(chan string, 100)}
	p.cmd.Env = append(p.cmd.Env, "HTTP_PROXY=http://127.0.0.1:1")
	p.cmd.Stderr = &p.stderr
	var err error
	p.input, err = p.cmd.StdinPipe()
	check(t, err)
	output, err := p.cmd.StdoutPipe()
	check(t, err)
	check(t, p.cmd.Start())
	go func() {
		defer close(p.states)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			p.states <- lines.Text()
		}
	}()
	return p
}

func (p *program) next() string {
	p.t.Helper()
	began := time.Now()
	select {
	case state := <-p.states:
		p.t.Logf("after %v: %s", time.Since(began).Round(time.Millisecond), state)
		return state
	case <-time.After(patience):
		p.t.Fatal("nothing was reported")
		return ""
	}
}

func (p *program) expect(want string) {
	p.t.Helper()
	if got := p.next(); !strings.HasPrefix(got, want) {
		p.t.Fatalf("reported %q, want %q", got, want)
	}
}

// await passes over what is reported while the router is changing.
func (p *program) await(want string) {
	p.t.Helper()
	for p.next() != want {
	}
}

func (p *program) stop() {
	p.t.Helper()
	p.input.Close()
	for state := range p.states {
		p.t.Errorf("also reported %q", state)
	}
	if err := p.cmd.Wait(); err != nil || p.stderr.Len() > 0 {
		p.t.Errorf("ended with %v, and wrote %q", err, &p.stderr)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectMappings(t *testing.T, home *lab.Home, to ...*lab.Host) {
	t.Helper()
	var got, want []netip.AddrPort
	for _, m := range home.Mappings() {
		got = append(got, m.To)
	}
	for _, h := range to {
		want = append(want, netip.AddrPortFrom(h.IP, port))
	}
	slices.SortFunc(got, netip.AddrPort.Compare)
	if !slices.Equal(got, want) {
		t.Fatalf("the router maps to %v, want %v", got, want)
	}
}

func expectOpen(t *testing.T, from *lab.Host, address string) {
	t.Helper()
	conn, err := from.Dial(address, patience)
	check(t, err)
	conn.Close()
}

func eachProtocol(t *testing.T, test func(*testing.T, *lab.Lab, lab.Option)) {
	t.Parallel()
	for name, option := range map[string]lab.Option{"UPnP": lab.UPnP, "NAT-PMP": lab.NATPMP, "both": lab.UPnP | lab.NATPMP} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, lab.New(t), option)
		})
	}
}

func TestTwoComputersWantOnePort(t *testing.T) {
	eachProtocol(t, func(t *testing.T, l *lab.Lab, option lab.Option) {
		home, visitor := l.Home("home", option), l.Server("visitor")
		ann, bob := home.Computer("ann"), home.Computer("bob")
		ann.Listen(port)
		anns := start(t, ann, "keep")
		anns.expect(home.Router.At(port))
		expectOpen(t, visitor, home.Router.At(port))

		bob.Listen(port)
		bobs := start(t, bob, "keep")
		second := bobs.next()
		expectOpen(t, visitor, second)
		expectMappings(t, home, ann, bob)
		bobs.stop()
		expectMappings(t, home, ann)

		// He gets the same port again, after an orderly end and after a kill.
		bobs = start(t, bob, "keep")
		bobs.expect(second)
		check(t, bobs.cmd.Process.Kill())
		_ = bobs.cmd.Wait()
		bobs = start(t, bob, "keep")
		bobs.expect(second)

		anns.stop()
		expectMappings(t, home, bob)
		bobs.stop()
		expectMappings(t, home)
	})
}

func TestASecondNATIsNotPublic(t *testing.T) {
	eachProtocol(t, func(t *testing.T, l *lab.Lab, option lab.Option) {
		outer := l.Home("provider", option)
		home := outer.Home("home", option)
		p := start(t, home.Computer("ann"), "keep")
		p.expect(ErrNotPublic.Error())
		expectMappings(t, home)
		expectMappings(t, outer)
		p.stop()
	})
}

func TestNoRouterMapsPorts(t *testing.T) {
	t.Parallel()
	home := lab.New(t).Home("home")
	ann, offline := home.Computer("ann"), home.Computer("offline")
	offline.Run("ip", "route", "del", "default")
	for _, h := range []*lab.Host{ann, offline} {
		p := start(t, h, "keep")
		p.expect(ErrNoRouter.Error())
		p.stop()
	}
}

// miniupnpd starts the router's daemon with no mappings, as after a restart. log returns its output.
func miniupnpd(t *testing.T, home *lab.Home, option lab.Option, httpPort int, rule string) (log func() string, stop func()) {
	t.Helper()
	if _, err := exec.LookPath("miniupnpd"); err != nil {
		t.Skip("the lab needs miniupnpd")
	}
	yes := map[bool]string{true: "yes", false: "no"}
	config := filepath.Join(home.Router.Dir, "miniupnpd.conf")
	check(t, os.WriteFile(config, []byte(strings.Join([]string{
		"ext_ifname=eth0", "listening_ip=br0", "secure_mode=yes", "uuid=3d3cec3a-8cf0-11e0-98ee-001a6bd2d07b",
		"http_port=" + strconv.Itoa(httpPort), "enable_upnp=" + yes[option&lab.UPnP != 0], "enable_natpmp=" + yes[option&lab.NATPMP != 0],
		rule + " 0-65535 0.0.0.0/0 0-65535\n",
	}, "\n")), 0o600))
	output, err := os.Create(config + ".log")
	check(t, err)
	defer output.Close()
	cmd := home.Router.Command("miniupnpd", "-d", "-f", config, "-P", config+strconv.Itoa(httpPort))
	cmd.Stdout, cmd.Stderr = output, output
	check(t, cmd.Start())
	log = func() string {
		text, err := os.ReadFile(output.Name())
		check(t, err)
		return string(text)
	}
	stop = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		for _, chain := range []string{"miniupnpd", "prerouting_miniupnpd"} {
			home.Router.Run("nft", "flush", "chain", "inet", "filter", chain)
		}
	}
	t.Cleanup(stop)
	return log, stop
}

func TestTheRouterChanges(t *testing.T) {
	eachProtocol(t, func(t *testing.T, l *lab.Lab, option lab.Option) {
		home, visitor := l.Home("home"), l.Server("visitor")
		ann := home.Computer("ann")
		ann.Listen(port)
		// It refuses by UPnP alone: by NAT-PMP, miniupnpd would first try every port, for minutes.
		_, stop := miniupnpd(t, home, lab.UPnP, 5000, "deny")
		p := start(t, ann, "keep quickly")
		for !strings.HasPrefix(p.next(), ErrRefused.Error()) {
		}

		stop()
		_, stop = miniupnpd(t, home, option, 5001, "allow")
		p.await(home.Router.At(port))

		stop()
		miniupnpd(t, home, option, 5002, "allow")
		wait.Until(t, "the mapping come back", func() bool { return len(home.Mappings()) > 0 })

		home.Router.Renumber()
		p.await(home.Router.At(port))
		expectOpen(t, visitor, home.Router.At(port))
		p.stop()
		expectMappings(t, home)
	})
}

func TestTheLeaseIsRenewedBeforeItEnds(t *testing.T) {
	eachProtocol(t, func(t *testing.T, l *lab.Lab, option lab.Option) {
		home := l.Home("home")
		ann := home.Computer("ann")
		log, _ := miniupnpd(t, home, option, 5000, "allow")
		p := start(t, ann, "keep quickly")
		p.await(home.Router.At(port))
		wait.Until(t, "a renewal", func() bool {
			return strings.Count(log(), "AddPortMapping: ext port")+strings.Count(log(), "NAT-PMP port mapping request") > 1
		})
		if strings.Contains(log(), "expired") {
			t.Errorf("the lease ended first:\n%s", log())
		}
		expectMappings(t, home, ann)
		p.stop()
	})
}
