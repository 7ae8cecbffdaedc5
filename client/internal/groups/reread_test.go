package groups_test

import (
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

func TestSettingsThatAnEarlierVersionPassedOverAreReadAgain(t *testing.T) {
	_, all := crew(t, "Bob")
	alice, bob := all[0], all[1]
	alice.Must(alice.UpdateGroup(t.Context(), alice.group, client.GroupUpdate{History: new(int64(3600)), Posting: new(client.PostingAdmins)}))
	alice.say("before")
	bob.sees("before")
	bob.find("Alice gave newcomers the last 1 hour of what is written from now on, and let only administrators post")
	bob.inProfile(func(tx *profile.Tx, _ *account.Self) { groups.ForgetSettings(tx, group.ID(bob.group)) })
	bob.Open(offline)
	if info := bob.info(); info.History != 0 {
		t.Fatalf("the settings are still there: %+v", info)
	}
	bob.Stop()
	bob.Open(online)
	wait.Until(t, "Bob has the settings", func() bool { return bob.info().History == 3600 && bob.info().Posting == client.PostingAdmins })
	alice.say("after")
	bob.sees("before", "after")
}
