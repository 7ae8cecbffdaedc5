//go:build linux

package lab

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	torAuthorities = 3
	torNodes       = 6
	firstORPort    = 9001
	firstDirPort   = 9031
)

const torAuthority = `AuthoritativeDirectory 1
V3AuthoritativeDirectory 1
TestingV3AuthInitialVotingInterval 20
TestingV3AuthInitialVoteDelay 4
TestingV3AuthInitialDistDelay 4
V3AuthVotingInterval 20
V3AuthVoteDelay 4
V3AuthDistDelay 4
TestingDirAuthVoteHSDir *
TestingDirAuthVoteGuard *
ExitRelay 0
`

// Clients see only the ports of a policy, and one that names a single network has none.
// The lab's servers are all that an exit can reach.
const torExit = `ExitRelay 1
ExitPolicy reject private:*, accept *:*
ServerDNSDetectHijacking 0
`

// torProgram is the file that hosts hide until InstallTor, or "".
func torProgram() string {
	path, _ := exec.LookPath("tor")
	path, _ = filepath.EvalSymlinks(path)
	if !filepath.IsAbs(path) {
		return ""
	}
	return path
}

// InstallTor puts tor on the host's PATH, and names the file that Tor returns in GODWIT_TORRC.
func (h *Host) InstallTor() {
	h.lab.t.Helper()
	h.Env = append(h.Env, "GODWIT_TORRC="+h.lab.Tor())
	h.Run("umount", torProgram())
}

// Tor returns a file with the lines that a tor needs to join the lab's own Tor network. The first
// call starts that network and waits for it, which takes up to a minute.
func (l *Lab) Tor() (torrc string) {
	l.t.Helper()
	l.need("tor", "tor-gencert")
	l.torOnce.Do((&Lab{l.t, l.owner.Cleanup, l.world}).startTor)
	if l.torrc == "" {
		l.t.Fatalf("lab: the Tor network did not start")
	}
	return l.torrc
}

// TorIP returns the one address of all of Tor's nodes.
func (l *Lab) TorIP() netip.Addr {
	l.t.Helper()
	l.Tor()
	return l.torIP
}

var v3Identity = regexp.MustCompile(`(?m)^fingerprint (\w+)`)

func (l *Lab) startTor() {
	l.t.Helper()
	h := l.Server("tor")
	h.Run("umount", torProgram())
	dir := func(node int) string { return filepath.Join(h.Dir, fmt.Sprint("node", node)) }
	read := func(node int, name string) string {
		text, _ := os.ReadFile(filepath.Join(dir(node), name))
		return string(text)
	}

	common := "TestingTorNetwork 1\nPathsNeededToBuildCircuits 0.25\n"
	for node := range torAuthorities {
		keys := filepath.Join(dir(node), "keys")
		l.check(os.MkdirAll(keys, 0o700))
		h.feed("\n", "tor-gencert", "--create-identity-key", "--passphrase-fd", "0", "-m", "12", "-a", h.At(firstDirPort+node),
			"-i", keys+"/authority_identity_key", "-s", keys+"/authority_signing_key", "-c", keys+"/authority_certificate")
		h.Run("tor", "--defaults-torrc", "/dev/null", "--ignore-missing-torrc", "-f", "none", "--list-fingerprint",
			"--ORPort", "1", "--DisableNetwork", "1", "--DataDirectory", dir(node))
		common += fmt.Sprintf("DirAuthority node%d orport=%d no-v2 v3ident=%s %s %s\n", node, firstORPort+node,
			v3Identity.FindStringSubmatch(read(node, "keys/authority_certificate"))[1],
			h.At(firstDirPort+node), strings.Fields(read(node, "fingerprint"))[1])
	}
	for node := range torNodes {
		role := torExit
		if node < torAuthorities {
			role = torAuthority + "DirPort " + h.At(firstDirPort+node) + "\n"
		}
		own := fmt.Sprintf("Nickname node%d\nDataDirectory %s\nAddress %s\nORPort %s\nSocksPort 0\nAssumeReachable 1\nNumCPUs 1\n",
			node, dir(node), h.IP, h.At(firstORPort+node))
		h.daemon("tor", "--defaults-torrc", "/dev/null", "-f", h.file(fmt.Sprint("torrc", node), common+own+role))
	}
	// A node that has no consensus yet refuses the descriptors of onion services.
	for node := range torNodes {
		l.await("a Tor consensus that lists every node", func() bool {
			return strings.Count(read(node, "cached-microdesc-consensus"), " Running ") > torNodes // and once in known-flags
		})
	}
	l.torIP, l.torrc = h.IP, h.file("client.torrc", common)
}
