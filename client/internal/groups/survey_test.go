package groups_test

import (
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/hostwire"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

var aboutOneGroup = []protocol.Method{group.MethodSync, group.MethodKeySync, group.MethodApplicationList, group.MethodRecoveryList, group.MethodSubscribe}

func without(capability string) testnet.Option {
	return func(o *relay.Options) { o.Hooks.Without = []string{capability} }
}

func TestIdleGroupsCostOneQuestion(t *testing.T) {
	_, all := crewWith(t, noCards, "Bob")
	alice, bob := all[0], all[1]
	for range 11 {
		create(t, alice.User)
	}
	alice.say("the last event is a message")
	alice.sync()
	var calls testclient.Calls
	alice.Open(calls.Watch)
	wait.Until(t, "Alice has asked on coming online", func() bool { return calls.Of(hostwire.SurveyGroups) == 1 })
	alice.sync()
	if surveys, others := calls.Of(hostwire.SurveyGroups), calls.Of(aboutOneGroup...); surveys != 2 || others != 0 {
		t.Errorf("%d surveys, and %d other calls", surveys, others)
	}
	bob.say("the survey has subscribed")
	alice.find("the survey has subscribed")
}

func TestSyncFindsEveryKindOfNews(t *testing.T) {
	for name, option := range map[string]testnet.Option{
		"survey": without(""), "https": testnet.NoWebSocket, "no survey": without(hostwire.CapSurvey),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			host := testnet.Relay(t, option)
			a, b := testclient.New(t, "Alice", host.Link()), testclient.New(t, "Bob", host.Link())
			talking, wanted, ousting := create(t, b), create(t, a), create(t, b)
			talked, ousted := talking.admit(a), ousting.admit(a)
			link := wanted.link()
			wanted.sync()
			a.Open(offline)

			talking.say("news")
			b.Must(refusal(b.JoinGroup(t.Context(), link)))
			ousting.do(client.GroupRemove, ousted)
			wanted.sync()
			texts, state, requests := talked.Texts(talked.group), ousted.info().State, must(a.Requests(t.Context()))
			if len(texts) != 1 || state != client.GroupRemoved || len(requests) != 1 {
				t.Errorf("Alice has %q, is %s, and has %d requests", texts, state, len(requests))
			}

			a.Open(offline)
			wanted.do(client.GroupReject, member{User: b})
			wanted.sync()
			if left := must(a.Requests(t.Context())); len(left) != 0 {
				t.Errorf("Alice still has %+v", left)
			}
		})
	}
}

func TestAThousandMessagesAreOnePage(t *testing.T) {
	host, all := crewWith(t, noCards, "Bob")
	alice, bob := all[0], all[1]
	bob.Stop()
	inject(t, host, alice, numberedContents(1000)...)
	var calls testclient.Calls
	bob.Open(calls.Watch)
	wait.Until(t, "Bob has caught up", func() bool { return bob.chat().Unread == 1000 })
	if pages := calls.Of(group.MethodSync); pages != 1 {
		t.Errorf("%d pages", pages)
	}
}

func TestTheNextPageComesWhileOneIsStored(t *testing.T) {
	host, all := crewWith(t, noCards, "Bob")
	alice, bob := all[0], all[1]
	bob.Stop()
	inject(t, host, alice, numberedContents(1100)...)
	var calls testclient.Calls
	bob.Open(calls.Watch, func(o *client.Options) {
		o.Hooks.Commit = func() error {
			wait.Until(t, "the second page has come", func() bool { return calls.Of(group.MethodSync) != 1 })
			return nil
		}
	})
	wait.Until(t, "Bob has caught up", func() bool { return bob.chat().Unread == 1100 })
}
