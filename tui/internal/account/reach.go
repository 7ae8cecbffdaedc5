package account

import (
	"context"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// ChoosesReach reports whether it is up to the user how far they can be reached.
func (m *Model) ChoosesReach() bool {
	return m.env.Account.Home.Embedded || m.env.Status.Reach.Chosen == client.OverTor
}

// ReachRows lists the answers to who should be able to reach the user, the narrowest first.
func ReachRows(choose func(client.Reach) action.Step) []action.Row {
	return action.Rows(words.ReachChoices, func(c words.ReachChoice) action.Row {
		return action.Row{ID: string(c.Reach), Label: c.Who, Detail: c.About, Choices: action.Enter("choose", func() action.Step { return choose(c.Reach) })}
	})
}

// Reach shows and changes how far the user's own relay can be reached.
func (m *Model) Reach(t action.Target) action.Step {
	choose := func(reach client.Reach) action.Step {
		return m.setReach(reach, func(r client.Reachability) action.Step {
			done := "You can be reached from " + words.Reach(r.Reach) + ". " + words.ReachTrouble(r)
			if r.Embedded && r.Chosen == client.Internet {
				done += " Your links show your IP address."
			}
			return action.Done{Text: strings.Join(strings.Fields(done), " ")}
		})
	}
	if word, _ := words.First(t.Arg); word != "" && word != "choose" { // which is plain mode's word for a row
		return choose(client.Reach(word))
	}
	p := m.reachPage("", 0, choose)
	p.View = true
	return p
}

// Widen asks for more reach, says the reason if there is one, and then goes on.
func (m *Model) Widen(reason string, then func() action.Step) action.Step {
	return m.reachPage(reason, 1, func(reach client.Reach) action.Step {
		return m.setReach(reach, func(r client.Reachability) action.Step {
			if !r.Works() && r.Progress == "" {
				return action.Again{}
			}
			return action.Steps{action.Close{}, then()}
		})
	})
}

func (m *Model) setReach(reach client.Reach, then func(client.Reachability) action.Step) action.Step {
	return action.Fetch("Setting it up…", func(ctx context.Context) (client.Reachability, error) {
		if err := m.env.Client.SetReach(ctx, reach); err != nil {
			return client.Reachability{}, err
		}
		return m.env.Client.Reachability(ctx)
	}, func(r client.Reachability) action.Step {
		m.env.Status.Reach = r
		return then(r)
	})
}

// reachPage leaves out the narrowest skip answers.
func (m *Model) reachPage(reason string, skip int, choose func(client.Reach) action.Step) *action.Page {
	p := &action.Page{Title: "Who do you want to talk to?", Width: 68, Select: string(m.env.Status.Reach.Chosen)}
	p.Refresh = func() {
		r := m.env.Status.Reach
		p.Body = []action.Para{action.Fact("Now", "From "+words.Reach(r.Reach))}
		if reason != "" {
			p.Body = []action.Para{action.Warning(words.Sentence(reason))}
		} else if r.Reach != client.ThisComputer {
			p.Body = append(p.Body, action.Fact("At", inert.Line(strings.Join(r.Addresses, " "))))
		}
		if trouble := words.ReachTrouble(r); trouble != "" {
			p.Body = append(p.Body, action.Warning(trouble))
		}
		p.Rows = ReachRows(choose)[skip:]
		for i := range p.Rows {
			if p.Rows[i].ID == string(r.Chosen) {
				p.Rows[i].Right, p.Rows[i].Tone = "chosen", theme.Accent
			}
		}
	}
	return p
}
