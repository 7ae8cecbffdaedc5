package rooms

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// mayLetIn reports whether the user can make a link that approves by itself.
func mayLetIn(g client.GroupInfo) bool {
	return g.Can.Has(client.CanInviteByLink) && g.Role != client.GroupOrdinary
}

// powers says what an invite's link does beyond letting its holder apply, in a sentence or none.
func powers(invite client.GroupInvite) string {
	switch {
	case invite.Admit && invite.Approve:
		return "It opens accounts, and approves by itself."
	case invite.Admit:
		return "It opens accounts."
	case invite.Approve:
		return "It approves by itself."
	}
	return ""
}

// oneLink makes the link with which a newcomer needs only a name. If the user's relay will not open
// accounts for it, the link still approves, and its page says so.
func (m *Model) oneLink(g client.GroupInfo, uses int) action.Step {
	title := "Invite to " + m.groupName(g)
	var refusal error
	return action.Fetch("Asking the host…", func(ctx context.Context) (client.GroupInvite, error) {
		invite, err := m.env.Client.InviteToGroup(ctx, g.ID, client.GroupInviteOptions{MaxUses: uses, Admit: true, Approve: true})
		if client.ErrorCode(err) != client.CodeRefused {
			return invite, err
		}
		refusal = err
		return m.env.Client.InviteToGroup(ctx, g.ID, client.GroupInviteOptions{MaxUses: uses, Approve: true})
	}, func(invite client.GroupInvite) action.Step {
		about := "Whoever has this link runs godwit with it, types a name, and is in once an administrator is online."
		cautions := []string{words.Sentence(g.Warning)}
		if g.OwnHost {
			cautions = []string{m.account.Caution(invite.Reach), "The group works while your Godwit runs."}
		}
		if refusal != nil {
			cautions = append(cautions, words.Sentence(refusal.Error()))
		} else {
			about += " Their account lives on your relay."
		}
		validity := fmt.Sprintf("%s It has %s.", m.account.Validity(invite.Invite), words.Count(invite.MaxUses, "use"))
		p := m.account.LinkPage(title, about, invite.Link, validity, strings.TrimSpace(strings.Join(cautions, " ")))
		p.Choices = append(p.Choices, action.Choice{Key: "u", Label: "uses", Do: func() action.Step { return m.askUses(g, invite) }})
		if g.OwnHost {
			m.account.OfferReach(p, invite.Reach, func() action.Step { return m.oneLink(g, uses) })
		}
		return p
	}).Under(title)
}

// askUses replaces a link by one for another number of people.
func (m *Model) askUses(g client.GroupInfo, old client.GroupInvite) action.Step {
	return action.Prompt("For how many people?", "A new link takes the place of this one, which stops working.", action.Field{}, func(text string) action.Step {
		uses, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || uses < 1 {
			return action.Refuse("type a number from 1 up", "")
		}
		revoke := func(ctx context.Context) error { return m.env.Client.RevokeGroupInvite(ctx, g.ID, old.ID) }
		return action.After("Asking the host…", revoke, action.Steps{action.Close{All: true}, m.oneLink(g, uses)})
	})
}
