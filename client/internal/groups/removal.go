package groups

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

// patience is how long a request for a new member key stands before it is made again, unless the host says.
const patience = 14 * 24 * time.Hour

// replacement is a member's way to a key that its removed device lacks. A rotation alone would
// not do, as the new secret would be sealed to the key that the device has.
//
//	wanted → written to the group → read back → submitted to the host → approved
//
// The recovery is submitted only once the [keyRequest] has been read back, so that the owner always
// reads that ahead of the approval, whoever gives it. The request is written again, after ever longer
// pauses, when later messages have overtaken it.
type replacement struct {
	// Key is the public half of the new key.
	Key protocol.Key32 `json:",omitzero"`
	// Until is when it starts anew. It is zero while nothing has been written.
	Until               time.Time `json:",omitzero"`
	ReadBack, Submitted bool      `json:",omitzero"`
	// Writes counts the requests for Key, and WrittenAt is when the last was queued.
	Writes    int       `json:",omitzero"`
	WrittenAt time.Time `json:",omitzero"`
}

// pause is how long after the last request the next may be written: not at all for the first few, and
// then a time that doubles up to about an hour.
func (r replacement) pause() time.Duration {
	const prompt = 4
	if r.Writes < prompt {
		return 0
	}
	return time.Minute << min(r.Writes-prompt, 6)
}

// overtaken reports whether a message has come that a member had not read when it asked for key.
func (g Group) overtaken(member protocol.AccountID, key protocol.Key32) bool {
	k := g.KeyRequests[member]
	return k.asksFor(key) && k.ReadThrough < g.LastMessage
}

// replaceKey takes the steps of a replacement that are due.
func (v *visit) replaceKey(ctx context.Context, g Group) (Group, error) {
	r := g.Replacing
	switch {
	case r == nil || g.KeyMissing:
		return g, nil
	case !v.Now().Before(r.Until):
		return v.edit(v.id, (*update).startReplacement)
	case !r.ReadBack:
		return g, nil
	}
	until := r.Until
	if !r.Submitted {
		period, err := v.submitRecovery(ctx, r.Key)
		if err != nil {
			return g, err
		}
		until = v.Now().Add(min(max(time.Unix(period.ExpiresAt, 0).Sub(v.Now()), time.Hour), patience))
	}
	return v.edit(v.id, func(u *update) {
		if u.Replacing == nil || u.Replacing.Key != r.Key { // another device was removed meanwhile
			return
		}
		if !r.Submitted {
			u.Recovering, u.Replacing.Until, u.Replacing.Submitted = new(r.Key), until, true
		}
		// The owner may take for a message what this device was not shown, so any event between counts.
		k := u.KeyRequests[u.me]
		if (u.overtaken(u.me, r.Key) || k.asksFor(r.Key) && k.ReadThrough < k.Sequence-1) && u.now.Sub(r.WrittenAt).Abs() >= r.pause() {
			u.writeKeyRequest()
		}
	})
}

// startReplacement makes the new key, and asks for it.
func (u *update) startReplacement() {
	key := u.newKey()
	u.Replacing, u.Recovering = &replacement{Key: key, Until: u.now.Add(patience)}, nil
	u.writeKeyRequest()
	if u.m.HasOtherDevices() { // this one may be away when the key comes into use
		private, _ := u.privateKey(key)
		tell(u.tx, u.m, typeNextKey, nextKey{u.ID, private})
	}
}

func (u *update) writeKeyRequest() {
	r := u.Replacing
	r.ReadBack, r.Writes, r.WrittenAt = false, r.Writes+1, u.now
	request := keyRequest{Key: r.Key, ReadThrough: u.Next - 1, Devices: u.m.State().Devices}
	content := protocol.MustEncode(request).With("$type", protocol.MustEncode(typeKeyRequest))
	u.m.Outbox.Add(u.tx, outbox.Entry{Chat: u.chat, Kind: history.Group, Purpose: "key request", Content: content, Quiet: true})
}

// settleReplacement ends a replacement that is done, or that the user now needs nobody for.
func (u *update) settleReplacement(me group.Member) {
	switch {
	case u.Replacing == nil:
	case u.Replacing.Key == me.Key:
		u.Replacing = nil
	case me.Role == group.RoleOwner:
		u.Replacing, u.Rekeying = nil, true
	}
}

const typeNextKey = "godwit.group.key.next"

// nextKey gives the account's other devices a member key that is not in use yet.
type nextKey struct {
	Group   group.ID       `json:"group_id"`
	Private protocol.Key32 `json:"member_encryption_private_key"`
}
