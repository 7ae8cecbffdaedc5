package channelhost

import (
	"slices"
	"testing"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/moduletest"
)

const (
	network = protocol.OpenNetwork
	day     = moduletest.Day
)

func must[T any](v T, err error) T { return moduletest.Must(v, err) }

// rig is a host whose limits take effect at its next restart.
type rig struct {
	*moduletest.Rig
	limits limits
	host   *Service
}

// onBothTransports runs a test over HTTPS and over WebSocket, which must behave alike.
func onBothTransports(t *testing.T, test func(*rig)) {
	t.Parallel()
	t.Run("https", func(t *testing.T) { test(newRig(t, false)) })
	t.Run("websocket", func(t *testing.T) { test(newRig(t, true)) })
}

func newRig(t *testing.T, socket bool) *rig {
	r := &rig{limits: defaultLimits}
	r.Rig = moduletest.New(t, socket, func(m *moduletest.Rig) {
		r.host = newService(m.Env, m.Accounts, r.limits)
		m.Sweeps = []core.Sweep{r.host.Sweep}
	})
	return r
}

type user struct{ *moduletest.User }

func (r *rig) user() *user                 { return r.deviceOf(neo.GenerateKey()) }
func (r *rig) deviceOf(key *neo.Key) *user { return &user{r.DeviceOf(key)} }

func ask[R any](u *user, m protocol.Method, params any) (result R, err error) {
	doc, err := u.Call(m, protocol.MustEncode(params))
	if err == nil {
		err = protocol.Decode(doc, &result)
	}
	return result, err
}

func quote[T any](v T) string { return string(protocol.MustEncode(v)) }
func text(s string) string    { return quote(protocol.Body{ContentType: protocol.PlainText, Text: s}) }

func (u *user) describe(moderators ...*user) channel.Descriptor {
	settings := channel.Settings{Name: "news"}
	for _, m := range moderators {
		settings.Moderators = append(settings.Moderators, m.Cert.Account)
	}
	return must(channel.NewDescriptor(network, u.Device, channel.Origin{Nonce: protocol.Random(16), Creator: u.Cert.Account, RelayID: u.ID}, settings, u.Now()))
}

func (u *user) create(moderators ...*user) channel.ID {
	u.Helper()
	d := u.describe(moderators...)
	u.Want("", u.Do(channel.MethodCreate, d), "creating")
	return d.ChannelID
}

func (u *user) resolve(id channel.ID, revision *int64) (channel.Descriptor, error) {
	asked := channel.ResolveParams{ChannelID: id, Revision: revision}
	resolved, err := ask[channel.Resolved](u, channel.MethodResolve, asked)
	return resolved.Descriptor, protocol.First(err, resolved.Verify(network, u.ID, asked))
}

func (u *user) current(id channel.ID) channel.Descriptor { return must(u.resolve(id, nil)) }

// rename also dismisses every moderator.
func (u *user) rename(id channel.ID, name string) error {
	return u.Do(channel.MethodUpdate, must(u.current(id).Revise(network, u.Device, channel.Settings{Name: name}, u.Now())))
}

func (u *user) close(id channel.ID) error {
	return u.Do(channel.MethodClose, must(u.current(id).Close(network, u.Device, u.Now())))
}

func (u *user) newPost(id channel.ID, changes ...string) protocol.Doc {
	return u.Sign(protocol.Doc("{}"), append([]string{"$type", quote(channel.TypePost), "channel_id", quote(id),
		"message_id", quote(protocol.NewMessageID()), "body", text("hello")}, changes...)...)
}

func (u *user) send(post protocol.Doc) (int64, error) {
	posted, err := ask[channel.Posted](u, channel.MethodPost, post)
	return posted.Sequence, err
}

func (u *user) post(id channel.ID, changes ...string) error {
	_, err := u.send(u.newPost(id, changes...))
	return err
}

func (u *user) about(typ string, id channel.ID, sequence int64, changes ...string) protocol.Doc {
	return u.Sign(must(protocol.Typed(typ, channel.Target{ChannelID: id, Sequence: sequence})), changes...)
}

func (u *user) edit(id channel.ID, sequence int64, changes ...string) error {
	return u.Do(channel.MethodEdit, u.about(channel.TypeEdit, id, sequence, changes...))
}

func (u *user) delete(id channel.ID, sequence int64, changes ...string) error {
	return u.Do(channel.MethodDelete, u.about(channel.TypeDelete, id, sequence, changes...))
}

func (u *user) report(id channel.ID, sequence int64, reason string) error {
	return u.Do(channel.MethodReport, channel.ReportParams{Target: channel.Target{ChannelID: id, Sequence: sequence}, Reason: reason})
}

// read verifies every event as a reader does.
func (u *user) read(asked channel.ReadParams) (events []channel.Verified, more bool) {
	u.Helper()
	page, err := ask[channel.Page](u, channel.MethodRead, asked)
	u.Want("", err, "reading")
	events, err = channel.Verifier{Network: network, Host: u.ID, Resolve: func(revision int64) (channel.Descriptor, error) {
		return u.resolve(asked.ChannelID, &revision)
	}}.Verify(asked, page, 0)
	u.Want("", err, "verifying the page")
	for _, e := range events {
		u.Want("", e.Fault, "verifying an event")
	}
	return events, page.HasMore
}

func (u *user) timeline(id channel.ID) []channel.Verified {
	u.Helper()
	events, _ := u.read(channel.ReadParams{ChannelID: id})
	return events
}

func sequences(events []channel.Verified) (list []int64) {
	for _, e := range events {
		list = append(list, e.Sequence)
	}
	return list
}

func (u *user) wantTimeline(id channel.ID, want ...int64) {
	u.Helper()
	if got := sequences(u.timeline(id)); !slices.Equal(got, want) {
		u.Fatalf("the timeline is %v, want %v", got, want)
	}
}
