package engine

import (
	"github.com/godwit-im/godwit/client/internal/channels"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/hosthealth"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// hostedChats shows groups and channels alike to the features that care only where they are hosted.
type hostedChats struct {
	me       protocol.AccountID
	channels *channels.Channels
}

func (h hostedChats) Hosts(tx *profile.Tx) map[string]session.Target {
	hosts := h.channels.Chats(tx)
	for _, g := range groups.Memberships(tx) {
		hosts[string(g.ID)] = g.Host
	}
	return hosts
}

func (h hostedChats) Open(tx *profile.Tx, id string) (hosthealth.Chat, bool) {
	if g, err := groups.Get(tx, group.ID(id)); err == nil {
		role := g.Chain.Belonging(h.me).Role
		return hosthealth.Chat{Kind: history.Group, Host: g.Host.ID, Owner: role == group.RoleOwner, Admin: role == group.RoleAdmin}, g.Shown() == groups.Joined
	}
	c, err := channels.Get(tx, channel.ID(id))
	return hosthealth.Chat{Kind: history.Channel, Host: c.Host.ID, Owner: c.Descriptor.Creator == h.me}, err == nil && !c.Closed()
}

// Need reports whether one of the user's chats is on a relay, or has yet to finish leaving it.
func (h hostedChats) Need(tx *profile.Tx, relay protocol.RelayID) bool {
	for _, g := range groups.Memberships(tx) {
		if g.Host.ID == relay || g.Farewell != nil && g.Farewell.Host.ID == relay {
			return true
		}
	}
	for id := range h.channels.Chats(tx) {
		c, _ := channels.Get(tx, channel.ID(id)) // a failure sticks to tx
		// A channel that is being copied no longer says where it came from.
		if c.Host.ID == relay && !c.Closed() || c.CopyFrom > 0 {
			return true
		}
		for _, farewell := range c.Farewells {
			if farewell.Host.ID == relay {
				return true
			}
		}
	}
	return false
}

// Stopped ends the following of closed channels on a relay that is gone for good.
func (h hostedChats) Stopped(tx *profile.Tx) { h.channels.Reload(tx) }
