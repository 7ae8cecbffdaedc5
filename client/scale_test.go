package client_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/client/internal/benchdata"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// crowded returns an offline user with so many messages.
func crowded(b *testing.B, relay *testnet.Server, count int) *testclient.User {
	u := testclient.New(b, "Alice", relay.Link())
	u.Stop()
	u.Must(benchdata.Fill(b.Context(), u.Options.Dir, count))
	u.Open(func(o *client.Options) { o.Offline = true })
	return u
}

// BenchmarkLargeProfile reports the median time of each task with 1,000,000 stored messages, and
// its ratio to that with 100,000. The two take turns, so a busy machine slows both alike. Each task
// is done twice and the second is timed, so that what the system has cached favours neither.
func BenchmarkLargeProfile(b *testing.B) {
	relay, ctx := testnet.Relay(b), b.Context()
	users := []*testclient.User{crowded(b, relay, 100_000), crowded(b, relay, 1_000_000)}
	search := func(q client.Query, want int) func(*testclient.User, int) error {
		return func(u *testclient.User, _ int) error {
			hits, err := u.Search(ctx, q)
			return protocol.First(err, protocol.Require(len(hits) == want, fmt.Sprint(len(hits), " hits")))
		}
	}
	page := func(u *testclient.User, chat int, p client.Page) error {
		p.Limit = 40
		list, err := u.Messages(ctx, benchdata.Chat(chat), p)
		return protocol.First(err, protocol.Require(len(list) == p.Limit, "the page is short"))
	}
	erased := map[*testclient.User]int{}
	erase := func(u *testclient.User, _ int) error {
		erased[u]++
		return u.Erase(ctx, strconv.Itoa(60_000+erased[u]*67%40_000))
	}
	for _, task := range []struct {
		name string
		do   func(u *testclient.User, i int) error
	}{
		{"open-chat", func(u *testclient.User, i int) error { return page(u, i, client.Page{}) }},
		{"jump", func(u *testclient.User, i int) error {
			id := strconv.Itoa(45*benchdata.Chats + i%benchdata.Chats)
			return protocol.First(page(u, i, client.Page{Before: id}), page(u, i, client.Page{After: id}))
		}},
		{"list-chats", func(u *testclient.User, _ int) error { _, err := u.Chats(ctx, 0); return err }},
		{"unread", func(u *testclient.User, _ int) error { _, err := u.Unread(ctx); return err }},
		{"search-first-letter", search(client.Query{Words: benchdata.Word(0)[:1]}, 50)},
		{"search-common", search(client.Query{Words: benchdata.Word(0) + " " + benchdata.Word(3)}, 50)},
		{"search-uncommon", search(client.Query{Words: benchdata.Word(500)}, 50)},
		{"search-in-chat", search(client.Query{Words: benchdata.Word(0), Chat: benchdata.Chat(5), Limit: 20}, 20)},
		{"search-rare", search(client.Query{Words: "needle"}, 20)},
		{"search-absent", search(client.Query{Words: "haystack"}, 0)},
		{"erase", erase},
		{"erase-and-scrub", func(u *testclient.User, i int) error {
			defer u.Open(offline)
			defer u.Stop()
			return erase(u, i)
		}},
		{"send", func(u *testclient.User, i int) error {
			_, err := u.Send(ctx, benchdata.Chat(i), client.Outgoing{Text: "Did the build go out?"})
			return err
		}},
	} {
		b.Run(task.name, func(b *testing.B) {
			var spent [2][]time.Duration
			for i := 0; b.Loop(); i++ {
				for _, size := range []int{i % 2, 1 - i%2} {
					users[size].Must(task.do(users[size], i))
					start := time.Now()
					users[size].Must(task.do(users[size], i))
					spent[size] = append(spent[size], time.Since(start))
				}
			}
			median := func(list []time.Duration) float64 { return float64(slices.Sorted(slices.Values(list))[len(list)/2]) }
			b.ReportMetric(median(spent[1]), "ns/op")
			b.ReportMetric(median(spent[1])/median(spent[0]), "1M/100k")
		})
	}
}
