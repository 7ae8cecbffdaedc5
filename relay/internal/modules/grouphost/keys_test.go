package grouphost

import (
	"testing"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

func TestRotation(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		o, leaver, forgetful := r.owner, r.join(group.RoleAdmin), r.join(group.RoleMember)
		next := group.NewSecret()
		commit := func() error { return o.commit(next, nil) }
		r.refused(protocol.StateConflict, "committing what was not prepared", commit)
		r.Want(protocol.Forbidden, refusal(leaver.prepare(next, o)), "preparing as an administrator")
		r.Want(protocol.BadRequest, refusal(o.prepare(r.secret, o)), "preparing the secret in use")
		r.Want(protocol.BadRequest, refusal(o.prepare(next)), "an empty batch")

		must(o.prepare(group.NewSecret(), o, leaver, forgetful))
		first := must(o.prepare(next, o))
		r.equal("boxes after replacing the preparation", first.Prepared, int64(1))
		r.wait(time.Minute)
		r.equal("a second batch", must(o.prepare(next, o, leaver, forgetful)), group.Prepared{Prepared: 3, ExpiresAt: first.ExpiresAt})
		r.refused(protocol.BadRequest, "another preparation with a stranger's box", func() error { return refusal(o.prepare(group.NewSecret(), o, r.user())) })
		client, relay := o.currentSecrets()
		r.equal("the secret in use meanwhile", client, r.secret)

		must(forgetful.askRecovery())
		r.Want("", protocol.First(leaver.act(group.Leave{Account: leaver.account}), o.Do(group.MethodRecoveryApprove, o.approval(true, forgetful))), "changing members")
		newcomer := r.join(group.RoleMember)
		r.refused(protocol.BadRequest, "a late batch with one who has left", func() error { return refusal(o.prepare(next, leaver, newcomer)) })
		r.equal("boxes that still count", must(o.prepare(next, newcomer)).Prepared, int64(2))
		r.refused(protocol.StateConflict, "committing without a box for the new key", commit)
		must(o.prepare(next, forgetful))
		r.refused(protocol.StateConflict, "committing another secret", func() error { return o.commit(group.NewSecret(), nil) })
		r.Restart()
		old := r.secret
		r.Want("", commit(), "committing")
		for _, u := range []*user{o, forgetful, newcomer} {
			newClient, newRelay := u.currentSecrets()
			r.equal("the new secrets", []bool{newClient == next, newRelay == relay}, []bool{true, false})
		}
		r.secret = old
		r.Want(protocol.StateConflict, refusal(o.prepare(next, o)), "a batch that comes after the commit")
	})
}

func TestAPreparationEnds(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		o, member, next := r.owner, r.join(group.RoleMember), group.NewSecret()
		must(o.prepare(next, o, member))
		r.wait(r.limits.stagingLife)
		r.Want(protocol.StateConflict, o.commit(next, nil), "committing after the expiry")
		r.Want(protocol.StateConflict, refusal(o.prepare(next, o)), "going on after the expiry")
		next = group.NewSecret()
		must(o.prepare(next, o, member))
		r.Want("", o.act(group.Transfer{Account: member.account}), "transferring")
		r.Want(protocol.StateConflict, member.commit(next, nil), "committing the former owner's preparation")
	})
}

func TestTheOwnerReplacesItsKey(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		o, member, next := r.owner, r.join(group.RoleMember), group.NewSecret()
		inUse := o.enrolment().Key
		must(o.askRecovery())
		must(o.prepare(next, o, member))
		must(member.askRecovery())
		r.refused(protocol.BadRequest, "naming the key in use", func() error { return o.commit(next, &inUse) })
		r.Want("", o.commit(next, new(o.enrolment().Key)), "committing")
		client, _ := o.currentSecrets()
		r.equal("the secret", client, next)
		o.wantRecoveries(member)
		r.Want("", o.Do(group.MethodRecoveryApprove, o.approval(true, member)), "approving an older request with the new secret")
	})
}

func TestKeyPages(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		o := r.owner
		must(o.send()) // keeps the replaced keys
		a, b, next := r.join(group.RoleMember), r.join(group.RoleMember), group.NewSecret()
		must(o.prepare(next, o, a, b))
		r.Want("", protocol.First(o.commit(next, nil), o.act(group.Removal{Accounts: accounts(b)})), "rotating and removing")
		shape := func(u *user, after int64, limit *int64) (list []any) {
			page := must(u.keys(after, limit))
			for _, key := range page.Keys {
				list = append(list, int(key.Epoch), key.Client != nil)
			}
			return append(list, page.HasMore)
		}
		r.equal("all", shape(o, -1, nil), []any{0, true, 1, false, 2, false, 3, true, 4, false, false})
		r.equal("a page", shape(o, 0, new(int64(2))), []any{1, true, 2, false, true})
		r.equal("the last page", shape(o, 2, new(int64(2))), []any{3, true, 4, false, false})
		r.equal("past the end", shape(o, 4, nil), []any{false})
		r.equal("a later member's", a.epochs(), []int64{1, 2, 3, 4})
		r.Want(protocol.Forbidden, refusal(b.keys(-1, nil)), "a removed member's")
		device := a.otherDevice()
		r.refused(protocol.BadRequest, "beyond the epoch", func() error { return refusal(device.keys(5, nil)) })
		r.equal("a new device's", device.epochs(), []int64{4})

		r.Pass(r.Retention + time.Minute)
		r.equal("once no message needs the old ones", shape(o, -1, nil), []any{4, true, false})
		client, _ := a.currentSecrets()
		r.equal("the present secret", client, next)
	})
}

func TestDeviceAccess(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		o := r.owner
		end := func(u *user) {
			r.Want("", r.host.DeviceEnded(r.Context(), u.account, u.sender().Device), "ending a device")
		}
		must(o.send())
		member := r.join(group.RoleMember)
		one, second := must(o.send()), member.otherDevice()
		r.refused(protocol.BadRequest, "reading beyond the head", func() error { return refusal(second.sync(one+1, nil)) })
		two := must(o.send())
		r.equal("a new device's first reading", second.messages(), []int64(nil))
		three := must(o.send())
		r.equal("the first device's messages", member.messages(), []int64{one, two, three})
		r.equal("the second's", second.messages(), []int64{three})

		end(second)
		r.equal("epochs, as it never had the secret", o.epochs(), []int64{0, 1})
		must(o.send())
		second.messages()
		five := must(o.send())
		r.equal("messages, after it has come back", second.messages(), []int64{three, five})

		second.epochs()
		head := r.state().Head
		end(second)
		end(second)
		r.equal("epochs, as it had the secret", o.epochs(), []int64{0, 1, 2})
		r.equal("the chain's head", r.state().Head, head)
		r.because(protocol.StateConflict, group.ReasonStaleEpoch, refusal(o.submit(o.message(1, 1))), "sending in the old epoch")
		r.equal("its epochs, after missing one", []any{r.join(group.RoleMember).epochs(), second.epochs()}, []any{[]int64{3}, []int64{1, 3}})
		o.messages()
	})
}
