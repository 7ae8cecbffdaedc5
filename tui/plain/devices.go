package plain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/words"
)

func (s *session) devices(ctx context.Context, arg string) error {
	switch word, rest := firstWord(arg); {
	case arg == "":
		return s.listDevices(ctx)
	case word == "remove" && rest != "":
		if err := s.confirm("Remove the device %s? It loses access at once, and keeps what it has stored.", rest); err != nil {
			return err
		}
		return s.do(ctx, "Removed.", func(ctx context.Context) error { return s.client.RemoveDevice(ctx, rest) })
	case word == "rename" && rest != "":
		name, err := s.needed("", "What is its new name?")
		if err != nil {
			return err
		}
		return s.do(ctx, "Renamed.", func(ctx context.Context) error { return s.client.NameDevice(ctx, rest, name) })
	case word == "wake" && rest != "":
		if strings.EqualFold(rest, "off") {
			rest = ""
		}
		return s.do(ctx, "Changed.", func(ctx context.Context) error { return s.client.SetPushAddress(ctx, rest) })
	}
	return refusal("that is not something to do with devices", "give remove or rename and a device's name, or wake and a UnifiedPush address or off")
}

func (s *session) listDevices(ctx context.Context) error {
	list, err := s.client.Devices(ctx)
	for _, d := range list {
		s.say("Device: %s%s.", cmp.Or(d.Name, d.ID), when{
			{d.Current, "this one"}, {d.First, "the first"},
			{!d.Current && d.Presence != client.PresenceUnknown, strings.ReplaceAll(string(d.Presence), "_", " ")},
			{!d.Current && !d.LastSeen.IsZero(), "last seen " + s.moment(d.LastSeen)},
		}.words())
	}
	if s.status.Removed == "" && slices.ContainsFunc(list, func(d client.Device) bool { return d.Current && !d.First }) {
		s.say("If the first is lost, /promote lets this one take its place.")
	}
	return err
}

func (s *session) promoteDevice(ctx context.Context, _ string) error {
	account, err := s.client.Account(ctx)
	if err != nil {
		return err
	}
	if !account.Linked {
		return refusal("this is the first device already", "")
	}
	phrase, err := s.askPhrase()
	if err != nil {
		return err
	}
	const done = "This device is the first now. /devices remove NAME removes the lost one. If your relay ran on that, /move comes first."
	return s.do(ctx, done, func(ctx context.Context) error { return s.client.PromoteDevice(ctx, phrase) })
}

func (s *session) linkDevice(ctx context.Context, _ string) error {
	passphrase, err := s.passphrase(ctx)
	if err != nil {
		return err
	}
	link, err := within(ctx, func(ctx context.Context) (client.DeviceLink, error) { return s.client.LinkDevice(ctx, passphrase) })
	if err != nil {
		return err
	}
	s.cautionOf(link.Reach)
	s.say("On the new device, paste the link on the next line where Godwit asks for your name. An empty line here withdraws it.")
	s.say("%s", link.Link)
	offer, err := untilTyped(ctx, s.console, func(ctx context.Context) (client.DeviceOffer, error) { return s.client.AwaitDevice(ctx, link.ID) })
	if err == nil {
		err = s.confirm("The device %s asks to join, and will get all of your history. Does it show the code %s?", offer.Name, offer.Code)
	}
	if err != nil {
		_ = s.do(ctx, "", func(ctx context.Context) error { return s.client.RefuseDevice(ctx, link.ID) }) // or it expires
		return err
	}
	return s.do(ctx, "Linked. Its history follows in the background.", func(ctx context.Context) error {
		_, err := s.client.ApproveDevice(ctx, link.ID)
		return err
	})
}

// joinAccount makes this a further device of an account.
func (s *session) joinAccount(ctx context.Context, link string) (err error) {
	if s.options.Join == nil {
		return refusal("a device cannot be linked from here", "")
	}
	joining := client.Joining{Link: link, ShowCode: func(code string) {
		s.say("The code is %s. Approve on your first device only if that shows the same.", code)
	}}
	if joining.Passphrase, err = s.askNewPassphrase(); err == nil {
		s.client, err = s.options.Join(ctx, joining)
	}
	return err
}

// transferWords changes only with each quarter of the way, so that it is not told too often.
func transferWords(t *client.Transfer) string {
	if t == nil {
		return ""
	}
	quarters := 4 * t.Done / max(t.Total, 1)
	return map[bool]string{true: "Sending history to your new device", false: "Receiving history"}[t.Sending] + when{
		{quarters > 0, fmt.Sprintf("%d percent of %s", 25*quarters, words.Count(t.Total, "message"))}, {t.Problem != "", "held up: " + t.Problem},
	}.words() + "."
}
