package client_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/test/testnet"
)

// BenchmarkUnreadCommand reports the median time of "godwit unread" with 1,000,000 stored messages,
// and its ratio to that of "godwit version". The two take turns, so a busy machine slows both alike.
func BenchmarkUnreadCommand(b *testing.B) {
	home := b.TempDir()
	binary := filepath.Join(home, "godwit")
	if output, err := exec.Command("go", "build", "-o", binary, "../cmd/godwit").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	u := crowded(b, testnet.Relay(b), 1_000_000)
	u.Stop()
	u.Must(os.Mkdir(filepath.Join(home, "profiles"), 0o700))
	u.Must(os.Rename(u.Options.Dir, filepath.Join(home, "profiles", "default")))

	timed := func(command, want string) time.Duration {
		start := time.Now()
		output, err := exec.Command(binary, command, "--home", home, "--profile", "default").CombinedOutput()
		if err != nil || !strings.HasPrefix(string(output), want) {
			b.Fatalf("%s: %v\n%s", command, err, output)
		}
		return time.Since(start)
	}
	var unread, version []time.Duration
	for b.Loop() {
		unread, version = append(unread, timed("unread", "20000 unread")), append(version, timed("version", "godwit "))
	}
	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return times[len(times)/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(unread), "unread-ms")
	b.ReportMetric(median(unread)/median(version), "unread/version")
}
