package groups

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// A host that is restored from a backup has lost the end of the chain. Its members keep that, and
// give it back. The host shows those operations again, which whoever has them passes over.

// operations holds the end of each chain: by the group's blinded ID, then the sequence.
const operations = profile.Table[group.SignedOperation]("group_operations")

const (
	// keptOperations is more than is replayed, as the member who does that may be behind this one.
	keptOperations = 2 * group.MaxReplayed
	// replayBytes leaves a request room for the boxes.
	replayBytes = 512 << 10
)

const hostWentBack = "Messages may be missing here: the host has gone back to an earlier copy of this group."

func (u *update) keepOperation(sequence int64, op group.SignedOperation) {
	operations.Put(u.tx, u.key.Then(uint64(sequence)), op)
	u.Operations++
	if u.Operations > keptOperations {
		operations.Delete(u.tx, operations.FirstKey(u.tx, profile.Range{Prefix: u.key}))
		u.Operations--
	}
}

// hasOperation reports whether a payload is one of the chain's last operations.
func (v *visit) hasOperation(payload protocol.Doc) bool {
	digest := v.Network.Hash(payload)
	has, _ := profile.Read(v.Store, func(tx *profile.Tx) bool { // if the store fails, so does what follows
		for _, kept := range operations.Scan(tx, profile.Range{Prefix: keyOf(tx, v.id), Reverse: true}) {
			if v.Network.Hash(kept.Operation.JSON()) == digest {
				return true
			}
		}
		return false
	})
	return has
}

// noteLeap is called at the event with which a host goes on after it has gone back.
func (u *update) noteLeap() {
	if _, in := u.Chain.Members[u.me]; in {
		u.HostMayBeBehind = true
		u.locks.NoteLoss()
		history.AddNotice(u.tx, u.chat, history.NoticeGap, hostWentBack, u.now)
	}
}

// replay offers the host the end of the chain. ok is false if it refuses, or there is nothing to offer.
func (v *visit) replay(ctx context.Context, g Group, beyond *int64) (answer group.Replayed, ok bool, _ error) {
	params := group.ReplayParams{Group: v.wire, Boxes: group.Boxes{}, Beyond: beyond}
	var secret protocol.Key32
	var haveSecret bool
	err := v.Store.View(func(tx *profile.Tx) error {
		size := 0
		for _, op := range operations.Scan(tx, profile.Range{Prefix: keyOf(tx, v.id), Reverse: true}) {
			size += len(op.Operation.JSON()) + len(op.Signer.JSON())
			if size > replayBytes || len(params.Operations) == group.MaxReplayed {
				break
			}
			params.Operations = append(params.Operations, op)
		}
		secret, haveSecret = clientSecret(tx, v.id, g.Chain.Commitment)
		return nil
	})
	if err != nil || len(params.Operations) == 0 || !v.conn.Descriptor.Has(group.CapReplay) {
		return answer, false, err
	}
	slices.Reverse(params.Operations)
	for account, member := range g.Chain.Members {
		box, err := group.ClientBox{Group: v.wire, Account: account, Key: member.Key, Commitment: g.Chain.Commitment}.Seal(v.Network, rand.Reader, secret)
		if err == nil && haveSecret { // else the host refuses, if it needs that one
			params.Boxes[account] = box
		}
	}
	answer, err = session.Call[group.Replayed](ctx, v.conn, group.MethodReplay, params)
	if session.Lasting(err) {
		return answer, false, nil
	}
	return answer, err == nil, err
}

func (m *Groups) isChecked(id group.ID, conn *session.Conn) (checked bool) {
	m.with(id, func(l *live) { checked = l.checkedOn == conn })
	return checked
}

// mayOffer reports whether the host may have gone back since it last showed the user the timeline.
func mayOffer(v *visit) (may bool) {
	v.with(v.id, func(l *live) { may = l.checkedOn != v.conn && l.offeredOn != v.conn })
	return may
}

// confirmChain makes sure, after a leap, that the host has all of the chain.
func (v *visit) confirmChain(ctx context.Context, g Group) (Group, error) {
	if _, _, err := v.replay(ctx, g, nil); err != nil {
		return g, err
	}
	return v.edit(v.id, func(u *update) { u.HostMayBeBehind = false })
}

// landmark is an event, by which a reader can tell that a timeline is still the one that it has read.
type landmark struct {
	Sequence int64
	Digest   protocol.Digest
}

func landmarkOf(n protocol.Network, e group.Event) *landmark {
	return &landmark{e.Sequence, n.Hash(e.Payload)}
}

// wentBack reports whether a page that was read from the last event on shows that the host has
// another there, or none where none can have expired. It takes that event off the page.
func (g Group) wentBack(n protocol.Network, page *group.Page) bool {
	if len(page.Events) == 0 || page.Events[0].Sequence != g.Last.Sequence {
		return g.Anchor != nil && *g.Anchor == *g.Last
	}
	first := page.Events[0]
	page.Events = page.Events[1:]
	return *landmarkOf(n, first) != *g.Last
}

// goBack deals with a host that was put back without being told, and so uses its sequences again.
// If only messages were lost, those since the last other event are read again. Otherwise the host
// is given the chain and made to leap, and reading goes on from there.
func (v *visit) goBack(ctx context.Context, g Group) (_ Group, ok bool, err error) {
	if g.Anchor != nil && g.Next > g.Anchor.Sequence+1 {
		g, err = v.edit(v.id, func(u *update) {
			u.Next, u.Last = u.Anchor.Sequence+1, u.Anchor
			u.locks.NoteLoss()
			history.AddNotice(u.tx, u.chat, history.NoticeGap, hostWentBack, u.now)
		})
		return g, true, err
	}
	answer, ok, err := v.replay(ctx, g, new(g.Next-g.Chain.Base))
	leap := g.Chain.Base + answer.Leap
	if !ok || leap < g.Next {
		return g, false, err
	}
	g, err = v.edit(v.id, func(u *update) {
		u.Next, u.Last = leap+1, nil
		u.locks.NoteLoss()
	})
	return g, true, err
}
