package channelhost

import (
	"slices"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
)

type refusal struct {
	code    protocol.Code
	changes []string
}

func refused(code protocol.Code, changes ...string) refusal { return refusal{code, changes} }
func bad(changes ...string) refusal                         { return refusal{protocol.BadRequest, changes} }
func letters(n int) string                                  { return quote(strings.Repeat("x", n)) }

// descriptorRefusals holds what neither a new nor a revised descriptor may have.
func descriptorRefusals(owner *user) map[string]refusal {
	var accounts []protocol.AccountID
	for range channel.MaxModerators + 1 {
		accounts = append(accounts, network.Account([20]byte{byte(len(accounts))}))
	}
	return map[string]refusal{
		"another type":           bad("$type", quote(channel.TypePost)),
		"a context":              bad("$context", quote(network)),
		"another nonce":          bad("nonce", quote(protocol.Random(16))),
		"a short nonce":          bad("nonce", quote(protocol.Random(15))),
		"another creator":        bad("creator", quote(accounts[0])),
		"another ID":             bad("channel_id", `"chan_AAECAwQFBgcICQoLDA0ODw"`),
		"no name":                bad("name", ""),
		"a blank name":           bad("name", `"\u3000 "`),
		"a long name":            bad("name", letters(257)),
		"a blank description":    bad("description", `" "`),
		"a null description":     bad("description", "null"),
		"a long description":     bad("description", letters(4097)),
		"eleven moderators":      bad("moderators", quote(accounts)),
		"a moderator twice":      bad("moderators", quote(append(accounts[:1:1], accounts[0]))),
		"the owner as moderator": bad("moderators", quote([]protocol.AccountID{owner.Cert.Account})),
		"a negative revision":    bad("revision", "-1"),
		"closed":                 bad("status", `"closed"`),
		"another created_at":     bad("created_at", "5"),
		"over 8 KiB":             refused(protocol.RequestTooLarge, "extra", letters(channel.MaxDescriptorSize)),
	}
}

func TestCreate(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		owner := r.user()
		d := owner.describe()
		past, future := quote(r.Now().Unix()-301), quote(r.Now().Unix()+301)
		refusals := descriptorRefusals(owner)
		refusals["revision 1"] = bad("revision", "1")
		refusals["too old"] = refused(protocol.ClockSkew, "created_at", past, "updated_at", past)
		refusals["too new"] = refused(protocol.ClockSkew, "created_at", future, "updated_at", future)
		elsewhere := channel.Origin{Nonce: d.Nonce, Creator: d.Creator, RelayID: protocol.RelayID("0x" + strings.Repeat("0", 40))}
		refusals["another host"] = bad("relay_id", quote(elsewhere.RelayID), "channel_id", quote(elsewhere.ID(network)))
		for name, c := range refusals {
			r.Want(c.code, owner.Do(channel.MethodCreate, owner.Sign(d.JSON(), c.changes...)), name)
		}
		r.Want(protocol.InvalidSignature, r.deviceOf(owner.Key).Do(channel.MethodCreate, d), "signed by another device")
		r.Want(protocol.Forbidden, r.user().Do(channel.MethodCreate, d), "sent by another account")
		visitor := r.user()
		r.Visitor = visitor.Cert.Account
		r.Want(protocol.Forbidden, visitor.Do(channel.MethodCreate, visitor.describe()), "a visitor")
		_, err := owner.resolve(d.ChannelID, nil)
		r.Want(protocol.NotFound, err, "after refusals")

		full := owner.Sign(d.JSON(), "name", letters(256), "description", letters(4096), "moderators", "[]", "extra", `""`)
		full = owner.Sign(full, "extra", letters(channel.MaxDescriptorSize-len(full)))
		r.Want("", owner.Do(channel.MethodCreate, full), "exactly at every limit")
		r.Want(protocol.StateConflict, owner.Do(channel.MethodCreate, full), "again")
		e := visitor.timeline(d.ChannelID)
		if len(e) != 1 || !e[0].Payload.Equal(full) || e[0].AcceptedAt != r.Now().Unix() || !visitor.current(d.ChannelID).JSON().Equal(full) {
			r.Errorf("the timeline is %+v", e)
		}
	})
}

func TestUpdate(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		owner, moderator := r.user(), r.user()
		id := owner.create(moderator)
		first := owner.current(id)
		next := must(first.Revise(network, owner.Device, channel.Settings{Name: "renamed"}, r.Now())).JSON()
		refusals := descriptorRefusals(owner)
		refusals["an occupied revision"] = refused(protocol.StateConflict, "revision", "0")
		refusals["a skipped revision"] = refused(protocol.StateConflict, "revision", "2")
		refusals["too old"] = refused(protocol.ClockSkew, "updated_at", quote(r.Now().Unix()-301))
		for name, c := range refusals {
			r.Want(c.code, owner.Do(channel.MethodUpdate, owner.Sign(next, c.changes...)), name)
		}
		r.Want(protocol.Forbidden, moderator.Do(channel.MethodUpdate, moderator.Sign(next)), "by a moderator")
		r.Want(protocol.InvalidSignature, owner.Do(channel.MethodUpdate, next.With("name", protocol.Doc(`"x"`))), "altered")
		r.Want(protocol.NotFound, owner.Do(channel.MethodUpdate, owner.Sign(owner.describe().JSON(), "revision", "1")), "an unknown channel")
		owner.wantTimeline(id, 0)

		laptop := r.deviceOf(owner.Key)
		r.Want("", laptop.Do(channel.MethodUpdate, laptop.Sign(next)), "from another device")
		r.Want(protocol.StateConflict, laptop.Do(channel.MethodUpdate, laptop.Sign(next)), "again")
		if d := owner.current(id); !d.JSON().Equal(laptop.Sign(next)) || len(d.Moderators) != 0 {
			r.Errorf("the descriptor was not replaced whole: %s", d.JSON())
		}
		if d := must(owner.resolve(id, new(int64(0)))); !d.JSON().Equal(first.JSON()) {
			r.Errorf("revision 0 is %s", d.JSON())
		}
		for revision, code := range map[int64]protocol.Code{2: protocol.NotFound, -1: protocol.BadRequest} {
			_, err := owner.resolve(id, &revision)
			r.Want(code, err, "resolving a revision")
		}
		owner.wantTimeline(id, 0, 1)
	})
}

