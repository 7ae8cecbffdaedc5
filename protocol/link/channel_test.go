package link

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/protocol"
)

func TestChannelLink(t *testing.T) {
	want := Channel{ID: "chan__-ECAwQFBgcICQoLDA0ODw", Name: "Go news", Relay: Relay{
		Network:   protocol.OpenNetwork,
		RelayHint: protocol.RelayHint{Key: protocol.PublicKey{2, 7}, Endpoint: "https://relay.example" + protocol.BasePath},
	}}
	text := want.String()
	got, err := ParseChannel("Follow us:\r\n> "+strings.ToUpper(text[:50])+"\r\n> "+text[50:]+", thanks", protocol.OpenNetwork)
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := ParseChannel(text[:len(text)-3], ""); !errors.Is(err, ErrDamaged) {
		t.Errorf("a cut link: %v", err)
	}
	if _, err := ParseChannel(want.Relay.String(), ""); err == nil || err.Error() != "this is a relay link, not a channel link" {
		t.Errorf("a relay link: %v", err)
	}
}
