// Package staying holds the flow that keeps Godwit online when no screen is open, and the offer of it.
package staying

import (
	"context"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/rooms"
)

// Title names the action.
const Title = "Stay online when I close this"

// Model is the service as the flows see it.
type Model struct {
	env   *action.Env
	rooms *rooms.Model
	// considered is set once it is settled whether to make the offer, and opened once the user has looked.
	considered, opened bool
}

// New returns the model of the service in env.
func New(env *action.Env, rooms *rooms.Model) *Model { return &Model{env: env, rooms: rooms} }

// Available is false where there is no service, as in the demo.
func (m *Model) Available(action.Target) bool { return m.env.Service != nil }

// OfferIsDue is true once, when others turn out to depend on this computer: the account is on the
// embedded relay, or the user owns the open group or channel. [action.Service.FirstOffer] then decides.
func (m *Model) OfferIsDue() bool {
	hosts := m.rooms.Group.Role == client.GroupOwner || m.rooms.Channel.Role == client.ChannelOwner
	if m.considered || m.env.Service == nil || !m.env.Account.Home.Embedded && !hosts {
		return false
	}
	m.considered = true
	return true
}

// Offer is the line that makes the offer.
func (m *Model) Offer() string {
	return "To stay online when you close this, type " + m.env.Shortcut("stay")
}

// OfferStands is true until the user has taken a look.
func (m *Model) OfferStands() bool { return !m.opened }

// Switch shows whether Godwit stays online, and turns that on or off.
func (m *Model) Switch(t action.Target) action.Step {
	m.opened = true
	switch strings.ToLower(strings.TrimSpace(t.Arg)) {
	case "":
		return action.Fetch("Looking…", m.env.Service.State, m.page)
	case "on":
		return m.turnOn()
	case "off":
		return m.turnOff()
	}
	return action.Refuse("staying online is either on or off", "")
}

func (m *Model) page(state action.ServiceState) action.Step {
	p := &action.Page{Title: Title, Width: 64, Escape: "leave it"}
	on := action.Choice{Key: "y", Label: "turn it on", Do: m.turnOn}
	off := action.Choice{Key: "o", Label: "turn it off", Word: "off", Do: m.turnOff}
	switch {
	case state.Running:
		p.Body, p.Choices = action.Text("On: the service is "+state.Summary+".", state.Lasts), []action.Choice{off}
	case state.Installed:
		on.Word = "on"
		p.Body = []action.Para{action.Warning("The service is " + state.Summary + ". Nothing arrives once you close this.")}
		p.Choices = []action.Choice{on, off}
	default:
		p.Body = action.Text("Off: nothing arrives while Godwit is closed.",
			"Turned on, Godwit keeps running in the background, as a service of your user. Messages arrive and notify you, and what you have queued goes out.")
		p.Choices = []action.Choice{on}
	}
	return p
}

func (m *Model) turnOn() action.Step {
	field, fields := m.env.PassphraseFields("Passphrase")
	start := func() action.Step {
		passphrase := field.Take()
		return action.Fetch("Starting…", func(ctx context.Context) (action.ServiceState, error) {
			if err := m.env.Service.TurnOn(ctx, passphrase); err != nil {
				return action.ServiceState{}, err
			}
			return m.env.Service.State(ctx)
		}, func(state action.ServiceState) action.Step {
			return action.Steps{action.Close{All: true}, action.Done{Text: "Godwit stays on when you close this. " + state.Lasts}}
		})
	}
	if fields == nil {
		return start()
	}
	return &action.Page{
		Title: Title, Fields: fields, Escape: "cancel", Choices: action.Enter("turn it on", start),
		Body: []action.Para{action.Dim("Your passphrase is not stored. After each boot the service waits until you open Godwit, or run godwit unlock.")},
	}
}

func (m *Model) turnOff() action.Step {
	return action.After("Stopping…", m.env.Service.TurnOff, action.Done{Text: "Godwit now goes offline when you close this."})
}
