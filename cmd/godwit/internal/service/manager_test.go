//go:build unix

package service

import (
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// installedIn returns a record whose program and profile lie in a scratch folder of this name.
func installedIn(t *testing.T, name string) record {
	home := t.TempDir()
	dir := filepath.Join(home, name)
	r := record{Program: filepath.Join(dir, "godwit"), Profile: "zoë@work", Environment: map[string]string{"HOME": home}, folder: dir}
	writeScript(t, r.Program, "")
	return r
}

func writeScript(t *testing.T, path, body string) {
	if err := writeFile(path, "#!/bin/sh\n"+body); err != nil {
		t.Fatal(err)
	}
	if err := os.Chmod(path, 0o700); err != nil {
		t.Fatal(err)
	}
}

var oddNames = []string{"plain", "two words 100%h & <ü>; x", `"it's" $HOME ${HOME} \n`, "two\nlines"}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		if runtime.GOOS == "linux" && os.Getenv("GODWIT_NEED_PROGRAMS") != "" {
			t.Fatal(err)
		}
		t.Skip(err)
	}
	for _, name := range oddNames {
		m := systemd{installedIn(t, name)}
		if err := writeFile(m.unit(), m.text()); err != nil {
			t.Fatal(err)
		}
		verify := func(level string) string {
			cmd := exec.Command("systemd-analyze", "--user", "--man=no", "--generators=no", "verify", m.unit())
			cmd.Env = []string{"HOME=" + m.Environment["HOME"], "XDG_RUNTIME_DIR=" + t.TempDir(), "SYSTEMD_LOG_LEVEL=" + level}
			out, err := cmd.CombinedOutput()
			if err != nil {
				t.Errorf("%v: %s", err, out)
			}
			return string(out)
		}
		if out := verify("info"); strings.Contains(out, m.unitName()) {
			t.Errorf("systemd finds fault with\n%s\n%s", m.text(), out)
		}
		// It prints the command as it has read it, quoted for a shell. $$ becomes $ only as that is run.
		quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$\$`, "\n", `\n`).Replace(m.folder)
		if out := verify("debug"); !strings.Contains(out, "--service "+quoted+"\n") && !strings.Contains(out, `--service "`+quoted+"\"\n") {
			_, command, _ := strings.Cut(out, "Command Line:")
			t.Errorf("systemd does not read %q as one word: %.400s", m.folder, command)
		}
	}
}

func TestTheAgentKeepsPathsWhole(t *testing.T) {
	for _, name := range oddNames {
		m := launchd{installedIn(t, name)}
		var plist struct {
			Arguments []string `xml:"dict>array>string"`
		}
		if err := xml.Unmarshal([]byte(m.text()), &plist); err != nil || !slices.Equal(plist.Arguments, m.command()) {
			t.Errorf("the agent runs %q (%v), want %q", plist.Arguments, err, m.command())
		}
	}
}

func TestLaunchdLoadsTheAgentOnce(t *testing.T) {
	m, bin := launchd{installedIn(t, "plain")}, t.TempDir()
	writeScript(t, filepath.Join(bin, "launchctl"), `cd "${0%/*}"
case $1 in
print) test -s loaded; exit ;;
bootstrap) echo yes >loaded ;;
bootout) : >loaded ;;
esac
echo "$*" >>calls
`)
	t.Setenv("PATH", bin)
	ctx := t.Context()
	for _, err := range []error{m.start(ctx), m.start(ctx), m.stop(ctx), m.remove(ctx)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	want := fmt.Sprintf("enable %[1]s\nbootstrap %[2]s %[3]s\nenable %[1]s\nkickstart %[1]s\nbootout %[1]s\n", m.target(), m.domain(), m.unit())
	if calls, _ := os.ReadFile(filepath.Join(bin, "calls")); string(calls) != want {
		t.Errorf("launchctl was told\n%swant\n%s", calls, want)
	}
	if _, err := os.Stat(m.unit()); !os.IsNotExist(err) {
		t.Errorf("the agent is still there: %v", err)
	}
}
