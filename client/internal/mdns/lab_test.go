//go:build linux

package mdns

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/internal/testkit/lab"
	"github.com/godwit-im/godwit/internal/testkit/wait"
)

const patience = time.Minute

func TestMain(m *testing.M) {
	lab.Main(lab.Funcs{
		"answer": func(args []string) error {
			port, err := strconv.Atoi(args[1])
			if err != nil {
				return err
			}
			return Answer(context.Background(), args[0], port)
		},
		"find": func(args []string) error {
			for _, addr := range Find(context.Background(), args[0]) {
				fmt.Println(addr)
			}
			return nil
		},
	})
	m.Run()
}

// answer starts a relay's responder, and waits until it has joined the group.
func answer(t *testing.T, h *lab.Host, id string, port int) {
	t.Helper()
	members := func() (line string) {
		_, line, _ = strings.Cut(h.Run("ip", "maddr", "show", "dev", "eth0"), "224.0.0.251")
		line, _, _ = strings.Cut("+"+line, "inet")
		return line
	}
	before := members()
	cmd := h.Func("answer", id, strconv.Itoa(port))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	wait.Until(t, "the responder start", func() bool { return members() != before })
}

func find(t *testing.T, h *lab.Host, id string) []string {
	t.Helper()
	began := time.Now()
	output, err := h.Func("find", id).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	t.Logf("%s found %q in %v", h.Name, output, time.Since(began).Round(time.Millisecond))
	return strings.Fields(string(output))
}

func expectFound(t *testing.T, h *lab.Host, id string, want ...string) {
	t.Helper()
	if got := find(t, h, id); !slices.Equal(got, want) {
		t.Fatalf("%s found %v, want %v", h.Name, got, want)
	}
}

func TestFindFollowsAComputer(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	home, cafe := l.Home("home"), l.Home("cafe")
	ann, bob, cat := home.Computer("ann"), home.Computer("bob"), cafe.Computer("cat")
	answer(t, ann, relayID, port)
	expectFound(t, bob, relayID, ann.At(port))
	expectFound(t, cat, relayID)

	ann.Renumber()
	wait.Until(t, "her new address", func() bool { return slices.Equal(find(t, bob, relayID), []string{ann.At(port)}) })
	ann.MoveTo(cafe)
	wait.Until(t, "her on a new interface", func() bool { return slices.Equal(find(t, cat, relayID), []string{ann.At(port)}) })
}

func TestThePortIsShared(t *testing.T) {
	t.Parallel()
	home := lab.New(t).Home("home")
	ann, bob := home.Computer("ann"), home.Computer("bob")
	var avahi *net.UDPConn // bound as Avahi binds: to every address, with SO_REUSEADDR
	ann.Do(func() (err error) {
		avahi, err = net.ListenMulticastUDP("udp4", nil, net.UDPAddrFromAddrPort(v4.group))
		return err
	})
	defer avahi.Close()
	answer(t, ann, relayID, port)
	answer(t, ann, otherID, port+1)
	for _, h := range []*lab.Host{ann, bob} {
		expectFound(t, h, relayID, ann.At(port))
		expectFound(t, h, otherID, ann.At(port+1))
	}
	_ = avahi.SetReadDeadline(time.Now().Add(patience))
	if _, err := avahi.Read(make([]byte, maxPacket)); err != nil {
		t.Errorf("the other program hears nothing: %v", err)
	}
}

func TestFindOverIPv6(t *testing.T) {
	t.Parallel()
	home := lab.New(t).Home("home", lab.IPv6)
	ann, bob := home.Computer("ann"), home.Computer("bob")
	ann.Run("ip", "addr", "add", "fd00::a/64", "dev", "eth0")
	answer(t, ann, relayID, port)
	bob.Run("ip", "-4", "addr", "flush", "dev", "eth0")
	expectFound(t, bob, relayID) // he has only a global and a link-local address
	bob.Run("ip", "addr", "add", "fd00::b/64", "dev", "eth0")
	expectFound(t, bob, relayID, "[fd00::a]:47001")
}

func TestFindRepeatsALostQuery(t *testing.T) {
	t.Parallel()
	home := lab.New(t).Home("home")
	ann, bob := home.Computer("ann"), home.Computer("bob")
	answer(t, ann, relayID, port)
	bob.Run("nft", `table inet loss {
		chain received { type filter hook input priority 0; udp sport 5353 numgen inc mod 2 == 0 counter drop; }
	}`)
	expectFound(t, bob, relayID, ann.At(port))
	if rules := bob.Run("nft", "list", "table", "inet", "loss"); strings.Contains(rules, "packets 0 ") {
		t.Error("no answer was lost")
	}
}

func TestOnlyTheAskerHearsAnything(t *testing.T) {
	t.Parallel()
	home := lab.New(t).Home("home")
	ann, bob := home.Computer("ann"), home.Computer("bob")
	traffic := ann.Watch()
	answer(t, ann, relayID, port)
	expectFound(t, bob, otherID)
	if sent := traffic.Packets(); len(sent) > 0 {
		t.Fatalf("unasked, she sent %v", sent)
	}

	var conn *net.UDPConn
	bob.Do(func() (err error) {
		conn, err = net.ListenUDP("udp4", net.UDPAddrFromAddrPort(netip.AddrPortFrom(bob.IP, 0)))
		return err
	})
	defer conn.Close()
	first, firstNonce := mustQuery(t, relayID, bob.IP, time.Now())
	last, lastNonce := mustQuery(t, relayID, bob.IP, time.Now())
	for _, packet := range [][]byte{{}, make([]byte, 1400), first, first, last} {
		if _, err := conn.WriteToUDPAddrPort(packet, v4.group); err != nil {
			t.Fatal(err)
		}
	}
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	for _, want := range []nonce{firstNonce, lastNonce} {
		buf := make([]byte, maxPacket)
		size, err := conn.Read(buf)
		if _, got, ok := newKeys(relayID).readAnswer(buf[:size]); err != nil || !ok || got != want {
			t.Fatalf("got an answer to %x (%v), want one to %x", got, err, want)
		}
	}
	if sent := traffic.Packets(bob.IP); len(sent) > 0 {
		t.Errorf("she also sent %v", sent)
	}
}

func TestAnswerEndsWithItsContext(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, func(l *lab.Lab) *lab.Host { return l.Home("home").Computer("ann") }) {
		return
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error)
	go func() { ended <- Answer(ctx, relayID, port) }()
	wait.Until(t, "an answer", func() bool { return len(Find(ctx, relayID)) > 0 })
	cancel()
	if err := <-ended; err != nil {
		t.Error(err)
	}
	conn, err := net.ListenUDP("udp", &net.UDPAddr{Port: 5353})
	if err != nil {
		t.Fatalf("the port is still held: %v", err)
	}
	conn.Close()
}
