//go:build unix

package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/godwit-im/godwit/internal/testkit/wait"
)

// blocks returns the scripting page's code blocks in one language.
func (w *world) blocks(language string) (blocks []string) {
	w.t.Helper()
	page, err := os.ReadFile(filepath.Join(moduleRoot, "docs", "scripting.md"))
	w.check(err)
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(string(page), -1) {
		blocks = append(blocks, match[1])
	}
	if len(blocks) == 0 {
		w.t.Fatalf("the page has no %s block", language)
	}
	return blocks
}

func needs(t *testing.T, programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err == nil {
			continue
		}
		if os.Getenv("GODWIT_NEED_PROGRAMS") != "" {
			t.Fatalf("%s is not installed", program)
		}
		t.Skipf("%s is not installed", program)
	}
}

func TestTheScriptingPagePrintsWhatItSays(t *testing.T) {
	needs(t, "jq")
	w := newWorld(t)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "sh", "-eu", "-c", strings.Join(w.blocks("sh"), ""))
	shell.Dir, shell.Env = w.dir, []string{"PATH=" + filepath.Dir(w.binary) + ":" + os.Getenv("PATH")}
	// In a group of its own, so that a failure does not leave its relay running.
	shell.SysProcAttr, shell.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	var stdout, stderr strings.Builder
	shell.Stdout, shell.Stderr = &stdout, &stderr
	w.check(shell.Start())
	err := shell.Wait()
	if err != nil {
		_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL)
	}
	if want := strings.Join(w.blocks("text"), ""); err != nil || stdout.String() != want {
		t.Errorf("%v; it printed:\n%s\nwant:\n%s\nstandard error:\n%s", err, &stdout, want, &stderr)
	}
}

// buildBot builds the scripting page's bot in a module of its own, which can use only what is public.
func (w *world) buildBot() string {
	w.t.Helper()
	checkout, err := filepath.Abs(moduleRoot)
	w.check(err)
	dir := w.t.TempDir()
	w.check(os.WriteFile(filepath.Join(dir, "main.go"), []byte(w.blocks("go")[0]), 0o600))
	// A workspace refuses -mod=mod. The rest of GOFLAGS stays, so that this build shares the tests' cache.
	build := []string{"build", "-mod=readonly", "-o", "echo"}
	for _, args := range [][]string{{"mod", "init", "example.org/echo"}, {"work", "init", ".", checkout}, build} {
		cmd := exec.Command("go", args...)
		cmd.Dir = dir
		if output, err := cmd.CombinedOutput(); err != nil {
			w.t.Fatalf("go %s: %v\n%s", args[0], err, output)
		}
	}
	return filepath.Join(dir, "echo")
}

func TestTheScriptingPagesBotEchoes(t *testing.T) {
	w := newWorld(t)
	r := w.serve("Estuary")
	w.people(r, "Alice")
	w.people(r, "Echo")
	bot := w.buildBot()
	running := w.start(exec.Command(bot, w.path("Echo/profiles/default")))
	expect := func(want ...string) {
		t.Helper()
		wait.Until(w.t, "the echo", func() bool {
			w.run("Alice", "sync")
			return slices.Equal(w.field("text", "Alice", "read", "Echo"), want)
		})
	}

	w.run("Alice", "contact", "add", w.run("Echo", "invite"))
	w.run("Alice", "send", "Echo", "ping", "--wait", "delivered")
	expect("ping", "ping")

	running.end(syscall.SIGKILL)
	w.run("Alice", "send", "Echo", "while it was down")
	w.start(exec.Command(bot, w.path("Echo/profiles/default")))
	expect("ping", "ping", "while it was down", "while it was down")
}
