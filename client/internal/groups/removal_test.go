package groups_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func (m member) device(name string) member {
	m.t.Helper()
	linked := member{m.Link(name).AwaitHistory(), m.t, m.group}
	linked.awaitState(client.GroupJoined)
	linked.sync()
	return linked
}

func (m member) removeDevice(name string) { m.Must(m.RemoveDevice(testclient.Context(m.t), name)) }

func (m member) linesWith(text string) (n int) {
	for _, message := range m.History(m.group) {
		if strings.Contains(message.Text, text) {
			n++
		}
	}
	return n
}

// awaitNewKeys waits until the owner has approved n keys in all, and replaced the secret after them.
func (m member) awaitNewKeys(n int) {
	m.t.Helper()
	wait.Until(m.t, m.Name+" has seen the new key and the rotation", func() bool {
		return m.linesWith("approved a new key") == n && !m.info().RotationDue
	})
}

// stored stops the user's client, and returns its record of the group.
func (m member) stored() (g groups.Group) {
	m.inProfile(func(tx *profile.Tx, _ *account.Self) { g = must(groups.Get(tx, group.ID(m.group))) })
	return g
}

func (m member) awaitOwnRecovery() {
	m.t.Helper()
	m.await("has asked for a key", func(info client.GroupInfo) bool { return info.Recovering })
}

func TestAMembersRemovedDeviceLosesTheSecret(t *testing.T) {
	_, all := crew(t, "Bob", "Carol")
	alice, bob, carol := all[0], all[1], all[2]
	laptop, phone := bob.device("laptop"), bob.device("phone")
	alice.say("before")
	for _, m := range []member{bob, laptop, phone, carol} {
		m.sees("before")
	}
	phone.Stop()
	alice.Stop()
	lines := len(carol.History(carol.group))

	// No two of them need be online together.
	bob.removeDevice("laptop")
	bob.awaitOwnRecovery()
	bob.sync()
	bob.Stop()
	alice.Open()
	alice.awaitNewKeys(1)
	phone.Open()
	phone.say("after")
	bob.Open()
	for _, m := range []member{alice, bob, carol} {
		m.sees("before", "after")
	}
	if got := carol.History(carol.group)[lines:]; len(got) != 2 {
		t.Errorf("Carol sees more than the approval and the message: %+v", got)
	}
	if list := must(alice.Requests(t.Context())); len(list) != 0 {
		t.Errorf("the owner is left with %+v", list)
	}
	now := alice.stored()
	laptop.inProfile(func(tx *profile.Tx, _ *account.Self) {
		if groups.KnowsClientSecret(tx, now, protocol.AccountID(bob.ID)) {
			t.Error("the removed device's keys open the secret in use")
		}
	})
}

func TestANewKeyWaitsUntilItsMemberHasReadEverything(t *testing.T) {
	_, all := crew(t, "Bob", "Carol")
	alice, bob, carol := all[0], all[1], all[2]
	bob.device("laptop")
	alice.Stop()
	bob.removeDevice("laptop")
	bob.awaitOwnRecovery()
	bob.Stop()
	carol.say("while Bob is away")
	alice.Open()
	if request := alice.AwaitRequest(bob.ID); request.Note != "has removed a device" {
		t.Errorf("the owner has %+v", request)
	}
	bob.Open()
	alice.awaitNewKeys(1)
	bob.awaitNewKeys(1)
	bob.sees("while Bob is away")
}

func TestAKeyApprovedByHandIsFollowedByARotation(t *testing.T) {
	_, all := crew(t, "Bob", "Carol")
	alice, bob, carol := all[0], all[1], all[2]
	alice.do(client.GroupPromote, carol)
	bob.device("laptop")
	bob.device("phone").Stop()
	before := alice.stored()
	bob.removeDevice("laptop")
	bob.awaitOwnRecovery()
	bob.Stop()
	carol.say("unread")
	carol.sync()
	if err := carol.ManageGroup(t.Context(), carol.group, client.GroupApprove, bob.ID); client.ErrorCode(err) != client.CodeNotAllowed {
		t.Errorf("an approval that would cut off a message gives %v", err)
	}
	// Another client knows of no key requests.
	carol.inProfile(func(tx *profile.Tx, _ *account.Self) { groups.ForgetKeyRequests(tx, group.ID(carol.group)) })
	carol.Open()
	carol.do(client.GroupApprove, bob)
	alice.Open()
	alice.awaitNewKeys(1)
	if alice.stored().Chain.Commitment == before.Chain.Commitment {
		t.Error("the secret is the same")
	}
	bob.Open()
	bob.awaitNewKeys(1)
	if bob.linesWith("Messages may be missing") != 1 {
		t.Errorf("Bob is not told of the message that the approval cut off: %+v", bob.History(bob.group))
	}
}

func TestKeyRequestsPastTheBoundAreLeftToTheOwner(t *testing.T) {
	_, all := crew(t, "Bob")
	alice, bob := all[0], all[1]
	for n := range 3 {
		bob.device("laptop")
		bob.removeDevice("laptop")
		bob.awaitNewKeys(n + 1)
	}
	bob.device("laptop")
	bob.removeDevice("laptop")
	alice.AwaitRequest(bob.ID)
	alice.sync()
	waits := slices.ContainsFunc(must(alice.Requests(t.Context())), func(r client.Request) bool { return r.Account == bob.ID })
	if n := alice.linesWith("approved a new key"); n != 3 || !waits {
		t.Errorf("the owner approved %d keys by itself; the fourth waits: %v", n, waits)
	}
}

func TestOnlyTheFirstDeviceMayRequestAKey(t *testing.T) {
	_, all := crew(t, "Bob")
	alice, bob := all[0], all[1]
	bob.device("laptop")
	bob.inProfile(func(_ *profile.Tx, self *account.Self) {
		devices := self.State().Devices
		for sender, want := range map[group.Sender]bool{
			{Account: self.Account, Device: self.DeviceID}:                            true,
			{Account: self.Account, Device: devices.Certificates[1].ID(self.Network)}: false,
			{Account: protocol.AccountID(alice.ID), Device: self.DeviceID}:            false,
		} {
			if err := groups.VerifyKeyRequest(self.Network, devices, sender); (err == nil) != want {
				t.Errorf("from %v: got %v, want it taken: %v", sender, err, want)
			}
		}
	})
}