func TestCloseIsFinal(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		owner, moderator := r.user(), r.user()
		created := owner.describe(moderator)
		id := created.ChannelID
		r.Want("", owner.Do(channel.MethodCreate, owner.Sign(created.JSON(), "extra", `{"kept":true}`)), "creating")
		post := owner.newPost(id)
		must(owner.send(post))
		open := owner.current(id)
		closing := must(open.Close(network, owner.Device, r.Now()))
		wrongRevision, wrongTime := closing, closing
		wrongRevision.Revision++
		wrongTime.UpdatedAt++
		r.Want(protocol.Forbidden, moderator.close(id), "by a moderator")
		r.Want(protocol.StateConflict, owner.Do(channel.MethodClose, wrongRevision), "a skipped revision")
		r.Want(protocol.InvalidSignature, owner.Do(channel.MethodClose, wrongTime), "altered")
		r.Want(protocol.ClockSkew, owner.Do(channel.MethodClose, must(open.Close(network, owner.Device, r.Now().Add(day)))), "too new")
		r.Want("", owner.Do(channel.MethodClose, closing), "closing")

		r.Restart()
		final := owner.current(id)
		if final.Status != channel.Closed || final.JSON().Get("extra") == nil {
			r.Errorf("the final descriptor is %s", final.JSON())
		}
		r.Want(protocol.StateConflict, owner.Do(channel.MethodClose, closing), "closing again")
		r.Want(protocol.StateConflict, owner.Do(channel.MethodUpdate, owner.Sign(open.JSON(), "revision", "2")), "reopening")
		r.Want(protocol.StateConflict, moderator.post(id), "posting")
		r.Want(protocol.StateConflict, owner.edit(id, 1, "body", text("x")), "editing")
		r.Want(protocol.StateConflict, owner.delete(id, 1), "deleting")
		r.Want(protocol.BadRequest, owner.post(id, "body", ""), "a malformed post")
		if sequence := must(owner.send(post)); sequence != 1 {
			r.Errorf("a repeated post is at %d", sequence)
		}
		r.Want("", moderator.report(id, 1, "still public"), "reporting")
		owner.wantTimeline(id, 0, 1, 2)

		r.Pass(31 * day)
		now := quote(r.Now().Unix())
		r.Want(protocol.StateConflict, owner.Do(channel.MethodCreate, owner.Sign(created.JSON(), "created_at", now, "updated_at", now)), "creating it anew")
	})
}

func TestCloseChecksTheFinalSize(t *testing.T) {
	r := newRig(t, false)
	owner := r.user()
	id := owner.create()
	for range 8 {
		r.Want("", owner.rename(id, "news"), "renaming")
	}
	ninth := owner.Sign(owner.current(id).JSON(), "revision", "9", "extra", `""`)
	r.Want("", owner.Do(channel.MethodUpdate, owner.Sign(ninth, "extra", letters(channel.MaxDescriptorSize-len(ninth)))), "filling")
	r.Want(protocol.RequestTooLarge, owner.close(id), "revision 10 takes one byte more")
}

func TestEveryMethodNeedsADeviceSession(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		methods := []protocol.Method{channel.MethodCreate, channel.MethodResolve, channel.MethodUpdate, channel.MethodClose,
			channel.MethodPost, channel.MethodEdit, channel.MethodDelete, channel.MethodReport, channel.MethodRead}
		if r.Socket {
			methods = append(methods, channel.MethodSubscribe)
		}
		for mode, code := range map[protocol.Mode]protocol.Code{"": protocol.Unauthorized, protocol.AccountMode: protocol.Forbidden} {
			u := r.user()
			u.Mode = mode
			for _, m := range methods {
				r.Want(code, u.Do(m, protocol.None{}), m.Name)
			}
		}
		if l := r.host.Announce(protocol.Limits{}); !slices.Contains(Capabilities, protocol.CapChannelHost) || l.ChannelTimelineRetention != 30*86400 || *l.MaxChannelSubscriptions != 1000 {
			r.Errorf("announced %v and %+v", Capabilities, l)
		}
	})
}

func TestChannelsPerOwner(t *testing.T) {
	r := newRig(t, false)
	r.limits.channels = 2
	r.Restart()
	owner := r.user()
	first, _ := owner.create(), owner.create()
	r.Want(protocol.RateLimited, owner.Do(channel.MethodCreate, owner.describe()), "a third")
	r.user().create()
	r.Want("", owner.close(first), "closing")
	r.Want(protocol.RateLimited, owner.Do(channel.MethodCreate, owner.describe()), "while the closed one is retained")
	r.Pass(31 * day)
	owner.create()
}
