package link

import (
	"errors"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/protocol"
)

func sampleInvite(t *testing.T, n protocol.Network) Invite {
	t.Helper()
	device := protocol.NewDevice(protocol.Key32{1}, protocol.Key32{2})
	invite, err := protocol.NewInvite(n, device, n.Account(neo.GenerateKey().Public().ScriptHash()), time.Unix(1900000000, 0))
	if err != nil {
		t.Fatal(err)
	}
	hint := protocol.RelayHint{Key: protocol.PublicKey(neo.GenerateKey().Public()), Endpoint: "https://relay.example.org:8443/meshline/v1"}
	return Invite{Relay{n, hint, protocol.Random(16)}, invite, "Ålice"}
}

func wrap(text, separator string) string {
	return regexp.MustCompile(`.{1,13}`).ReplaceAllString(text, "${0}"+separator)
}

func TestInviteSurvivesMangling(t *testing.T) {
	want := sampleInvite(t, protocol.OpenNetwork)
	text := want.String()
	for name, mangled := range map[string]string{
		"clean":            text,
		"upper case":       strings.ToUpper(text),
		"wrapped":          wrap(text, "\r\n"),
		"quoted":           "> > " + wrap(text, "\n> > "),
		"in a sentence":    "Hi! My godwit: see <" + text + "> and write soon 2 me",
		"BOM":              "\ufeff" + text + "\n",
		"HTML":             "&gt; " + wrap(text, "<wbr>&shy;"),
		"quoted-printable": wrap(text, "=\r\n"),
		"percent-encoded":  strings.NewReplacer(":", "%3A", "/", "%2F").Replace(text),
		"after a cut copy": text[:90] + "… " + text,
	} {
		got, err := ParseInvite(mangled, protocol.OpenNetwork)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestEveryCutOrTypoIsNoticed(t *testing.T) {
	text := sampleInvite(t, protocol.OpenNetwork).String()
	for i := len("godwit://invite/"); i < len(text)-1; i++ {
		other := "a"
		if text[i] == 'a' {
			other = "b"
		}
		for _, damaged := range []string{text[:i], text[:i] + other + text[i+1:]} {
			if _, err := ParseInvite(damaged, ""); !errors.Is(err, ErrDamaged) {
				t.Fatalf("damage at %d: %v", i, err)
			}
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	invite := sampleInvite(t, protocol.PublicNetwork)
	newer := append([]byte{version + 1, 0}, 0, 0, 0, 0)
	copy(newer[2:], checksum(KindInvite, newer[:2]))
	for text, want := range map[string]string{
		invite.String():                "this link is for the public Meshline network, and you are on the open network",
		invite.File():                  "this link is for the public Meshline network, and you are on the open network",
		invite.Relay.String():          "this is a relay link, not a contact invite",
		`{"relayId":"","document":{}}`: "this is a group invite, not a contact invite",
		invite.File()[:90]:             ErrDamagedFile.Error(),
		"hello":                        ErrNoLink.Error(),
		strings.Repeat("x", MaxText+1): ErrTooLong.Error(),
		"godwit://invite/" + encoding.EncodeToString(newer): ErrNewer.Error(),
	} {
		if _, err := ParseInvite(text, protocol.OpenNetwork); err == nil || err.Error() != want {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestInviteFile(t *testing.T) {
	want := sampleInvite(t, protocol.PublicNetwork)
	got, err := ParseInvite("\ufeff"+strings.ReplaceAll(want.File(), ",", ",\r\n  "), "")
	if err != nil || !got.Invite.JSON().Equal(want.Invite.JSON()) || got.Relay.Network != protocol.PublicNetwork {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestRelayLinkKeepsAnyEndpointAndNetwork(t *testing.T) {
	for _, endpoint := range []string{"https://[::1]:9/meshline/v1", "https://example.org/a/meshline/v1", "https://example.org"} {
		want := sampleInvite(t, "neo:7:0x"+protocol.Network(strings.Repeat("ab", 20))).Relay
		want.Endpoint = endpoint
		if got, err := ParseRelay(want.String(), want.Network); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", endpoint, got, err)
		}
	}
}

func TestInviteFitsAQRCode(t *testing.T) {
	invite := sampleInvite(t, protocol.OpenNetwork)
	invite.Name = strings.Repeat("語", 80)
	if size := len(invite.String()); size > 425 {
		t.Errorf("the link has %d bytes", size)
	}
}
