package link

import (
	"slices"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

// qrRoom is how many capitals and digits fit the largest QR code that 80×40 cells hold: version 13, level L.
const qrRoom = 619

func TestEveryAddressOfAComputerFitsAQRCode(t *testing.T) {
	onion := strings.Repeat("abcdefg", 8) + ".onion"
	for _, hosts := range [][]string{
		{"123.123.123.123:54321", "192.168.100.100:54321", "100.100.100.101:54321", "[2a01:1234:5678:9abc:def0:1234:5678:9abc]:54321", onion},
		{onion},
	} {
		invite := sampleInvite(t, protocol.OpenNetwork)
		var endpoints []string
		for _, host := range hosts {
			endpoints = append(endpoints, lengthen(host))
		}
		invite.Relay.RelayHint, invite.Name = protocol.NewRelayHint(invite.Relay.Key, endpoints...), strings.Repeat("語", 80)
		body := group.InviteBody{ID: group.NewInviteID(), Inviter: invite.Invite.Inviter, CreatedAt: 1800000000, ExpiresAt: 1900000000}
		body.Group = group.DeriveID(protocol.OpenNetwork, body.Inviter, invite.Relay.Key.RelayID(), protocol.Random(16))
		signed, err := body.Sign(protocol.OpenNetwork, protocol.NewDevice(protocol.Key32{1}, protocol.Key32{2}))
		if err != nil {
			t.Fatal(err)
		}
		host := Relay{Network: protocol.OpenNetwork, RelayHint: invite.Relay.RelayHint}
		for _, text := range []string{
			invite.String(), invite.Relay.String(), Device{Relay: host, ExpiresAt: 1900000000}.String(),
			Group{host, host.Key.RelayID(), signed, invite.Name, nil}.String(),
		} {
			if got := RelayOf("> " + wrap(text, "\r\n> ")).Endpoints(); !slices.Equal(got, endpoints) || len(text) > qrRoom {
				t.Errorf("%.20s has %d bytes, and %v", text, len(text), got)
			}
		}
	}
}
