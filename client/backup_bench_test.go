package client_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/client/internal/backup"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// BenchmarkBackup restores and backs up 1,000,000 messages, and reports the time and the peak live
// heap over those of 100,000. With -short it uses a tenth as many.
func BenchmarkBackup(b *testing.B) {
	n := 100_000
	if testing.Short() {
		n /= 10
	}
	link := testnet.Relay(b).Link()
	for b.Loop() {
		users, paths := map[int]*testclient.User{}, map[int]string{}
		compareSizes(b, "restore", n, func(n int) cost {
			u := testclient.New(b, "Alice", link)
			u.Open(offline)
			users[n], paths[n] = u, madeUpBackup(b, u, n)
			return measureBackup(b, n, u, u.Restore, paths[n])
		})
		compareSizes(b, "backup", n, func(n int) cost {
			users[n].Open()
			return measureBackup(b, n, users[n], users[n].Backup, paths[n])
		})
	}
}

// cost is the time that some work took, and the peak of the live heap meanwhile.
type cost struct{ seconds, heap float64 }

// compareSizes reports the cost of ten times a size, and its ratios to the mean cost of that size.
// So that a machine whose speed drifts weighs on both, the small case runs before and after the large.
func compareSizes(b *testing.B, name string, n int, measure func(n int) cost) {
	const smallRuns = 6
	var small, large cost
	for i := range smallRuns {
		if i == smallRuns/2 {
			large = measure(10 * n)
		}
		one := measure(n)
		small = cost{small.seconds + one.seconds/smallRuns, small.heap + one.heap/smallRuns}
	}
	b.ReportMetric(large.seconds, name+"-s")
	b.ReportMetric(large.heap/(1<<20), name+"-MiB")
	b.ReportMetric(large.seconds/small.seconds, name+"-time-ratio")
	b.ReportMetric(large.heap/small.heap, name+"-heap-ratio")
}

// measure times work, which calls sample often.
func measure(work func(sample func())) (c cost) {
	runtime.GC()
	runtime.GC() // which pools need
	live, start := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, time.Now()
	work(func() {
		metrics.Read(live)
		c.heap = max(c.heap, float64(live[0].Value.Uint64()))
	})
	c.seconds = time.Since(start).Seconds()
	return c
}

type backupCall func(context.Context, string, client.BackupOptions) (client.BackupSummary, error)

// measureBackup includes closing the profile, as the commands do, so that no work is left over.
func measureBackup(b *testing.B, n int, u *testclient.User, run backupCall, path string) cost {
	return measure(func(sample func()) {
		options := client.BackupOptions{Overwrite: true, Progress: func(client.BackupProgress) { sample() }}
		if summary := sure(run(b.Context(), path, options)); summary.Messages != n {
			b.Fatalf("%d messages, want %d", summary.Messages, n)
		}
		u.Stop()
		sample()
	})
}

// madeUpBackup writes a backup of n messages in 100 chats.
func madeUpBackup(b *testing.B, u *testclient.User, n int) string {
	const chats, perPage = 100, 250
	file := sure(os.Create(filepath.Join(b.TempDir(), "backup")))
	w := sure(backup.NewWriter(file, sure(u.Phrase(b.Context(), ""))))
	add := func(section string, page map[string]any) {
		page["format"], page["section"], page["total"] = 1, section, n
		u.Must(w.Add(sure(json.Marshal(page))))
	}
	add("header", map[string]any{"header": map[string]any{"account": u.ID}})
	at := time.Now().Add(-time.Duration(n) * time.Minute)
	for done := 0; done < n; {
		peer := protocol.OpenNetwork.Account(neo.GenerateKey().Public().ScriptHash())
		chat, after := history.Chat{ID: string(peer), Kind: history.Direct, ActiveAt: at}, ""
		for end := done + n/chats; done < end; {
			var run []history.Exported
			for ; len(run) < perPage && done < end; done++ {
				at = at.Add(time.Minute)
				run = append(run, history.Exported{Message: history.Message{
					ID: history.NewID(), Chat: chat.ID, From: peer, WireID: string(protocol.NewMessageID()), SentAt: at,
					Text: fmt.Sprintf("Message %d, which is about as long as what people usually write", done),
				}})
			}
			add("messages", map[string]any{"chat": chat, "after": after, "records": run, "messages": done})
			after = run[len(run)-1].Message.ID
		}
	}
	add("end", map[string]any{"messages": n, "done": true})
	u.Must(protocol.First(w.Close(), file.Close()))
	return file.Name()
}
