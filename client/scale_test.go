package client_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/internal/testnet"
	"github.com/godwit-im/godwit/internal/testnet/testclient"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const scaleChats = 1000

func scaleChat(n int) string {
	return string(protocol.OpenNetwork.Account([20]byte{byte(n % scaleChats), byte(n % scaleChats >> 8)}))
}

// scaleWord spells the word of a rank. Ranks are drawn by Zipf's law, as in real text.
func scaleWord(rank uint64) string { return strconv.FormatUint(rank*2654435761%(1<<31)+1<<31, 36) }

// crowded returns an offline user with so many messages, spread evenly over the chats. Whatever
// their number, 20 have the word "needle".
func crowded(b *testing.B, relay *testnet.Server, count int) *testclient.User {
	u := testclient.New(b, "Alice", relay.Link())
	u.Stop()
	access, err := profile.Unlock(u.Options.Dir, nil)
	u.Must(err)
	store, err := access.Open()
	u.Must(err)
	ranks, now := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 2, 100_000), time.Now()
	const batch = 20_000
	for start := 0; start < count; start += batch {
		u.Must(store.Update(func(tx *profile.Tx) error {
			for i := start; i < start+batch; i++ {
				chat, words := scaleChat(i), make([]string, 8)
				if i < scaleChats {
					history.PutChat(tx, chat, history.Direct, history.Look{Name: fmt.Sprint("Friend ", i)}, now)
				}
				for j := range words {
					words[j] = scaleWord(ranks.Uint64())
				}
				if i%(count/20) == 7 {
					words[0] = "needle"
				}
				m := history.Message{ID: strconv.Itoa(i), Chat: chat, From: protocol.AccountID(chat), Text: strings.Join(words, " "), SentAt: now}
				m.Unread = i%50 == 0
				history.Append(tx, m, now)
			}
			return nil
		}))
	}
	u.Must(history.Index(b.Context(), store))
	u.Must(store.Close())
	u.Must(dropFreePages(filepath.Join(u.Options.Dir, "profile.db")))
	u.Open(func(o *client.Options) { o.Offline = true })
	return u
}

// dropFreePages undoes a side effect of filling in huge transactions. Each frees a page for nearly
// every message in it, and bbolt writes the list of free pages with every later commit. The client's
// own transactions hold a few hundred messages at most.
func dropFreePages(path string) error {
	from, err := bbolt.Open(path, 0o600, nil)
	if err != nil {
		return err
	}
	to, err := bbolt.Open(path+".dense", 0o600, nil)
	if err != nil {
		return errors.Join(err, from.Close())
	}
	return errors.Join(bbolt.Compact(to, from, 32<<20), from.Close(), to.Close(), os.Rename(path+".dense", path))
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
		list, err := u.Messages(ctx, scaleChat(chat), p)
		return protocol.First(err, protocol.Require(len(list) == p.Limit, "the page is short"))
	}
	for _, task := range []struct {
		name string
		do   func(u *testclient.User, i int) error
	}{
		{"open-chat", func(u *testclient.User, i int) error { return page(u, i, client.Page{}) }},
		{"jump", func(u *testclient.User, i int) error {
			id := strconv.Itoa(45*scaleChats + i%scaleChats)
			return protocol.First(page(u, i, client.Page{Before: id}), page(u, i, client.Page{After: id}))
		}},
		{"list-chats", func(u *testclient.User, _ int) error { _, err := u.Chats(ctx, 0); return err }},
		{"unread", func(u *testclient.User, _ int) error { _, err := u.Unread(ctx); return err }},
		{"search-first-letter", search(client.Query{Words: scaleWord(0)[:1]}, 50)},
		{"search-common", search(client.Query{Words: scaleWord(0) + " " + scaleWord(3)}, 50)},
		{"search-uncommon", search(client.Query{Words: scaleWord(500)}, 50)},
		{"search-in-chat", search(client.Query{Words: scaleWord(0), Chat: scaleChat(5), Limit: 20}, 20)},
		{"search-rare", search(client.Query{Words: "needle"}, 20)},
		{"search-absent", search(client.Query{Words: "haystack"}, 0)},
		{"send", func(u *testclient.User, i int) error {
			_, err := u.Send(ctx, scaleChat(i), client.Outgoing{Text: "Did the build go out?"})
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
