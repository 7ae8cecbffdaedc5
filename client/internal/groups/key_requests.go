package groups

import (
	"context"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

const typeKeyRequest = "godwit.group.key.request"

// The owner approves keyBurst of one member's key requests by itself, and then one each keyInterval.
const (
	keyBurst    = 3
	keyInterval = 24 * time.Hour
)

// keyRequest is the group message by which a member that has removed a device asks the owner to
// approve its recovery to Key, and then to replace the client secret.
type keyRequest struct {
	Key protocol.Key32 `json:"member_encryption_public_key"`
	// ReadThrough is the last sequence that the sender had read. From the approval on, the host serves
	// the account no earlier message, so the request holds only until somebody writes a later one.
	ReadThrough int64 `json:"read_through"`
	// Devices shows that the sender is the account's first device, which holds the account key. With
	// the host's help the removed device can still write to the group, but it cannot show that.
	Devices protocol.DeviceState `json:"device_state"`
}

func (r keyRequest) verify(network protocol.Network, sender group.Sender) error {
	certs := r.Devices.Certificates
	return protocol.First(
		protocol.Require(r.Devices.Account == sender.Account, "the device state is another account's"),
		protocol.Require(len(certs) > 0 && certs[0].ID(network) == sender.Device, "it is not from the account's first device"),
		r.Devices.Verify(network),
	)
}

// keyRequests is what is kept of one member's requests. Every member keeps it, as any may become the owner.
type keyRequests struct {
	// Key is what the latest asks for, until that is approved.
	Key *protocol.Key32 `json:",omitzero"`
	// Sequence is where that request stands in the timeline, and ReadThrough is as in it.
	Sequence, ReadThrough int64 `json:",omitzero"`
	// Spent moves on by keyInterval with each approval, from the present at the earliest.
	Spent time.Time `json:",omitzero"`
}

// asksFor reports whether a request for this key waits.
func (k keyRequests) asksFor(key protocol.Key32) bool { return k.Key != nil && *k.Key == key }

// allowed reports whether the member may cause another rotation now.
func (k keyRequests) allowed(now time.Time) bool { return k.Spent.Sub(now) <= (keyBurst-1)*keyInterval }

// granted returns the state after an approval.
func (k keyRequests) granted(now time.Time) keyRequests {
	return keyRequests{Spent: now.Add(max(k.Spent.Sub(now), 0) + keyInterval)}
}

func (u *update) putKeyRequests(account protocol.AccountID, k keyRequests) {
	if u.KeyRequests == nil {
		u.KeyRequests = map[protocol.AccountID]keyRequests{}
	}
	u.KeyRequests[account], u.rosterChanged = k, true
}

func (u *update) onKeyRequest(s sealed, doc protocol.Doc) error {
	var request keyRequest
	if err := protocol.Decode(doc, &request); err != nil {
		return err
	}
	if r := u.Replacing; r != nil && r.Key == request.Key && s.Sender.Device == u.m.DeviceID {
		r.ReadBack = true
	}
	if err := request.verify(u.m.Network, s.Sender); err != nil {
		return err
	}
	from := s.Sender.Account
	member, in := u.Chain.Members[from]
	if !in || !u.firstSight(s, string(s.Envelope.MessageID)) {
		return nil
	}
	k := u.KeyRequests[from]
	k.Key, k.Sequence, k.ReadThrough = &request.Key, s.Sequence, min(request.ReadThrough, s.Sequence)
	u.putKeyRequests(from, k)
	u.tx.OnCommit(func() { u.m.askAgain(u.ID) })
	if k.allowed(u.now) { // a message that had to wait for its secret may be read after the approval
		u.noteNewKey(from, member.Key)
	}
	return nil
}

// noteNewKey has the client secret replaced if a member has got the key that it asked for.
func (u *update) noteNewKey(account protocol.AccountID, key protocol.Key32) {
	if k := u.KeyRequests[account]; k.asksFor(key) {
		u.putKeyRequests(account, k.granted(u.now))
		u.Exposed = true
	}
}

// grantDue reports whether me is to approve a recovery by itself: it is the owner, a key request has
// announced the recovery, and its sender has read every message and is within its bound.
func (g Group) grantDue(me protocol.AccountID, recovery group.Enrolment, now time.Time) bool {
	k := g.KeyRequests[recovery.Account]
	return g.Chain.Owner == me && k.asksFor(recovery.Key) && !g.overtaken(recovery.Account, recovery.Key) && k.allowed(now)
}

// grant is the plan that approves a recovery for as long as that is due.
func (v *visit) grant(recovery group.Enrolment) plan {
	approval := v.approval(recovery.Account)
	return func(ctx context.Context, g Group) (group.Action, group.Boxes, error) {
		action, boxes, err := approval(ctx, g)
		// The host is asked for the recovery again, and may show another this time.
		if a, ok := action.(group.RecoveryApproval); action != nil && (!ok || !g.grantDue(v.Account, a.Members[0], v.Now())) {
			return nil, nil, errNoPetition
		}
		return action, boxes, err
	}
}

// noteReset says so if the approval of the user's new key has cut off messages that were not read yet.
// Only a host that gives its head is known to leave no other gaps. Of several devices, the one that
// asked says it: the others get from that one what it has read.
func (u *update) noteReset(e verified, head int64) {
	approval, ok := e.Action.(group.RecoveryApproval)
	if ok && head > 0 && e.Sequence > u.Next && u.Membership == Joined && (u.Replacing != nil || !u.m.HasOtherDevices()) &&
		!group.Leapt(e.Sequence-u.Chain.Base) && slices.Contains(group.AccountsOf(approval.Members), u.me) {
		history.AddNotice(u.tx, u.chat, history.NoticeGap, "Messages may be missing here: they were not fetched before your new key was approved.", u.now)
	}
}
