package grouphost

import (
	"slices"
	"testing"
	"time"

	"github.com/godwit-im/godwit/internal/hostwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

func (u *user) window(messages ...group.Envelope) ([]int64, error) {
	var w hostwire.Window
	for _, m := range messages {
		w.Messages = append(w.Messages, m.JSON())
	}
	taken, err := ask[hostwire.Taken](u, hostwire.SendToGroup, w)
	return taken.Sequences, err
}

func TestAWindowStopsAtItsFirstRefusal(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		o, other := r.owner, r.join(group.RoleMember)
		a, b, c, stale := o.message(1, 10), o.message(1, 10), o.message(1, 10), o.message(0, 10)
		r.equal("up to a stale one", must(o.window(a, stale, b)), []int64{2})
		r.refused(protocol.StateConflict, "from a stale one on", func() error { return refusal(o.window(stale, b)) })
		r.equal("up to another's", must(o.window(a, b, other.message(1, 10), c)), []int64{2, 3})
		r.equal("with repeats", must(o.window(a, b, c, c)), []int64{2, 3, 4, 4})
		r.equal("messages", o.messages(), []int64{2, 3, 4})
		r.refused(protocol.Forbidden, "from a stranger", func() error {
			stranger := r.user()
			return refusal(stranger.window(stranger.message(1, 10), stranger.message(1, 10)))
		})
		r.Want(protocol.BadRequest, refusal(o.window()), "an empty window")
		r.Want(protocol.BadRequest, refusal(o.window(slices.Repeat([]group.Envelope{a}, hostwire.MaxWindow+1)...)), "a long one")
	})
}

func TestAWindowIsChargedForWhatIsTaken(t *testing.T) {
	t.Parallel()
	r := newRig(t, true)
	r.limits.senderBytes = 5000
	r.Restart()
	o := r.owner
	r.equal("within the quota", must(o.window(o.message(0, 1200), o.message(0, 1200), o.message(0, 1200), o.message(0, 1))), []int64{1, 2})
	r.Pass(r.Retention + time.Minute)
	r.equal("bytes once those have expired", must(read(r.Context(), r.host, r.group, func(v view) (int64, error) { return v.MessageBytes, nil })), int64(0))
}

func TestSurvey(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		o, member := r.owner, r.join(group.RoleMember)
		m := o.message(1, 10)
		last := must(o.submit(m))
		at := hostwire.Position{ID: string(r.group), Sequence: &last, Digest: r.host.Network.Hash(m.JSON())}
		want := func(what string, u *user, at hostwire.Position, news, requests bool) {
			answer := must(ask[hostwire.Answer](u, hostwire.SurveyGroups, hostwire.Question{Chats: []hostwire.Position{at}}))
			r.equal(what, []bool{len(answer.News) > 0, len(answer.Requests) > 0}, []bool{news, requests})
		}
		want("at the end", o, at, false, false)
		want("behind", o, hostwire.Position{ID: at.ID, Sequence: new(last - 1)}, true, false)
		want("just past the end", o, hostwire.Position{ID: at.ID, Sequence: new(last + 1)}, true, false)
		want("far past it", o, hostwire.Position{ID: at.ID, Sequence: new(last + 9)}, true, true)
		want("after another event", o, hostwire.Position{ID: at.ID, Sequence: &last, Digest: protocol.Digest{1}}, true, false)
		want("without a position", o, hostwire.Position{ID: at.ID}, true, true)
		want("to a new device", o.otherDevice(), at, true, true)
		want("to a stranger", r.user(), at, true, true)

		must(member.askRecovery())
		want("a recovery, to the owner", o, at, false, true)
		r.Want("", o.reject(group.MethodRecoveryReject, member), "rejecting")
		r.Want("", r.user().apply(o.invite(group.InviteBody{})), "applying")
		want("an application, to the owner", o, at, false, true)
		want("to a member", member, at, false, false)

		r.Pass(r.Retention + time.Minute)
		want("once the event has expired", member, at, false, false)
		at.Lasting = true
		want("if it cannot have", member, at, true, false)

		for what, chats := range map[string][]hostwire.Position{"no ID": {{ID: "x"}}, "too many": slices.Repeat([]hostwire.Position{at}, hostwire.MaxChats+1)} {
			r.Want(protocol.BadRequest, o.Do(hostwire.SurveyGroups, hostwire.Question{Chats: chats}), what)
		}
	})
}

func TestASurveySubscribesToWhatItMay(t *testing.T) {
	t.Parallel()
	r := newRig(t, true)
	member, foreign := r.join(group.RoleMember), r.owner.creation()
	r.Want("", r.owner.Do(group.MethodCreate, foreign), "creating")
	question := hostwire.Question{Subscribe: true, Chats: []hostwire.Position{{ID: string(foreign.Create.Group)}, {ID: string(r.group)}}}
	r.equal("unsubscribed", must(ask[hostwire.Answer](member, hostwire.SurveyGroups, question)).Unsubscribed, []string{string(foreign.Create.Group)})
	must(r.owner.send())
	for member.Receive().Notification.Method != group.NotifyTimeline {
		continue
	}
}
