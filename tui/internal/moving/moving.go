// Package moving has the pages that moving an account, a group and a channel share: the choice of a
// relay, what it offers, and the checklist.
package moving

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Picker asks for a relay: by its link, or from those that the user knows.
type Picker struct {
	Title string
	// Now says where the thing to be moved is.
	Now string
	// Typed is a link that came with the command. It is taken without asking.
	Typed string
	// OfferHome lists the user's home relay first. Its link is empty.
	OfferHome bool
	// Inspect is given the link that was chosen.
	Inspect func(link string) *action.Call
}

// Page returns the question.
func (k Picker) Page(env *action.Env) *action.Page {
	field := &action.Field{Placeholder: "Paste a relay's link", Text: k.Typed, Kind: action.Link}
	look := func(picked string) []action.Choice {
		return action.Enter("look at it", func() action.Step {
			link := cmp.Or(field.Text, picked)
			if strings.EqualFold(link, client.Embedded) {
				link = client.Embedded
			}
			call := k.Inspect(link)
			call.OverTor = client.LinkReach(link) == client.OverTor
			return call
		})
	}
	p := &action.Page{
		Title: k.Title, Fields: []*action.Field{field}, Choices: look(""), Escape: "cancel", Submit: k.Typed != "",
		Body: action.Text(k.Now + " Nothing changes until you confirm."),
	}
	if p.Submit {
		return p
	}
	row := func(heading, link string, r client.Relay) action.Row {
		return action.Row{ID: r.Link, Heading: heading, Label: words.Capital(words.RelayName(r)), Right: words.Reach(r.Reach), Choices: look(link)}
	}
	show := func(relays []client.Relay) {
		home := env.Account.Home
		p.Rows = nil
		if k.OfferHome {
			p.Rows = append(p.Rows, row("Or take your home relay", "", home))
		}
		for _, r := range relays {
			if r.ID != home.ID {
				p.Rows = append(p.Rows, row("Or pick one that you know", r.Link, r))
			}
		}
	}
	show(nil)
	return action.Live(p, env.Client.Relays, show)
}

// Facts describes a relay that has been inspected.
func Facts(r client.Relay) []action.Para {
	return []action.Para{
		action.Fact("Address", inert.Line(r.Endpoint)),
		action.Fact("Distance", fmt.Sprintf("%d ms there and back", max(r.RoundTripMillis, 1))),
		action.Fact("Reachable", "From "+words.Reach(r.Reach)),
		action.Fact("Offers", offers(r)),
	}
}

func offers(r client.Relay) string {
	text := "Keeps waiting messages for " + words.Count(r.RetentionDays, "day")
	switch {
	case r.Groups && r.Channels:
		text += "; hosts groups and channels"
	case r.Groups:
		text += "; hosts groups"
	case r.Channels:
		text += "; hosts channels"
	}
	return text
}

// Background ends a checklist that is under way.
var Background = action.Dim("It goes on in the background, and after a restart.")

// Checklist returns a line for each step. current indexes the one that is under way, or has stopped.
func Checklist(steps []string, current int, stopped bool) (body []action.Para) {
	for i, step := range steps {
		switch {
		case i < current:
			body = append(body, line("✓", "Done", theme.Good, step))
		case i > current:
			body = append(body, line("○", "To do", theme.Dim, step))
		case stopped:
			body = append(body, Stopped(step))
		default:
			body = append(body, line("◌", "Now", theme.Strong, step))
		}
	}
	return body
}

// Stopped returns the line of a step that has failed.
func Stopped(step string) action.Para { return line("✗", "Stopped", theme.Bad, step) }

func line(mark, state string, tone theme.Tone, step string) action.Para {
	step = inert.Line(step)
	return action.Para{Text: mark + " " + words.Capital(step), Tone: tone, Spoken: state + ": " + step + "."}
}
