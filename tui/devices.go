package tui

import (
	"cmp"
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// firstDevice reports whether this device signs for the account.
func firstDevice(m *model) bool { return !m.account.Linked }

func linkedDevice(m *model) bool { return m.account.Linked }

func (m *model) showDevices(string) tea.Cmd {
	d := &dialog.Dialog{Title: "Devices", Empty: "Asking your relay…"}
	if firstDevice(m) {
		d.Choices = []dialog.Choice{{Key: "l", Label: "link a new one", Run: func() tea.Cmd { return m.linkDevice("") }}}
	} else {
		d.Body = []dialog.Para{dim("Only your first device links and removes others. If it is lost, this one can take its place.")}
		d.Choices = []dialog.Choice{{Key: "p", Label: "make this the first", Run: func() tea.Cmd { return m.promoteDevice("") }}}
	}
	d.Choices = append(d.Choices,
		dialog.Choice{Key: "w", Label: "wake-ups", Run: func() tea.Cmd { return m.showWakeUps(d) }},
		dialog.Choice{Key: "r", Label: "refresh", Run: func() tea.Cmd { return d.Reload() }},
	)
	return live(m, d, m.client.Devices, func(devices []client.Device) {
		var items []dialog.Item
		for _, device := range devices {
			items = append(items, m.deviceItem(device))
		}
		d.SetItems(items)
	})
}

// promoteDevice asks for the phrase, and then shows the devices, where the lost one can be removed.
func (m *model) promoteDevice(string) tea.Cmd {
	phrase := dialog.NewField("Recovery phrase", "", maxNote)
	phrase.Placeholder = "The 24 words, in order"
	d := &dialog.Dialog{Title: "Make this the first device", Fields: []*dialog.Field{phrase}, Body: text(
		"For when your first device is lost. This one keeps its history and your other devices, and can then remove the lost one.")}
	d.Choices = dialog.Enter("continue", func() tea.Cmd {
		typed := phrase.Value()
		promote := func(ctx context.Context) (client.Account, error) {
			if err := m.client.PromoteDevice(ctx, typed); err != nil {
				return client.Account{}, err
			}
			return m.client.Account(ctx)
		}
		return ask(m, d, "Working…", promote, func(account client.Account) tea.Cmd {
			m.account, m.dialogs = account, nil
			show := m.showDevices("")
			if m.status.Connection == client.Offline {
				m.say("This device is the first now. If your relay ran on the lost one, /move comes next.")
			} else {
				m.say("This device is the first now. Remove the lost one here.")
			}
			return show
		})
	})
	return m.push(d)
}

func (m *model) deviceItem(device client.Device) dialog.Item {
	name := cmp.Or(device.Name, "Unnamed")
	item := dialog.Item{ID: device.ID, Label: name, Right: "offline"}
	if device.First {
		item.Label += " (first)"
	}
	switch {
	case device.Current:
		item.Right, item.Tone = "this device", theme.Accent
	case device.Presence == client.PresenceOnline:
		item.Right, item.Tone = "● online", theme.Good
	case device.Presence == client.PresenceMaybeOffline:
		item.Right, item.Tone = "? maybe offline", theme.Warn
	case !device.LastSeen.IsZero():
		item.Right = "last seen " + words.Moment(device.LastSeen, m.when())
	case device.Presence == client.PresenceUnknown:
		item.Right = "not known"
	}
	item.Choices = []dialog.Choice{{Key: "n", Label: "rename", Run: func() tea.Cmd {
		return m.setting("Name of the device", "Only your own devices see it.", device.Name, "", "Renamed.", func(name string) job {
			return func(ctx context.Context) error { return m.client.NameDevice(ctx, device.ID, name) }
		})
	}}}
	if firstDevice(m) && !device.Current {
		item.Choices = append(item.Choices, dialog.Choice{Key: "x", Label: "remove", Run: func() tea.Cmd {
			return m.confirm("Remove "+name+"?", "It loses access at once, and your contacts need do nothing. What it has stored stays on it.",
				"remove", "Removed.", func(ctx context.Context) error { return m.client.RemoveDevice(ctx, device.ID) })
		}})
	}
	return item
}

func (m *model) showWakeUps(from *dialog.Dialog) tea.Cmd {
	const about = "A UnifiedPush or ntfy address, or nothing. Your relay posts to it, with no content, when a message comes while this device is not answering."
	return ask(m, from, "Working…", m.client.PushAddress, func(address string) tea.Cmd {
		return m.prompt("Wake-ups", about, address, maxNote, func(d *dialog.Dialog, address string) tea.Cmd {
			return m.finish(d, "Saved.", func(ctx context.Context) error { return m.client.SetPushAddress(ctx, address) })
		})
	})
}

// linkDevice says what linking gives away, and mends a relay that the new device could not reach.
func (m *model) linkDevice(string) tea.Cmd {
	passphrase := secretField("Passphrase")
	d := &dialog.Dialog{Title: "Link a new device"}
	if m.account.Protection == client.ByPassphrase {
		d.Fields = []*dialog.Field{passphrase}
	}
	d.Reload = func() tea.Cmd {
		d.Body = text("It gets your contacts, groups and history, and can write as you. Link only a device of your own.")
		d.Choices = dialog.Enter("make a link", func() tea.Cmd {
			typed := passphrase.Text()
			passphrase.SetText("")
			offer := func(ctx context.Context) (client.DeviceLink, error) { return m.client.LinkDevice(ctx, typed) }
			return ask(m, d, "Making a link…", offer, func(link client.DeviceLink) tea.Cmd {
				m.close(d)
				return m.awaitDevice(link)
			})
		})
		if home := m.account.Home; !home.Reach.Far() {
			d.Body = append(d.Body, dialog.Para{}, warning("Your relay can be reached from "+words.Reach(home.Reach)+", so a computer elsewhere cannot use the link yet."))
			if home.Embedded {
				d.Choices = append(d.Choices, dialog.Choice{Key: "ctrl+s", Label: "widen its reach", Run: func() tea.Cmd { return m.chooseReach("", m.reloadDialogs) }})
			}
			d.Choices = append(d.Choices, dialog.Choice{Key: "ctrl+g", Label: "move first", Run: func() tea.Cmd { return m.showMove("") }})
		}
		return nil
	}
	return m.push(d)
}

// awaitDevice shows a link until a device uses it. Closing the dialog withdraws it.
func (m *model) awaitDevice(link client.DeviceLink) tea.Cmd {
	ctx, cancel := context.WithCancel(m.ctx)
	refuse := func() tea.Cmd {
		cancel()
		return m.do("", func(ctx context.Context) error { return m.client.RefuseDevice(ctx, link.ID) })
	}
	d := &dialog.Dialog{Title: "Link a new device", Bare: true, Escape: "withdraw the link", Dismissed: refuse}
	m.present(d, "On the new device, start Godwit and paste this link where it asks for your name.", link.Link,
		"It works once, until "+words.Clock(link.Expires, m.when())+". Waiting for the new device…", "")
	wait := func(ctx context.Context) (client.DeviceOffer, error) { return m.client.AwaitDevice(ctx, link.ID) }
	return tea.Batch(m.push(d), call(ctx, wait, func(offer client.DeviceOffer, err error) tea.Cmd {
		if ctx.Err() != nil {
			return nil
		}
		if m.close(d); err != nil {
			m.failIn(m.top(), err)
			return nil
		}
		approve := &dialog.Dialog{Title: "Link “" + inert.Line(offer.Name) + "”?", Escape: "refuse", Dismissed: refuse, Body: []dialog.Para{
			{Text: "Approve only if the new device shows this same code. If it does not, somebody else has used the link."},
			{},
			{Text: offer.Code, Tone: theme.Strong},
		}}
		approve.Choices = []dialog.Choice{{Key: "y", Label: "the codes match", Run: func() tea.Cmd {
			cancel()
			return m.finish(approve, "Linked. Its history follows in the background.", func(ctx context.Context) error {
				_, err := m.client.ApproveDevice(ctx, link.ID)
				return err
			})
		}}}
		return m.push(approve)
	}))
}

// transferLine says how the history for a new device is getting on.
func transferLine(t client.Transfer) string {
	line := "Receiving your history from your first device"
	if t.Sending {
		line = "Sending your history to the new device"
	}
	return line + "  " + words.Bar(int64(t.Done), int64(t.Total)) + "  " + words.Sentence(t.Problem)
}
