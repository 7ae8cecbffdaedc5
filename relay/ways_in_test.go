package relay_test

import (
	"errors"
	"testing"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet"
)

func TestTheOperatorSeesAndClosesEveryWayIn(t *testing.T) {
	for _, store := range []string{"bbolt", "PostgreSQL"} {
		t.Run(store, func(t *testing.T) {
			w, ctx := newWorld(t), t.Context()
			w.postgres = store == "PostgreSQL"
			r := w.relay(testnet.Registration("link"))
			ann, bob, expiry := w.user(r), w.user(r), w.now().Unix()+3600
			invite := func(u *user) string {
				return u.ok("godwit.account.invite", object{"expires_at": expiry}).Str("token")
			}
			others := func(want int) []relay.RegistrationLink {
				t.Helper()
				list, err := relay.ListLinks(ctx, r.Dir())
				if err != nil || len(list) != want+1 {
					t.Fatalf("got %d links (%v), want the main one and %d", len(list), err, want)
				}
				return list[1:]
			}
			// sleeper shows a token and waits. What it returns expects it to be refused after all.
			sleeper := func(token string) (shutOut func(reason string)) {
				a, d := w.newAccount()
				c := w.signIn(r, a, nil)
				c.ok("godwit.account.admit", object{"token": token})
				c.ok("device.state.publish", a.State(d))
				return func(reason string) {
					t.Helper()
					c := w.signIn(r, a, nil)
					same(w, "the reason", c.refused("forbidden", "account.route.publish", a.Route(c.relayID)).Str("godwit_reason"), reason)
				}
			}
			suspend := func(u *user, on bool) {
				_, err := relay.Suspend(ctx, r.Dir(), u.account.ID, on)
				w.check(err)
			}

			token := invite(ann)
			listed := others(1)[0]
			if string(listed.Inviter) != ann.account.ID || listed.Expires.Unix() != expiry || listed.Uses != 1 || listed.Link != "" {
				t.Errorf("the invite is listed as %+v", listed)
			}
			w.check(relay.RevokeLink(ctx, r.Dir(), listed.ID))
			w.turnedAway(r, token, "bad_token")
			for _, id := range []string{listed.ID, "", listed.ID[:2], ann.account.ID} {
				if err := relay.RevokeLink(ctx, r.Dir(), id); !errors.Is(err, relay.ErrOptions) {
					t.Errorf("revoking %q: %v", id, err)
				}
			}

			shutOut := sleeper(invite(ann))
			listed = others(1)[0]
			same(w, "the newcomer's inviter", string(listed.Inviter), ann.account.ID)
			w.check(relay.RevokeLink(ctx, r.Dir(), listed.ID))
			shutOut("needs_link")

			made, err := relay.MakeLink(ctx, r.Dir(), "", relay.LinkLimits{})
			w.check(err)
			for id, text := range map[string]string{made.ID: made.Link, relay.MainLink: r.Link()} {
				shutOut = sleeper(protocol.Bytes(tokenIn(t, text)).String())
				w.check(relay.RevokeLink(ctx, r.Dir(), id))
				shutOut("needs_link")
			}

			token, shutOut = invite(ann), sleeper(invite(ann))
			bobs := invite(bob)
			others(3)
			suspend(ann, true)
			w.turnedAway(r, token, "bad_token")
			suspend(ann, false)
			suspend(bob, false) // he never was, and keeps his invite
			w.turnedAway(r, token, "bad_token")
			shutOut("needs_link")
			same(w, "whose invite is left", string(others(1)[0].Inviter), bob.account.ID)

			shutOut = sleeper(invite(bob))
			bob.moveTo(w.relay())
			ann.reconnect()
			ann.meet(bob)
			others(0)
			w.turnedAway(r, bobs, "bad_token")
			shutOut("needs_link")

			shutOut = sleeper(invite(ann))
			r.Stop()
			r.Start(testnet.Registration("closed"))
			shutOut("closed")
		})
	}
}

func tokenIn(t *testing.T, text string) []byte {
	t.Helper()
	l, err := link.ParseRelay(text, "")
	if err != nil {
		t.Fatal(err)
	}
	return l.Token
}
