package link

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

func TestGroupInvite(t *testing.T) {
	const n = protocol.OpenNetwork
	contact := sampleInvite(t, n)
	for name, shape := range map[string]group.InviteBody{
		"for anyone":  {},
		"for a few":   {MaxUses: new(int64(1))},
		"for someone": {Invitee: sampleInvite(t, n).Invite.Inviter},
	} {
		shape.ID, shape.Inviter, shape.CreatedAt, shape.ExpiresAt = group.NewInviteID(), contact.Invite.Inviter, 1800000000, 1900000000
		shape.Group = group.DeriveID(n, shape.Inviter, contact.Relay.Key.RelayID(), protocol.Random(16))
		invite, err := shape.Sign(n, protocol.NewDevice(protocol.Key32{1}, protocol.Key32{2}))
		if err != nil {
			t.Fatal(err)
		}
		want := Group{contact.Relay, contact.Relay.Key.RelayID(), invite, strings.Repeat("é", 24), nil}
		if got, err := ParseGroup("Join us:\r\n> "+wrap(strings.ToUpper(want.String()), "\r\n> "), n); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
		fromFile := Group{Relay: Relay{Network: n}, Host: want.Host, Invite: invite}
		if got, err := ParseGroup("\ufeff"+strings.ReplaceAll(want.File(), ",", ",\r\n  "), n); err != nil || !reflect.DeepEqual(got, fromFile) {
			t.Errorf("%s, as a file: got %+v, %v", name, got, err)
		}
		for _, text := range []string{want.String(), want.File()} {
			if _, err := ParseGroup(text, protocol.PublicNetwork); !errors.As(err, new(*NetworkError)) {
				t.Errorf("%s, on another network: %v", name, err)
			}
		}
		for _, text := range []string{want.String()[:200], strings.Replace(want.File(), "inv_", "in_", 1)} {
			if _, err := ParseGroup(text, n); !errors.Is(err, ErrDamaged) {
				t.Errorf("%s, damaged: %v", name, err)
			}
		}
		if want.Relay.Token = nil; len(want.String()) > 425 && shape.Invitee == "" {
			t.Errorf("%s: %d bytes do not fit a QR code", name, len(want.String()))
		}
	}
	if _, err := ParseGroup(contact.String(), n); !errors.As(err, new(*KindError)) {
		t.Errorf("a contact invite: %v", err)
	}
}
