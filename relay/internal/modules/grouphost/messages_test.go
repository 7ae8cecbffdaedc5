package grouphost

import (
	"sync"
	"testing"
	"time"

	"github.com/godwit-im/godwit/internal/testkit/vectors"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/relay/internal/api"
)

func TestSend(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		o, member := r.owner, r.join(group.RoleMember)
		m := member.message(1, 10)
		for code, change := range map[protocol.Code][]string{
			protocol.ClockSkew:       {"created_at", quote(m.CreatedAt + 3600)},
			protocol.StateConflict:   {"epoch", "0"},
			protocol.BadRequest:      {"payload", quote(protocol.Payload{Alg: protocol.PayloadAlg})},
			protocol.RequestTooLarge: {"x", quote(protocol.Random(200 << 10))},
		} {
			r.refused(code, change[0], func() error { return refusal(member.submit(member.Sign(m.JSON(), change...))) })
		}
		var wg sync.WaitGroup
		sequences := make([]int64, 4)
		for i := range sequences {
			connection := member.otherDevice()
			connection.Device, connection.Cert = member.Device, member.Cert
			wg.Go(func() { sequences[i] = must(connection.submit(m)) })
		}
		wg.Wait()
		r.equal("concurrent copies", sequences, []int64{2, 2, 2, 2})

		r.join(group.RoleMember)
		r.Pass(day)
		r.Restart()
		r.refused("", "a repeat in a later epoch, a day later", func() error { return refusal(member.submit(m)) })
		r.equal("its sequence", must(member.submit(m)), int64(2))
		r.Want(protocol.StateConflict, refusal(member.submit(member.Sign(m.JSON(), "x", "1"))), "another message with its ID")
		r.Want("", refusal(o.submit(o.Sign(o.message(2, 1).JSON(), "message_id", quote(m.MessageID)))), "its ID from another account")
		r.Want("", o.act(group.Removal{Accounts: accounts(member)}), "removing")
		r.Want(protocol.Forbidden, refusal(member.submit(m)), "a repeat after the removal")
	})
}

func TestRetention(t *testing.T) {
	onBothTransports(t, func(r *rig) {
		o := r.owner
		m := o.message(0, 10)
		long := must(o.submit(m))
		gone := r.join(group.RoleAdmin)
		r.Want("", gone.act(group.Leave{Account: gone.account}), "leaving")
		r.Retention = day
		r.Restart()
		short := must(o.send())
		r.Pass(day)
		r.equal("at the deadline", o.messages(), []int64{long, short})
		r.Pass(time.Minute)
		r.equal("after the shorter retention", o.messages(), []int64{long})
		r.equal("the older message's key", o.epochs()[0], int64(0))
		r.equal("its repeat", must(o.submit(m)), long)
		r.Pass(29 * day)
		r.equal("after the longer", o.messages(), []int64(nil))
		r.equal("the next sequence", must(o.send()), short+1)
	})
}

func TestQuotasRefuseAndNeverEvict(t *testing.T) {
	t.Parallel()
	r := newRig(t, true)
	o, member := r.owner, r.join(group.RoleMember)
	r.limits.senderBytes, r.limits.messageBytes = 5000, 7500
	r.Restart()
	send := func(u *user) func() error { return func() error { return refusal(u.submit(u.message(1, 1200))) } }
	r.Want("", protocol.First(send(member)(), send(member)()), "sending")
	r.refused(protocol.RateLimited, "past one sender's quota", send(member))
	r.Want("", send(o)(), "sending as another")
	r.refused(protocol.RateLimited, "past the group's quota", send(o))
	r.equal("messages", len(o.messages()), 3)
	r.Pass(r.Retention + time.Minute)
	r.Want("", protocol.First(send(member)(), send(member)()), "sending once they have expired")
}

func TestLargeMessagesArePaged(t *testing.T) {
	t.Parallel()
	r := newRig(t, true)
	for range 6 {
		must(r.owner.submit(r.owner.message(0, 190<<10)))
	}
	first := must(r.owner.sync(-1, nil))
	second := must(r.owner.sync(first.Events[len(first.Events)-1].Sequence, nil))
	r.equal("pages", []any{first.HasMore, second.HasMore, len(first.Events) + len(second.Events)}, []any{true, false, 7})
}

