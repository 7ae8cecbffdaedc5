package link

import (
	"testing"
	"time"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/protocol"
)

// parseAll reads text as every kind of link. What is read must be written and read again unchanged.
func parseAll(t *testing.T, text string) {
	_, _ = KindOf(text)
	_, _ = ParseInvite(text, protocol.OpenNetwork)
	stable(t, text, ParseRelay)
	stable(t, text, ParseChannel)
	if kind, _ := findFile(text); kind == "" { // a file names no relay, so it has no link
		stable(t, text, ParseInvite)
		stable(t, text, ParseGroup)
	} else {
		_, _ = ParseGroup(text, protocol.OpenNetwork)
	}
}

func stable[T interface{ String() string }](t *testing.T, text string, parse func(string, protocol.Network) (T, error)) {
	link, err := parse(text, "")
	if err != nil {
		return
	}
	if again, err := parse(link.String(), ""); err != nil || again.String() != link.String() {
		t.Fatalf("%q is written as %s, which reads as %s: %v", text, link, again, err)
	}
}

func fuzzSeed(f *testing.F) Invite {
	key := neo.GenerateKey().Public()
	invite, err := protocol.NewInvite(protocol.OpenNetwork, protocol.NewDevice(protocol.Key32{}, protocol.Key32{}),
		protocol.OpenNetwork.Account(key.ScriptHash()), time.Unix(1_800_000_000, 0))
	if err != nil {
		f.Fatal(err)
	}
	relay := Relay{Network: protocol.OpenNetwork, Token: []byte("token")}
	relay.Key, relay.Endpoint = protocol.PublicKey(key), "https://relay.example.org"+protocol.BasePath
	return Invite{Relay: relay, Invite: invite, Name: "Ada"}
}

func FuzzText(f *testing.F) {
	invite := fuzzSeed(f)
	for _, seed := range []string{invite.String(), invite.File(), "> " + invite.Relay.String() + ".", `{"relayId":"","document":{}}`} {
		f.Add(seed)
	}
	f.Fuzz(parseAll)
}

// FuzzFields gets past the checksum, which anyone can compute.
func FuzzFields(f *testing.F) {
	_, fields, _ := find(fuzzSeed(f).String())
	f.Add(fields)
	f.Fuzz(func(t *testing.T, fields []byte) {
		for _, kind := range []Kind{KindInvite, KindRelay, KindGroup, KindChannel} {
			parseAll(t, format(kind, fields))
		}
	})
}
