package account

import (
	"cmp"
	"context"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Devices lists the account's devices.
func (m *Model) Devices(action.Target) action.Step {
	p := &action.Page{Title: "Devices", Noun: "device", Empty: "Asking your relay…", View: true}
	if m.env.Account.Linked {
		p.Body = []action.Para{action.Dim("Only your first device links and removes others. If it is lost, this one can take its place.")}
		p.Choices = []action.Choice{{Key: "p", Label: "make this the first", Word: "promote", Do: action.Go(action.Run{Name: "promote"})}}
	} else {
		p.Choices = []action.Choice{{Key: "l", Label: "link a new one", Do: action.Go(action.Run{Name: "link"})}}
	}
	p.Choices = append(p.Choices,
		action.Choice{Key: "w", Label: "wake-ups", Word: "wake", Do: m.wakeUps},
		action.Choice{Key: "r", Label: "refresh", Do: action.Go(action.Done{})},
	)
	return action.List(p, m.env.Client.Devices, m.deviceRow)
}

func (m *Model) deviceRow(device client.Device) action.Row {
	name := cmp.Or(device.Name, "Unnamed")
	row := action.Row{ID: device.ID, Label: name, Right: "offline", Names: []string{name}}
	if device.First {
		row.Label += " (first)"
	}
	switch {
	case device.Current:
		row.Right, row.Tone = "this device", theme.Accent
	case device.Presence == client.PresenceOnline:
		row.Right, row.Spoken, row.Tone = "● online", "online", theme.Good
	case device.Presence == client.PresenceMaybeOffline:
		row.Right, row.Spoken, row.Tone = "? maybe offline", "maybe offline", theme.Warn
	case !device.LastSeen.IsZero():
		row.Right = "last seen " + m.env.Moment(device.LastSeen)
	case device.Presence == client.PresenceUnknown:
		row.Right = "not known"
	}
	row.Choices = []action.Choice{{Key: "n", Label: "rename", Do: func() action.Step {
		return action.Setting{
			Title: "Name of the device", About: "Only your own devices see it.", Now: device.Name, Done: "Renamed.",
			Set: func(ctx context.Context, name string) error { return m.env.Client.NameDevice(ctx, device.ID, name) },
		}.Ask()
	}}}
	if !m.env.Account.Linked && !device.Current {
		row.Choices = append(row.Choices, action.Choice{Key: "x", Label: "remove", Do: func() action.Step {
			return action.Confirm("Remove "+name+"?", "It loses access at once, and your contacts need do nothing. What it has stored stays on it.",
				"remove", "Removed.", action.With(m.env.Client.RemoveDevice, device.ID))
		}})
	}
	return row
}

func (m *Model) wakeUps() action.Step {
	const about = "A UnifiedPush or ntfy address, or off. Your relay posts to it, with no content, when a message comes while this device is not answering."
	return action.Fetch("Working…", m.env.Client.PushAddress, func(address string) action.Step {
		return action.Prompt("Wake-ups", about, action.Field{Text: address, Kind: action.Sentence}, func(address string) action.Step {
			if strings.EqualFold(address, "off") {
				address = ""
			}
			return action.Do("Saved.", action.With(m.env.Client.SetPushAddress, address))
		})
	})
}

// Promote asks for the phrase, and then shows the devices, where the lost one can be removed.
func (m *Model) Promote(action.Target) action.Step {
	phrase := PhraseField()
	promoted := func(account client.Account) action.Step {
		m.env.Account = account
		done := "This device is the first now. Remove the lost one here."
		if m.env.Status.Connection == client.Offline {
			done = "This device is the first now. If your relay ran on the lost one, /move comes next."
		}
		return action.Steps{action.Close{All: true}, action.Run{Name: "devices"}, action.Done{Text: done}}
	}
	return &action.Page{
		Title: "Make this the first device", Fields: []*action.Field{phrase},
		Body: action.Text("For when your first device is lost. This one keeps its history and your other devices, and can then remove the lost one."),
		Choices: action.Enter("continue", func() action.Step {
			typed := phrase.Text
			return action.Fetch("Working…", func(ctx context.Context) (client.Account, error) {
				if err := m.env.Client.PromoteDevice(ctx, typed); err != nil {
					return client.Account{}, err
				}
				return m.env.Client.Account(ctx)
			}, promoted)
		}),
	}
}

// LinkDevice says what linking gives away, and offers to mend a relay that the new device could not reach.
func (m *Model) LinkDevice(action.Target) action.Step {
	passphrase, fields := m.env.PassphraseFields("Passphrase")
	makeLink := func() action.Step {
		typed := passphrase.Take()
		offer := func(ctx context.Context) (client.DeviceLink, error) { return m.env.Client.LinkDevice(ctx, typed) }
		return action.Fetch("Making a link…", offer, func(link client.DeviceLink) action.Step { return action.Steps{action.Close{}, m.awaitDevice(link)} })
	}
	p := &action.Page{Title: "Link a new device", Fields: fields}
	p.Refresh = func() {
		p.Body = action.Text("It gets your contacts, groups and history, and can write as you. Link only a device of your own.")
		p.Choices = action.Enter("make a link", makeLink)
		home := m.env.Account.Home
		if home.Reach.Far() {
			return
		}
		p.Body = append(p.Body, action.Para{}, action.Warning("Your relay can be reached from "+words.Reach(home.Reach)+", so a computer elsewhere cannot use the link yet."))
		if home.Embedded {
			p.Choices = append(p.Choices, action.Choice{Key: "ctrl+s", Label: "widen its reach", Do: func() action.Step { return m.Widen("", action.Go(action.Again{})) }})
		}
		p.Choices = append(p.Choices, action.Choice{Key: "ctrl+g", Label: "move first", Do: action.Go(action.Run{Name: "move"})})
	}
	return p
}

// awaitDevice shows a link until a device uses it. Closing the page withdraws it.
func (m *Model) awaitDevice(link client.DeviceLink) action.Step {
	refuse := func() action.Step { return action.After("", action.With(m.env.Client.RefuseDevice, link.ID), nil) }
	p := m.LinkPage("Link a new device", "On the new device, start Godwit and paste this link where it asks for your name.", link.Link,
		"It works once, until "+words.Clock(link.Expires, m.env.Now())+". Waiting for the new device…", "")
	p.Escape, p.Dismissed = "withdraw the link", refuse
	wait := func(ctx context.Context) (client.DeviceOffer, error) { return m.env.Client.AwaitDevice(ctx, link.ID) }
	p.Wait = action.Fetch("", wait, func(offer client.DeviceOffer) action.Step {
		return &action.Page{
			Title: "Link “" + offer.Name + "”?", Escape: "refuse", Dismissed: refuse,
			Body: []action.Para{
				{Text: "Approve only if the new device shows this same code. If it does not, somebody else has used the link."},
				{},
				{Text: offer.Code, Tone: theme.Strong},
			},
			Choices: []action.Choice{{Key: "y", Label: "the codes match", Do: func() action.Step {
				return action.Do("Linked. Its history follows in the background.", action.WithoutResult(m.env.Client.ApproveDevice, link.ID))
			}}},
		}
	})
	return p
}
