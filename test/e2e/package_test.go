//go:build linux

package e2e

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestDebianPackageInstallsAndChats(t *testing.T) {
	needs(t, "goreleaser", "dpkg")
	w := newWorld(t)
	tool := func(name string, args ...string) {
		t.Helper()
		cmd := exec.Command(name, args...)
		cmd.Dir = moduleRoot
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", name, err, output)
		}
	}

	// The release configuration, narrowed to this machine.
	config, err := os.ReadFile(filepath.Join(moduleRoot, ".goreleaser.yaml"))
	w.check(err)
	narrowed := strings.NewReplacer("[linux, darwin, windows]", "[linux]", "[amd64, arm64]", "["+runtime.GOARCH+"]").Replace(string(config))
	w.check(os.WriteFile(w.path("release.yaml"), []byte(narrowed+"dist: "+w.path("dist")+"\n"), 0o600))
	tool("goreleaser", "release", "--snapshot", "--config", w.path("release.yaml"))
	packages, _ := filepath.Glob(w.path("dist/*.deb"))
	if len(packages) != 1 {
		t.Fatalf("built %q", packages)
	}
	w.check(os.MkdirAll(w.path("root/var/lib/dpkg"), 0o755))
	tool("dpkg", "--root", w.path("root"), "--log", w.path("dpkg.log"), "--force-not-root", "--force-bad-path", "--install", packages[0])

	for _, path := range []string{"man/man1/godwit.1", "bash-completion/completions/godwit", "doc/godwit/commands.md"} {
		_, err := os.Stat(w.path("root/usr/share/" + path))
		w.check(err)
	}
	w.binary = w.path("root/usr/bin/godwit")
	program, err := elf.Open(w.binary)
	w.check(err)
	defer program.Close()
	if libraries, _ := program.ImportedLibraries(); len(libraries) > 0 {
		t.Errorf("the binary needs %q", libraries)
	}
	if version := w.field("version", "Alice", "version")[0]; !strings.Contains(version, "SNAPSHOT") {
		t.Errorf("its version is %q", version)
	}
	w.people(w.serve("Estuary"), "Alice", "Bob")
	w.run("Alice", "send", "Bob", "from the package", "--wait", "delivered")
	w.run("Bob", "sync")
	if got := w.field("text", "Bob", "read", "Alice"); !slices.Equal(got, []string{"from the package"}) {
		t.Errorf("Bob has %q", got)
	}
}
