package mdns

import (
	"bytes"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/miekg/dns"
)

const (
	relayID = "0x5c1e0a3b7d9f24680ace13579bdf02468ace1357"
	otherID = "0x5c1e0a3b7d9f24680ace13579bdf02468ace1358"
	port    = 47001
)

var (
	asker = netip.MustParseAddr("192.168.1.20")
	noon  = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC) // the start of a slot
)

func mustQuery(t testing.TB, id string, from netip.Addr, at time.Time) ([]byte, nonce) {
	t.Helper()
	packet, n, err := newKeys(id).newQuery(from, at)
	if err != nil {
		t.Fatal(err)
	}
	return packet, n
}

func TestWhoIsAnswered(t *testing.T) {
	for _, c := range []struct {
		name, id       string
		madeFor, from  string
		made, received time.Duration
		want           bool
	}{
		{"a contact", relayID, "192.168.1.20", "192.168.1.20", 0, 0, true},
		{"over IPv6", relayID, "fd00::20", "fd00::20", 0, 0, true},
		{"clock ten minutes ahead", relayID, "10.0.0.2", "10.0.0.2", 899 * time.Second, 299 * time.Second, true},
		{"clock ten minutes behind", relayID, "10.0.0.2", "10.0.0.2", 299 * time.Second, 899 * time.Second, true},
		{"an old slot", relayID, "10.0.0.2", "10.0.0.2", 0, 15 * time.Minute, false},
		{"a future slot", relayID, "10.0.0.2", "10.0.0.2", 15 * time.Minute, 0, false},
		{"another relay", otherID, "10.0.0.2", "10.0.0.2", 0, 0, false},
		{"sent on from another address", relayID, "10.0.0.2", "10.0.0.3", 0, 0, false},
		{"a public address", relayID, "11.22.33.2", "11.22.33.2", 0, 0, false},
		{"a link-local address", relayID, "fe80::2", "fe80::2", 0, 0, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			packet, sent := mustQuery(t, c.id, netip.MustParseAddr(c.madeFor), noon.Add(c.made))
			answer := newResponder(relayID, port, new(nonces)).respond(packet, netip.MustParseAddr(c.from), noon.Add(c.received))
			if (answer != nil) != c.want {
				t.Fatalf("answered: %v, want %v", answer != nil, c.want)
			}
			if got, n, ok := newKeys(relayID).readAnswer(answer); c.want && (!ok || got != port || n != sent) {
				t.Errorf("the answer reads as port %d, nonce %x, %v", got, n, ok)
			}
			if _, _, ok := newKeys(otherID).readAnswer(answer); ok {
				t.Error("the answer opens with another ID")
			}
		})
	}
}

func TestAQueryIsAnsweredOnce(t *testing.T) {
	var heard nonces
	packet, _ := mustQuery(t, relayID, asker, noon)
	first := noon.Add(-10 * time.Minute)
	if newResponder(relayID, port, &heard).respond(packet, asker, first) == nil {
		t.Fatal("no first answer")
	}
	recased := slices.Concat([]byte{packet[0] + 1}, packet[1:13], bytes.ToUpper(packet[13:65]), packet[65:])
	for at := first; at.Before(noon.Add(time.Hour)); at = at.Add(time.Minute) {
		for _, again := range [][]byte{packet, recased} {
			if newResponder(relayID, port, &heard).respond(again, asker, at) != nil {
				t.Fatalf("answered again at %v", at)
			}
		}
	}
	later := noon.Add(time.Hour)
	heard.add(nonce{}, slotAt(later), later)
	if len(heard.bySlot) != 1 {
		t.Errorf("%d slots are remembered, want 1", len(heard.bySlot))
	}
}

func TestAnswersAreLimited(t *testing.T) {
	r := newResponder(relayID, port, new(nonces))
	var last []byte
	answered := func(id string, queries int, at time.Time) (count int) {
		for range queries {
			last, _ = mustQuery(t, id, asker, at)
			if r.respond(last, asker, at) != nil {
				count++
			}
		}
		return count
	}
	answered(otherID, 100, noon)
	if got := answered(relayID, 100, noon); got != 30 {
		t.Errorf("%d answers at once, want 30", got)
	}
	if r.respond(last, asker, noon.Add(time.Second)) != nil {
		t.Error("a query that the limit stopped was answered later")
	}
	if got := answered(relayID, 100, noon.Add(time.Second)); got != 10 {
		t.Errorf("%d answers a second later, want 10", got)
	}
	answered(relayID, 5000, noon.Add(time.Second))
	if got := len(r.heard.bySlot[slotAt(noon)]); got != 4096 {
		t.Errorf("%d nonces are remembered, want 4096", got)
	}
}

// What stays the same between one relay's packets must be the same for every relay and port.
func TestPacketsHoldNothingOfTheRelay(t *testing.T) {
	constant := func(id string, port uint16) []byte {
		var same []byte
		for range 40 {
			packet, _ := mustQuery(t, id, asker, noon)
			both := append(packet, newResponder(id, port, new(nonces)).respond(packet, asker, noon)...)
			if same == nil {
				same = both
			}
			for i := range both {
				if both[i] != same[i] {
					same[i] = 0
				}
			}
		}
		return same
	}
	if a, b := constant(relayID, port), constant(otherID, 443); !bytes.Equal(a, b) {
		t.Errorf("the constant bytes differ:\n%q\n%q", a, b)
	}
}

func FuzzPacket(f *testing.F) {
	query, _ := mustQuery(f, relayID, asker, noon)
	answer := newResponder(relayID, port, new(nonces)).respond(query, asker, noon)
	printers, err := new(dns.Msg).SetQuestion("_ipp._tcp.local.", dns.TypePTR).Pack()
	if err != nil {
		f.Fatal(err)
	}
	f.Add(slices.Concat(query[:12], []byte{0xc0, 12, 0, 16, 0, 1})) // a name that points at itself
	f.Add(printers)
	for _, packet := range [][]byte{query, answer} {
		f.Add(packet)
		for i := 0; i < len(packet); i += 5 {
			f.Add(packet[:i])
			f.Add(slices.Concat(packet[:i], []byte{packet[i] ^ 1}, packet[i+1:]))
		}
	}
	f.Fuzz(func(t *testing.T, packet []byte) {
		if newResponder(otherID, port, new(nonces)).respond(packet, asker, noon) != nil {
			t.Error("a relay answered what was not made with its ID")
		}
		k := newKeys(relayID)
		if reply := newResponder(relayID, port, new(nonces)).respond(packet, asker, noon); reply != nil {
			if got, _, ok := k.readAnswer(reply); !ok || got != port {
				t.Errorf("the answer reads as port %d, %v", got, ok)
			}
		}
		if got, _, ok := k.readAnswer(packet); ok && got != port {
			t.Errorf("read port %d, which was never sealed", got)
		}
	})
}
