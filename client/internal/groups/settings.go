package groups

import (
	"cmp"
	"context"
	"strings"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

// Update changes a group's properties, and the settings that Godwit adds.
func (m *Groups) Update(ctx context.Context, id group.ID, change group.Update, settings group.SettingsChange) error {
	err := settings.Check()
	if !change.Empty() || settings == (group.SettingsChange{}) {
		err = protocol.First(change.Check(), err)
	}
	if change.Policy != nil {
		err = protocol.First(err, checkPolicy(*change.Policy))
	}
	if err != nil {
		return broken(err)
	}
	return m.visitNow(ctx, id, func(v *visit) error {
		return v.administer(ctx, func(_ context.Context, g Group) (group.Action, group.Boxes, error) {
			rest := remaining(g.Chain, change, settings)
			if err := broken(g.Chain.Permits(m.Account, change)); err != nil || rest.Empty() {
				return nil, nil, err
			}
			if rest.Capacity != nil && *rest.Capacity > g.Chain.Capacity {
				return rest, nil, checkCapacity(v.conn, *rest.Capacity)
			}
			return rest, nil, nil
		})
	})
}

// remaining returns the part of a change that is not so already.
func remaining(s group.State, change group.Update, settings group.SettingsChange) group.Update {
	rest := group.Update{
		Name: differing(change.Name, s.Name), Description: differing(change.Description, s.Description),
		Capacity: differing(change.Capacity, s.Capacity), Policy: differing(change.Policy, s.Policy),
		Addition: group.Add(group.SettingsChange{
			History: differing(settings.History, s.Settings.History),
			Posting: differing(settings.Posting, cmp.Or(s.Settings.Posting, group.PostingAll)),
		}),
	}
	if rest.Empty() && rest.Raw != nil { // a host takes no update without a property that it knows
		rest.Policy = &s.Policy
	}
	return rest
}

func differing[T comparable](wanted *T, now T) *T {
	if wanted == nil || *wanted == now {
		return nil
	}
	return wanted
}

var policyWords = map[group.Policy]string{
	group.PolicyAdmins:    "let only administrators invite",
	group.PolicyTargeted:  "let members invite their contacts",
	group.PolicyShareable: "let members invite anyone",
}

// describeUpdate says what an update has changed, to follow its author's name.
func describeUpdate(before, after group.State) string {
	var did []string
	say := func(changed bool, words string) {
		if changed {
			did = append(did, words)
		}
	}
	was, now := before.Settings, after.Settings
	say(after.Name != before.Name, "named the group "+after.Name)
	say(after.Description != before.Description, "changed the description")
	say(after.Capacity != before.Capacity, "changed the group's size")
	say(after.Policy != before.Policy, policyWords[after.Policy])
	say(now.History != was.History && now.History == 0, "turned off history for newcomers")
	say(now.History != was.History && now.History > 0, "gave newcomers the last "+history.Spell(now.History)+" of what is written from now on")
	say(now.Posting != was.Posting && now.Posting == group.PostingAdmins, "let only administrators post")
	say(now.Posting != was.Posting && now.Posting != group.PostingAdmins, "let everyone post")
	return cmp.Or(strings.Join(did, ", and "), "changed the group's settings")
}
