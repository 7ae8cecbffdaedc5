package channelhost

import (
	"strings"
	"testing"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/limiter"
	"github.com/godwit-im/godwit/storage/relaystore"
)

var attachment = quote(protocol.ContentReference{URI: "https://files.example/a", ContentType: "image/png", Size: 1})

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

// contentRefusals holds what neither a post nor an edit may have.
var contentRefusals = map[string]refusal{
	"another type":          bad("$type", quote(channel.TypeDelete)),
	"a context":             bad("$context", quote(network)),
	"a blank body":          bad("body", text(" \n")),
	"no media type":         bad("body", `{"text":"x"}`),
	"another charset":       bad("body", `{"text":"x","content_type":"text/plain; charset=latin1"}`),
	"a null inside":         bad("extra", `{"a":null}`),
	"an attachment twice":   bad("attachments", "["+attachment+","+attachment+"]"),
	"an attachment by HTTP": bad("attachments", "["+strings.Replace(attachment, "https", "http", 1)+"]"),
	"a malformed hash":      bad("attachments", "["+strings.Replace(attachment, "sha256", "sha512", 1)+"]"),
	"too deep for a page":   bad("extra", nested(13)),
	"over 64 KiB":           refused(protocol.RequestTooLarge, "extra", letters(channel.MaxContentSize)),
	"an unknown channel":    refused(protocol.NotFound, "channel_id", `"chan_AAECAwQFBgcICQoLDA0ODw"`),
}

func TestPost(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		owner, moderator, reader := r.user(), r.user(), r.user()
		id := owner.create(moderator)
		for name, c := range contentRefusals {
			r.Want(c.code, owner.post(id, c.changes...), name)
		}
		r.Want(protocol.BadRequest, owner.post(id, "body", "", "attachments", "[]"), "no content")
		r.Want(protocol.BadRequest, owner.post(id, "attachments", "null"), "null attachments")
		r.Want(protocol.BadRequest, owner.post(id, "message_id", `"1"`), "a malformed ID")
		r.Want(protocol.Forbidden, reader.post(id), "by a reader")
		_, err := r.deviceOf(owner.Key).send(owner.newPost(id))
		r.Want(protocol.InvalidSignature, err, "signed by another device")
		_, err = owner.send(owner.newPost(id).With("extra", protocol.Doc("1")))
		r.Want(protocol.InvalidSignature, err, "with a field added")
		owner.wantTimeline(id, 0)

		full := moderator.newPost(id, "body", `{"content_type":"text/x-future","text":"<script>"}`, "deep", nested(12), "extra", `""`)
		full = moderator.Sign(full, "extra", letters(channel.MaxContentSize-len(full)))
		must(moderator.send(full))
		r.Want("", owner.post(id, "body", "", "attachments", "["+attachment+"]"), "an attachment alone")
		if e := reader.timeline(id); len(e) != 3 || !e[1].Payload.Equal(full) || e[1].Author != moderator.Cert.Account {
			r.Errorf("the timeline is %v", sequences(e))
		}
	})
}

func TestRepeatedPost(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		owner, moderator := r.user(), r.user()
		id := owner.create(moderator)
		post := moderator.newPost(id)
		repeat := func(when string) {
			r.Helper()
			if sequence, err := moderator.send(post); sequence != 1 {
				r.Fatalf("%s: got %d, %v", when, sequence, err)
			}
			_, err := moderator.send(moderator.Sign(post, "extra", "1"))
			r.Want(protocol.StateConflict, err, "other content "+when)
		}
		repeat("at first")
		repeat("again")
		if sequence := must(owner.send(owner.Sign(post))); sequence != 2 {
			r.Errorf("another account's post with that ID is at %d", sequence)
		}
		r.Want("", owner.delete(id, 1), "deleting")
		repeat("after deletion")
		r.Want("", owner.rename(id, "no moderators"), "dismissing")
		r.Retention = day
		r.Restart()
		r.Pass(29 * day)
		repeat("after dismissal, and with less retention")
		r.Want(protocol.Forbidden, moderator.post(id), "a new post")
		owner.wantTimeline(id, 0, 2, 3, 4)
	})
}

func TestEdit(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		owner, moderator, reader := r.user(), r.user(), r.user()
		id := owner.create(moderator)
		r.Want("", owner.post(id, "attachments", "["+attachment+"]", "tag", `{"a":1,"b":2}`), "posting")
		for name, c := range contentRefusals {
			r.Want(c.code, owner.edit(id, 1, append([]string{"body", text("x")}, c.changes...)...), name)
		}
		r.Want(protocol.BadRequest, owner.edit(id, 1), "no change given")
		r.Want(protocol.BadRequest, owner.edit(id, 1, "body", "null", "attachments", "null"), "nothing left")
		r.Want(protocol.BadRequest, owner.edit(id, 1, "message_id", "null"), "a post's own field")
		r.Want(protocol.Forbidden, reader.edit(id, 1, "body", text("x")), "by a reader")
		r.Want(protocol.InvalidSignature, moderator.Do(channel.MethodEdit, owner.about(channel.TypeEdit, id, 1, "tag", "1")), "another's edit")
		r.Want("", owner.edit(id, 1, "body", text("hello"), "absent", "null"), "changing nothing")
		owner.wantTimeline(id, 0, 1)

		for _, changes := range [][]string{{"body", "null"}, {"tag", `{"a":3}`}, {"body", text("new"), "attachments", "null"}} {
			r.Want("", moderator.edit(id, 1, changes...), "editing another's post")
			r.Want("", moderator.edit(id, 1, changes...), "the same again")
			r.Restart()
		}
		events := reader.timeline(id)
		state := events[1].Post.State()
		for _, e := range events[2:] {
			state = must(state.Apply(*e.Edit))
		}
		if want := `{"body":` + text("new") + `,"tag":{"a":3}}`; len(events) != 5 || quote(state) != want {
			r.Errorf("after %v the post is %s", sequences(events), quote(state))
		}
	})
}

