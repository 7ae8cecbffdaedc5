package link

import (
	"reflect"
	"testing"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

func TestWelcome(t *testing.T) {
	const n = protocol.OpenNetwork
	contact, elsewhere := sampleInvite(t, n), sampleInvite(t, n).Relay.RelayHint
	host := contact.Relay
	host.Others, elsewhere.Others = []string{lengthen("192.168.1.2:7000")}, []string{lengthen("example.org:8443")}
	body := group.InviteBody{ID: group.NewInviteID(), Inviter: contact.Invite.Inviter, MaxUses: new(int64(10)), CreatedAt: 1, ExpiresAt: 2}
	body.Group = group.DeriveID(n, body.Inviter, host.Key.RelayID(), protocol.Random(16))
	invite, err := body.Sign(n, protocol.NewDevice(protocol.Key32{1}, protocol.Key32{2}))
	if err != nil {
		t.Fatal(err)
	}
	for _, welcome := range []Welcome{{Approve: true}, {Home: &host.RelayHint}, {Approve: true, Home: &elsewhere}} {
		welcome.Pass = group.NewPass(protocol.Key32{3}, invite.ID)
		want := Group{host, host.Key.RelayID(), invite, "crew", &welcome}
		if got, err := ParseGroup(want.String(), n); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v, want %+v", got.Welcome, err, welcome)
		}
	}
}