func TestRetryVectors(t *testing.T) {
	file := vectors.Load(t, "groups-v1.json")
	var chain struct {
		Actors []struct {
			Key         protocol.Key32       `json:"signing_private_key"`
			Certificate protocol.Certificate `json:"certificate"`
		} `json:"actors"`
		Sync  group.Page       `json:"sync_response"`
		Relay protocol.RelayID `json:"relay_id"`
	}
	var section struct {
		Messages []struct {
			Name  string      `json:"name"`
			Event group.Event `json:"event"`
		} `json:"messages"`
		Cases []struct {
			Name        string       `json:"name"`
			Message     string       `json:"message"`
			Intervening string       `json:"intervening"`
			Retry       string       `json:"retry"`
			Envelope    protocol.Doc `json:"retry_envelope"`
			Mutation    string       `json:"mutation"`
			Sequence    int64        `json:"expected_sequence"`
			NewEvent    bool         `json:"expected_new_event"`
			Error       string       `json:"expected_error"`
		} `json:"retry_cases"`
	}
	file.DecodeAt(t, "/management_chain", &chain)
	file.DecodeAt(t, "/encrypted_nicknames", &section)
	events := map[string]group.Event{}
	for _, m := range section.Messages {
		events[m.Name] = m.Event
	}
	for _, c := range section.Cases {
		t.Run(c.Name, func(t *testing.T) {
			r := newRig(t, true)
			r.Network, r.ID = protocol.Network(file.Network), chain.Relay
			r.Clock.Store(events[c.Message].AcceptedAt)
			r.Restart()
			a, b := chain.Actors[0].Certificate, r.user()
			b.Cert, b.Device = chain.Actors[1].Certificate, protocol.NewDevice(chain.Actors[1].Key, protocol.Key32{})
			var create group.Operation
			r.Want("", create.UnmarshalJSON(chain.Sync.Events[0].Payload), "reading the creation")
			call := &api.Call{Session: api.Session{Account: a.Account, Device: a.ID(r.Network), Certificate: a}}
			r.Want("", r.host.create(t.Context(), call, group.CreateParams{Create: create}), "creating")
			// send puts the group where the vector has it, and submits the message from there.
			send := func(e group.Event) (head, sequence int64, err error) {
				r.Want("", r.host.write(t.Context(), create.Group, func(c *change) error {
					c.Epoch = 4
					err := protocol.First(members.Put(c.tx, key(c.id, b.Cert.Account), member{}), c.tx.Advance(c.timeline(), e.Sequence-1))
					head = must(c.r.Head(c.timeline()))
					return err
				}), "setting the group up")
				sequence, err = b.submit(e.Payload)
				return head, sequence, err
			}
			for _, name := range []string{c.Message, c.Intervening} {
				if name != "" {
					_, _, err := send(events[name])
					r.Want("", err, name)
				}
			}
			retry := events[c.Retry]
			if c.Envelope != nil {
				retry.Payload = c.Envelope
			} else if c.Mutation != "" {
				retry.Payload = b.Sign(events[c.Message].Payload, "created_at", quote(events[c.Message].AcceptedAt+1))
			}
			head, sequence, err := send(retry)
			r.Want(protocol.Code(c.Error), err, "the retry")
			r.equal("the outcome", []any{sequence, sequence > head}, []any{c.Sequence, c.NewEvent})
		})
	}
}

// BenchmarkMessageCost compares what a message costs the host in a group of 500 and in one of 50:
// from its decoded envelope to its durable commit, with nobody subscribed.
func BenchmarkMessageCost(b *testing.B) {
	var rigs []*rig
	for _, size := range []int{50, 500} {
		r := newRig(b, false)
		invite, joiners := r.owner.invite(group.InviteBody{}), make([]*user, size-1)
		for i := range joiners {
			joiners[i] = r.user()
			r.Want("", joiners[i].apply(invite), "applying")
		}
		r.Want("", r.owner.approve(joiners...), "approving")
		rigs = append(rigs, r)
	}
	var spent [2]time.Duration
	for b.Loop() {
		for i, r := range rigs {
			call := &api.Call{Session: api.Session{Account: r.owner.account, Device: r.owner.sender().Device, Certificate: r.owner.Cert}}
			m, start := r.owner.message(1, 200), time.Now()
			must(r.host.send(b.Context(), call, m))
			spent[i] += time.Since(start)
		}
	}
	b.ReportMetric(float64(spent[0].Microseconds())/float64(b.N), "µs/message-at-50")
	b.ReportMetric(float64(spent[1])/float64(spent[0]), "500/50")
}
