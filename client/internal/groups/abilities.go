package groups

import (
	"github.com/godwit-im/godwit/client/internal/ability"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

// Abilities returns what me can do with the group as a whole.
func (g Group) Abilities(me protocol.AccountID) (can ability.Set) {
	usable, role := g.usable() == nil && !g.Leaving, g.Chain.Members[me].Role
	permits := func(action group.Action) bool { return usable && g.Chain.Permits(me, action) == nil }
	can.Add(ability.Update, permits(group.Update{}))
	can.Add(ability.Close, permits(group.Close{}))
	can.Add(ability.InviteContact, usable && g.Chain.Policy.Allows(role, true))
	can.Add(ability.InviteByLink, usable && g.Chain.Policy.Allows(role, false))
	can.Add(ability.SetNickname, g.Shown().active())
	can.Add(ability.RecoverKey, usable)
	can.Add(ability.Rotate, permits(group.Rotation{}))
	can.Add(ability.Leave, permits(group.Leave{Account: me}) || g.applied() && !g.Leaving)
	can.Add(ability.Move, g.mayMove(me, false) == nil)
	can.Add(ability.TakeOver, role == group.RoleAdmin && g.mayMove(me, true) == nil && (g.Problem != "" || g.Paused != ""))
	can.Add(ability.Forget, g.mayForget())
	return can
}

// AbilitiesOver returns what me can do to a member or a banned account.
func (g Group) AbilitiesOver(me, who protocol.AccountID) (can ability.Set) {
	if who == me || g.usable() != nil || g.Leaving {
		return nil
	}
	verbs := []Verb{Remove, Ban, Promote, Demote, Transfer}
	if g.Chain.Bans[who] {
		verbs = []Verb{Unban}
	}
	for _, verb := range verbs {
		action, done := verb.action(who)
		can.Add(ability.Ability(verb), !done(g.Chain) && g.Chain.Permits(me, action) == nil)
	}
	return can
}

// applied reports whether the user's application waits for an answer.
func (g Group) applied() bool {
	return g.Membership == Pending && g.AppliedUntil != 0 || g.Following != nil
}

// mayForget reports whether the group has ended for the user, or cannot be left in the usual way.
func (g Group) mayForget() bool {
	return !g.Shown().active() || g.Paused != "" || g.Problem != "" || g.Following != nil
}
