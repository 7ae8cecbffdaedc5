package neorpc

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/internal/neorpc/neotest"
	"github.com/godwit-im/godwit/protocol"
)

const endpoint = "https://relay.example.org/meshline/v1"

func relayID(i int) protocol.RelayID { return protocol.RelayID(fmt.Sprintf("0xab%038x", i)) }

// open returns a registry on the public network, and its clock.
func open(t *testing.T, url string) (*Registry, *time.Time) {
	now := time.Now()
	r, err := New(Options{URL: url, Network: protocol.PublicNetwork, Now: func() time.Time { return now }})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r, &now
}

func TestMember(t *testing.T) {
	node := neotest.Start(t, protocol.PublicNetwork)
	r, _ := open(t, " "+node.URL+"\r\n")
	for i, status := range []string{"active", "disabled", "suspended", "\x1b[2J"} {
		node.Set(relayID(i), endpoint, status)
	}
	if got, err := r.Member(t.Context(), relayID(0)); got != (Entry{relayID(0), endpoint, Active}) || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
	for id, want := range map[protocol.RelayID]string{
		relayID(1): "disabled", relayID(2): "suspended", relayID(3): "does not know", relayID(4): "not registered", "0xAB": "not a relay ID",
	} {
		if _, err := r.Member(t.Context(), id); !errors.Is(err, ErrNotMember) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", id, err)
		}
	}
}

func TestMembersFromEveryKindOfNode(t *testing.T) {
	for _, mode := range []neotest.Mode{neotest.Sessions, neotest.SessionsOff, neotest.Inline, neotest.LostSessions} {
		for _, size := range []int{0, 3, 50, 100, 201, maxListed + 100} {
			node := neotest.Start(t, protocol.PublicNetwork)
			node.SetMode(mode)
			for i := range size {
				node.Set(relayID(i), endpoint, "active")
			}
			r, _ := open(t, node.URL)
			got, err := r.Members(t.Context())
			if _, sessions := node.Load(); len(got) != min(size, maxListed) || err != nil || sessions != 0 {
				t.Errorf("mode %d, %d relays: got %d, left %d sessions: %v", mode, size, len(got), sessions, err)
			}
		}
	}
}

func TestMembersLeavesOutWhatCannotBeUsed(t *testing.T) {
	node := neotest.Start(t, protocol.PublicNetwork)
	node.Set(relayID(0), endpoint, "suspended")
	node.Set(relayID(1), "https://user@relay.example.org/?x", "active")
	node.Set(relayID(2), endpoint, "active")
	r, _ := open(t, node.URL)
	if got, err := r.Members(t.Context()); len(got) != 1 || got[0].RelayID != relayID(2) || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestCaching(t *testing.T) {
	node := neotest.Start(t, protocol.PublicNetwork)
	r, now := open(t, node.URL)
	expect := func(want error) {
		t.Helper()
		if _, err := r.Member(t.Context(), relayID(0)); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	expect(ErrNotMember)
	node.Set(relayID(0), endpoint, "active")
	expect(ErrNotMember)
	*now = now.Add(strangerLife)
	expect(nil)
	node.SetDown(true)
	expect(nil)
	*now = now.Add(memberLife)
	expect(ErrUnavailable)
	node.SetDown(false)
	expect(nil)

	before, _ := node.Load()
	for i := range 2 * maxCached {
		r.remember(Entry{RelayID: relayID(i + 1), Status: unregistered})
	}
	expect(nil)
	if after, _ := node.Load(); len(r.entries) > maxCached || after != before {
		t.Errorf("%d entries cached, %d more requests", len(r.entries), after-before)
	}
}

func TestWrongChainOrContract(t *testing.T) {
	testnet := neotest.Start(t, protocol.Network("neo:894710606:"+protocol.PublicNetwork.Registry()))
	testnet.Set(relayID(0), endpoint, "active")
	r, _ := open(t, testnet.URL)
	_, memberErr := r.Member(t.Context(), relayID(0))
	_, listErr := r.Members(t.Context())
	for _, err := range []error{r.Check(t.Context()), memberErr, listErr} {
		if !errors.Is(err, ErrWrongChain) || !strings.Contains(err.Error(), "894710606") {
			t.Errorf("got %v", err)
		}
	}
	r, _ = open(t, neotest.Start(t, protocol.Network("neo:860833102:"+relayID(9))).URL)
	if _, err := r.Member(t.Context(), relayID(0)); !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "Does Not Exist") {
		t.Errorf("got %v", err)
	}
}

func TestBadAnswersAreNoVerdict(t *testing.T) {
	const version = `{"result":{"protocol":{"network":860833102}}}`
	otherRelay := `{"type":"Array","value":[{"type":"ByteString","value":"` + base64.StdEncoding.EncodeToString(make([]byte, 20)) +
		`"},{"type":"ByteString","value":""},{"type":"ByteString","value":"YWN0aXZl"},{"type":"Integer","value":"1"}]}`
	for _, c := range []struct{ version, invoke, want string }{
		{"<html>", "", "not that of a Neo N3 node"},
		{`{"result":{"useragent":"/Neo:2.13.0/"}}`, "", "not that of a Neo N3 node"},
		{strings.Repeat(" ", maxResponseSize+1), "", "larger than 4 MiB"},
		{version, `{"error":{"code":-400,"message":"Access\u001b denied"}}`, `"Access\x1b denied"`},
		{version, `{"result":{"state":"HALT","stack":[]}}`, "not a relay entry"},
		{version, `{"result":{"state":"HALT","stack":[{"type":"Boolean","value":true}]}}`, "not a relay entry"},
		{version, `{"result":{"state":"HALT","stack":[` + otherRelay + `]}}`, "another relay"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			answer := c.invoke
			if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "getversion") {
				answer = c.version
			}
			_, _ = io.WriteString(w, answer)
		}))
		r, _ := open(t, server.URL+"/secret-key")
		_, err := r.Member(t.Context(), relayID(0))
		if !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
		server.Close()
		if _, err := r.Member(t.Context(), relayID(0)); err == nil || strings.Contains(err.Error(), "secret-key") {
			t.Errorf("with the node down: %v", err)
		}
	}
}

func TestAddressMustBeHTTP(t *testing.T) {
	for _, url := range []string{"", "node.example.org:10332", "wss://node.example.org", "https://", "https://a b"} {
		if _, err := New(Options{URL: url, Network: protocol.PublicNetwork}); err == nil {
			t.Errorf("%q was taken", url)
		}
	}
}

// The script is the one that a node builds in the iterator example of Neo's invokefunction reference.
func TestCallScriptIsTheNodesOwn(t *testing.T) {
	got := base64.StdEncoding.EncodeToString(callScript("0x76bb3ffedee03d323bc32969707785146556bc47", "tokens"))
	if want := "wh8MBnRva2VucwwUR7xWZRSFd3BpKcM7Mj3g3v4/u3ZBYn1bUg=="; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
