package grouphost

import (
	"testing"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/relaystore"
)

func TestWhatAReplayIsTrustedWith(t *testing.T) {
	r := newRig(t, false)
	member, stranger := r.join(group.RoleMember), r.user()
	current := protocol.Devices{}
	r.Accounts.DevicesFunc = func(relaystore.Reader, protocol.AccountID) (protocol.Devices, error) { return current, nil }
	replay := func(caller, signer *user, name string, beyond *int64) func() error {
		return func() error {
			return refusal(ask[group.Replayed](caller, group.MethodReplay, group.ReplayParams{
				Group: r.group, Beyond: beyond, Boxes: group.Boxes{member.account: member.box(r.group, r.secret)},
				Operations: []group.SignedOperation{{Operation: signer.sign(group.Update{Name: &name}), Signer: signer.Cert}},
			}))
		}
	}
	r.refused(protocol.StateConflict, "an operation of a device that may have been removed", replay(member, r.owner, "a", nil))

	r.Want("", AdvanceEpochs(r.Context(), r.host.Store, r.Now().UnixMicro(), r.Now()), "restoring")
	r.refused(protocol.Forbidden, "an operation that its signer may not do", replay(member, member, "b", nil))
	r.refused(protocol.Forbidden, "a replay by an outsider", replay(stranger, r.owner, "c", nil))
	r.Want("", replay(member, r.owner, "d", nil)(), "a replay after a restore")
	r.equal("the name", r.state().Name, "d")

	r.Want(protocol.TemporarilyUnavailable, r.owner.act(group.Update{Name: new("e")}), "administering before all have been heard")
	r.wait(replayGrace + time.Second)
	r.Want("", r.owner.act(group.Update{Name: new("e")}), "administering")
	r.refused(protocol.StateConflict, "the same trust once the group has gone on", replay(member, r.owner, "f", nil))
	current[r.owner.Cert.ID(r.Network)] = r.owner.Cert
	r.Want("", replay(member, r.owner, "g", nil)(), "an operation of a current device")

	far := new(int64(protocol.MaxInteger))
	r.refused(protocol.RateLimited, "a second leap at once", replay(member, r.owner, "h", far))
	r.wait(2 * time.Minute)
	r.Want("", replay(member, r.owner, "i", far)(), "a later leap")
}
