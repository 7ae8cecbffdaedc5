package groups

import (
	"cmp"

	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/internal/hostwire"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

func positionOf(tx *profile.Tx, chat string) hostwire.Position {
	g, _ := Get(tx, group.ID(chat)) // one that has just been forgotten has no sequence
	at := g.position()
	at.ID = cmp.Or(at.ID, chat)
	return at
}

// position has a sequence only if the group is settled, so that an empty page is all that its reading could need.
func (g Group) position() hostwire.Position {
	at := hostwire.Position{ID: string(g.WireID())}
	settled := g.Membership == Joined && g.Following == nil && g.Chain.ID == g.WireID() && g.SettingsRead &&
		g.Paused == "" && g.Promised == nil && !g.HostMayBeBehind && !g.Lapsed
	if !settled || g.Last != nil && g.Last.Sequence != g.Chain.Sequence {
		return at
	}
	at.Sequence = new(g.Chain.Sequence - g.Chain.Base)
	if g.Last != nil {
		at.Digest, at.Lasting = g.Last.Digest, g.Anchor != nil && *g.Anchor == *g.Last
	}
	return at
}

// listsAreEmpty reports whether a survey has shown that refreshing the group's requests would change nothing.
func (g Group) listsAreEmpty(heard hosted.Report) bool {
	if !heard.NoRequests || heard.At.Sequence == nil || heard.At.ID != string(g.WireID()) {
		return false
	}
	sameRoles := g.Anchor == nil || g.Anchor.Sequence-g.Chain.Base <= *heard.At.Sequence
	return sameRoles && g.Recovering == nil && len(g.Requests)+len(g.Departed)+len(g.DeadTokens) == 0
}
