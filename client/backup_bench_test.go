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
	"github.com/godwit-im/godwit/internal/testnet"
	"github.com/godwit-im/godwit/internal/testnet/testclient"
	"github.com/godwit-im/godwit/protocol"
)

// BenchmarkBackup restores and backs up 1,000,000 messages, and reports the time and the peak live
// heap over those of 100,000. With -short it uses a tenth as many. So that the machine's load hits
// both, the small case is also run at each third of the large, whose clock stops meanwhile.
func BenchmarkBackup(b *testing.B) {
	n := 100_000
	if testing.Short() {
		n /= 10
	}
	link := testnet.Relay(b).Link()
	prepare := func(n int) (*testclient.User, string) {
		u := testclient.New(b, "Alice", link)
		u.Open(offline)
		return u, madeUpBackup(b, u, n)
	}
	compare := func(name string, small func() backupCost, large func(pause func()) backupCost) {
		first := small()
		seconds := first.seconds
		cost := large(func() { seconds += small().seconds })
		b.ReportMetric(cost.seconds, name+"-s")
		b.ReportMetric(cost.heap/(1<<20), name+"-MiB")
		b.ReportMetric(cost.seconds/(seconds/3), name+"-time-ratio")
		b.ReportMetric(cost.heap/first.heap, name+"-heap-ratio")
	}
	for b.Loop() {
		var small *testclient.User
		var smallPath string
		large, largePath := prepare(10 * n)
		compare("restore", func() backupCost {
			if small != nil {
				small.Stop()
			}
			small, smallPath = prepare(n)
			return measureBackup(b, n, small.Restore, smallPath, nil)
		}, func(pause func()) backupCost { return measureBackup(b, 10*n, large.Restore, largePath, pause) })
		compare("backup", func() backupCost { return measureBackup(b, n, small.Backup, smallPath, nil) },
			func(pause func()) backupCost { return measureBackup(b, 10*n, large.Backup, largePath, pause) })
	}
}

type backupCost struct{ seconds, heap float64 }

type backupCall func(context.Context, string, client.BackupOptions) (client.BackupSummary, error)

func measureBackup(b *testing.B, n int, run backupCall, path string, pause func()) (cost backupCost) {
	runtime.GC()
	live, start, pauses := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, time.Now(), 0
	summary := sure(run(b.Context(), path, client.BackupOptions{Overwrite: true, Progress: func(p client.BackupProgress) {
		metrics.Read(live)
		cost.heap = max(cost.heap, float64(live[0].Value.Uint64()))
		if pause != nil && !p.Checking && pauses < 2 && p.Done > (pauses+1)*n/3 {
			cost.seconds += time.Since(start).Seconds()
			pause()
			runtime.GC()
			start, pauses = time.Now(), pauses+1
		}
	}}))
	if cost.seconds += time.Since(start).Seconds(); summary.Messages != n {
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