func TestDeleteAndTargets(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		owner, moderator, reader := r.user(), r.user(), r.user()
		id := owner.create(moderator)
		r.Want("", protocol.First(owner.post(id), owner.post(id), owner.edit(id, 1, "a", "1"), owner.edit(id, 2, "a", "1")), "writing")
		r.Want(protocol.Forbidden, reader.delete(id, 1), "by a reader")
		r.Want(protocol.BadRequest, owner.delete(id, 1, "reason", `""`), "an empty reason")
		r.Want(protocol.InvalidSignature, moderator.Do(channel.MethodDelete, owner.about(channel.TypeDelete, id, 1)), "another's deletion")
		r.Want("", moderator.delete(id, 1, "reason", `"off topic"`), "deleting another's post")
		for sequence, code := range map[int64]protocol.Code{
			-1: protocol.BadRequest, 0: protocol.BadRequest, 1: protocol.StateConflict,
			3: protocol.NotFound, 4: protocol.BadRequest, 5: protocol.BadRequest, 6: protocol.NotFound,
		} {
			r.Want(code, owner.delete(id, sequence), "deleting "+quote(sequence))
			r.Want(code, owner.edit(id, sequence, "a", "2"), "editing "+quote(sequence))
			r.Want(code, reader.report(id, sequence, "spam"), "reporting "+quote(sequence))
		}
		reader.wantTimeline(id, 0, 2, 4, 5)
	})
}

func (r *rig) reports(cursor string, limit int) []Reported {
	return must(core.View(r.Context(), r.Env.Store, func(v relaystore.Reader) ([]Reported, error) { return Reports(v, cursor, limit) }))
}

func TestReports(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		r.limits.reporters, r.limits.reports = 2, limiter.Rate{PerSecond: 1e-6, Burst: 3}
		r.Restart()
		owner, reader := r.user(), r.user()
		id := owner.create()
		r.Want("", protocol.First(owner.post(id), owner.post(id), owner.edit(id, 1, "body", text("edited"))), "writing")
		r.Want(protocol.BadRequest, reader.report(id, 1, " "), "a blank reason")
		r.Want(protocol.BadRequest, reader.report(id, 1, strings.Repeat("x", 1025)), "a long reason")
		r.Want("", protocol.First(reader.report(id, 1, "spam"), reader.report(id, 2, "rude"), owner.report(id, 2, "oops")), "reporting")
		r.Want(protocol.RateLimited, r.user().report(id, 2, "me too"), "one reporter too many")
		r.Pass(day)
		laptop := r.deviceOf(reader.Key)
		r.Want("", laptop.report(id, 1, "fraud"), "reporting again")
		r.Want(protocol.RateLimited, reader.report(id, 1, "and again"), "too often")
		owner.wantTimeline(id, 0, 1, 2, 3)

		r.Restart()
		first := r.reports("", 1)[0]
		if first.Reason != "fraud" || first.Device != laptop.Cert.ID(network) || first.At != r.Now().Unix() || first.Post.Body.Text != "edited" {
			r.Errorf("the first report is %+v", first)
		}
		if rest := r.reports(first.Cursor, 10); len(rest) != 2 || rest[0].Sequence != 2 {
			r.Errorf("the rest are %+v", rest)
		}
		r.Want("", owner.delete(id, 2), "deleting")
		if left := r.reports("", 10); len(left) != 1 {
			r.Errorf("after a deletion: %+v", left)
		}
	})
}

func TestQuotasRefuseAndNeverEvict(t *testing.T) {
	r := newRig(t, false)
	r.limits.channelBytes, r.limits.edits, r.limits.postBytes = 40_000, 2, 12_000
	r.Restart()
	owner, moderator := r.user(), r.user()
	id := owner.create(moderator)
	r.Want("", protocol.First(owner.post(id), owner.edit(id, 1, "a", letters(8000))), "writing")
	r.Want(protocol.RateLimited, owner.edit(id, 1, "b", letters(8000)), "growing a post")
	r.Want("", owner.edit(id, 1, "b", "1"), "a second edit")
	r.Want(protocol.RateLimited, owner.edit(id, 1, "b", "2"), "a third edit")
	var err error
	for err == nil {
		err = moderator.post(id)
	}
	if r.Want(protocol.RateLimited, err, "filling the channel"); protocol.ReasonOf(err) != channel.ReasonQuota || owner.timeline(id)[1].Sequence != 1 {
		t.Errorf("got %v", err)
	}
	r.Want("", owner.rename(id, "no moderators"), "dismissing, though full")
	r.Want("", owner.delete(id, 1), "deleting, though full")
	r.Want("", owner.post(id), "after deleting")
}
