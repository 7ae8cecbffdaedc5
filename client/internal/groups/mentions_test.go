package groups_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
)

func TestAMentionNamesAnAccount(t *testing.T) {
	_, all := crew(t, "Ann", "Ann")
	alice, first, second, ctx := all[0], all[1], all[2], t.Context()
	want := func(text string, one, two bool) {
		t.Helper()
		if a, b := first.find(text).Mention, second.find(text).Mention; a != one || b != two {
			t.Errorf("%q mentions the Anns: %t and %t", text, a, b)
		}
	}
	say := func(text string, one, two bool) string {
		t.Helper()
		id := alice.say(text)
		want(text, one, two)
		return id
	}
	for _, m := range alice.info().Members {
		if !m.Me {
			say("@"+m.Mention+" you", m.Account == first.ID, m.Account == second.ID)
		}
	}
	say("@Ann which?", false, false)
	id := say("@all hello", true, true)

	// Only the sender knows this name.
	alice.Befriend(second.User)
	alice.Must(alice.SetAlias(ctx, second.ID, "Mum"))
	say("Mum: dinner?", false, true)
	must(alice.Edit(ctx, id, "@Mum hello"))
	want("@Mum hello", false, true)

	first.say("mine")
	reply := must(alice.Send(ctx, alice.group, client.Outgoing{Text: "yours", ReplyTo: alice.find("mine").ID}))
	want("yours", true, false)
	must(alice.Edit(ctx, reply.ID, "still yours"))
	want("still yours", true, false)

	file := filepath.Join(t.TempDir(), "settings.toml")
	first.Open(func(o *client.Options) { o.SettingsFile = file })
	say("deploy now", false, false)
	first.Must(os.WriteFile(file, []byte(`keywords = ["Deploy"]`), 0o600))
	say("DEPLOY again", true, false)
}

func TestALevelIsInStepAcrossDevices(t *testing.T) {
	_, all := crew(t)
	alice, ctx := all[0], t.Context()
	alice.Must(alice.SetNotify(ctx, alice.group, client.NotifyMentions))
	laptop := member{alice.Link("laptop").AwaitHistory(), t, alice.group}
	await := func(m member, level client.NotifyLevel) {
		wait.Until(t, string(level), func() bool { return m.chat().Notify == level && m.chat().Muted == (level == client.NotifyNone) })
	}
	await(laptop, client.NotifyMentions)
	laptop.Must(laptop.Organize(ctx, alice.group, client.Organizing{Muted: new(true)}))
	await(alice, client.NotifyNone)
	alice.Must(alice.SetNotify(ctx, alice.group, client.NotifyAll))
	await(laptop, client.NotifyAll)
	wantError(t, alice.SetNotify(ctx, alice.group, "some"), client.CodeBadInput, "not a level")
}
