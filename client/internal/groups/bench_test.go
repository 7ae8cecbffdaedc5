package groups_test

import (
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// inject stops a member, and puts messages that are sealed with its keys straight into the host's store.
func inject(t testing.TB, host *testnet.Server, from member, plaintexts ...string) {
	var events []group.Event
	from.inProfile(func(tx *profile.Tx, self *account.Self) {
		epoch, secret := groups.CurrentSecret(tx, group.ID(from.group))
		for _, text := range plaintexts {
			header := group.Header{MessageID: protocol.NewMessageID(), Group: group.ID(from.group), Epoch: epoch, CreatedAt: time.Now().Unix()}
			m := must(header.Seal(network, rand.Reader, self.Device, group.Sender{Account: self.Account, Device: self.DeviceID}, secret, []byte(text)))
			events = append(events, group.Event{Epoch: epoch, Payload: m.JSON(), Signer: self.DeviceID})
		}
	})
	asOperator(t, host, from.group, func(h hostStore) {
		for _, e := range events {
			h.add(e)
		}
	})
}

func numberedContents(count int) []string {
	plaintexts := make([]string, count)
	for i := range plaintexts {
		body := &protocol.Body{ContentType: protocol.PlainText, Text: fmt.Sprint("Did the build go out? This is message ", i)}
		plaintexts[i] = string(must(protocol.Typed(group.TypeContent, group.Content{Body: body, Identity: protocol.Identity{LocalID: fmt.Sprint(i)}})))
	}
	return plaintexts
}

// catchUp returns how long a member takes to fetch, verify, decrypt and store so many messages.
func catchUp(t testing.TB, count int) time.Duration {
	host := testnet.Relay(t)
	defer host.Stop()
	alice := create(t, testclient.New(t, "Alice", host.Link()))
	bob := alice.admit(testclient.New(t, "Bob", host.Link()))
	defer bob.Stop()
	bob.Open(offline)
	inject(t, host, alice, numberedContents(count)...)
	start := time.Now()
	bob.sync()
	spent := time.Since(start)
	bob.wantUnread(count, false)
	return spent
}

func TestCatchingUpTakesSeveralPages(t *testing.T) {
	t.Parallel()
	catchUp(t, 2100)
}

func BenchmarkCatchUp(b *testing.B) {
	var small, large time.Duration
	for b.Loop() {
		small += catchUp(b, 1000)
		large += catchUp(b, 10_000)
	}
	b.ReportMetric(float64(large.Microseconds())/float64(b.N)/10_000, "µs/message")
	b.ReportMetric(float64(large)/float64(small), "10000/1000")
}
