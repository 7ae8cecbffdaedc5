//go:build linux

package rows

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"strings"

	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/proc"
)

// Peers holds the paths of the other programs. That of a missing one is empty.
type Peers struct{ nats, prosody, weechat string }

// syncsAlways matches the versions of NATS that have sync_interval.
var syncsAlways = regexp.MustCompile(`v(2\.[1-9]\d+|[3-9])\.`)

// FindPeers looks for the peers on the PATH, and says what it found and how to get the rest.
func FindPeers(ctx context.Context, home string, out io.Writer) (p Peers) {
	for _, peer := range []struct {
		path                   *string
		name, program, install string
		version                []string
	}{
		{&p.nats, "NATS", "nats-server", "go install github.com/nats-io/nats-server/v2@v2.15.3", []string{"nats-server", "--version"}},
		{&p.prosody, "Prosody", "prosody", "apt install prosody", []string{"dpkg-query", "--show", "--showformat=${Version}", "prosody"}},
		{&p.weechat, "WeeChat", "weechat", "apt install weechat-curses", []string{"weechat", "--version"}},
	} {
		path, err := exec.LookPath(peer.program)
		if err != nil {
			fmt.Fprintf(out, "%s is not installed: there is no %s on the PATH. To get it: %s\n", peer.name, peer.program, peer.install)
			continue
		}
		version, err := proc.Command(ctx, home, peer.version[0], peer.version[1:]...).Output()
		if err != nil {
			version = []byte("version unknown")
		}
		if peer.path == &p.nats && !syncsAlways.Match(version) {
			fmt.Fprintf(out, "NATS is not installed in version 2.10 or later. To get it: %s\n", peer.install)
			continue
		}
		*peer.path = path
		fmt.Fprintf(out, "%s: %s\n", peer.name, strings.TrimPrefix(strings.TrimSpace(string(version)), peer.program+": "))
	}
	return p
}
