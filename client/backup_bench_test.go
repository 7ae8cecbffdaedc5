package client_test

import (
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
	"github.com/godwit-im/godwit/internal/testnet"
	"github.com/godwit-im/godwit/internal/testnet/testclient"
	"github.com/godwit-im/godwit/protocol"
)

// BenchmarkBackup restores and backs up 100,000 and 1,000,000 messages, and reports the second's
// time and peak live heap over the first's. With -short it uses a tenth as many.
func BenchmarkBackup(b *testing.B) {
	small := 100_000
	if testing.Short() {
		small /= 10
	}
	link := testnet.Relay(b).Link()
	for b.Loop() {
		var restored, saved [2]backupCost
		for i, n := range []int{small, 10 * small} {
			u := testclient.New(b, "Alice", link)
			u.Open(offline)
			path := madeUpBackup(b, u, n)
			restored[i] = measureBackup(b, n, func(o client.BackupOptions) (client.BackupSummary, error) { return u.Restore(b.Context(), path, o) })
			saved[i] = measureBackup(b, n, func(o client.BackupOptions) (client.BackupSummary, error) { return u.Backup(b.Context(), path, o) })
			u.Stop()
		}
		for name, c := range map[string][2]backupCost{"restore": restored, "backup": saved} {
			b.ReportMetric(c[1].seconds, name+"-s")
			b.ReportMetric(c[1].heap/(1<<20), name+"-MiB")
			b.ReportMetric(c[1].seconds/c[0].seconds, name+"-time-ratio")
			b.ReportMetric(c[1].heap/c[0].heap, name+"-heap-ratio")
		}
	}
}

type backupCost struct{ seconds, heap float64 }

func measureBackup(b *testing.B, n int, run func(client.BackupOptions) (client.BackupSummary, error)) (cost backupCost) {
	runtime.GC()
	live, start := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, time.Now()
	summary := sure(run(client.BackupOptions{Overwrite: true, Progress: func(client.BackupProgress) {
		metrics.Read(live)
		cost.heap = max(cost.heap, float64(live[0].Value.Uint64()))
	}}))
	if cost.seconds = time.Since(start).Seconds(); summary.Messages != n {
		b.Fatalf("%d messages, want %d", summary.Messages, n)
	}
	return cost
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
			var run []history.Carried
			for ; len(run) < perPage && done < end; done++ {
				at = at.Add(time.Minute)
				run = append(run, history.Carried{Message: history.Message{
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
