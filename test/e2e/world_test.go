//go:build unix

package e2e

import (
	"bufio"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
)

// world is one test's disk: everything that its processes write is under dir.
type world struct {
	t      *testing.T
	dir    string
	binary string
	// elsewhere, if set, runs the binary on each person's own computer.
	elsewhere func(person string, args ...string) *exec.Cmd
}

func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	if err := install(); err != nil {
		t.Fatal(err)
	}
	w := &world{t: t, dir: t.TempDir(), binary: filepath.Join(binDir, "godwit")}
	w.check(os.Mkdir(w.path("tmp"), 0o700))
	return w
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) path(name string) string { return filepath.Join(w.dir, name) }

// command is the binary as one person runs it, with a home of their own.
func (w *world) command(person string, args ...string) *exec.Cmd {
	if w.elsewhere != nil {
		return w.elsewhere(person, args...)
	}
	cmd := exec.Command(w.binary, args...)
	cmd.Dir = w.dir
	cmd.Env = []string{
		"HOME=" + w.path(person), "GODWIT_HOME=" + w.path(person), "TMPDIR=" + w.path("tmp"),
		"TERM=xterm-256color", "LANG=C.UTF-8",
	}
	return cmd
}

// run returns the output of a command that must succeed.
func (w *world) run(person string, args ...string) string {
	w.t.Helper()
	output, err := w.command(person, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		w.t.Fatalf("godwit %s: %v\n%s%s", strings.Join(args, " "), err, output, exit.Stderr)
	}
	w.check(err)
	return strings.TrimSpace(string(output))
}

// field returns one member of each JSON line that a command prints.
func (w *world) field(name, person string, args ...string) (values []string) {
	w.t.Helper()
	for line := range strings.Lines(w.run(person, append(args, "--json")...)) {
		var record map[string]any
		w.check(json.Unmarshal([]byte(line), &record))
		value, _ := record[name].(string)
		values = append(values, value)
	}
	return values
}

// people creates accounts on a relay, each a contact of the first.
func (w *world) people(r *relay, names ...string) {
	w.t.Helper()
	for _, name := range names {
		w.run(name, "init", "--name", name, "--relay", r.Link)
	}
	for _, name := range names[1:] {
		w.run(name, "contact", "add", w.run(names[0], "invite"), "--wait", "delivered")
		w.run(names[0], "sync")
		w.run(names[0], "contact", "accept", name, "--wait", "delivered")
		w.run(name, "sync")
	}
}

// files returns the content of every regular file, by path.
func (w *world) files() map[string][]byte {
	w.t.Helper()
	files := map[string][]byte{}
	w.check(filepath.WalkDir(w.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[path], err = os.ReadFile(path)
		}
		return err
	}))
	return files
}

// process is a running godwit, which is stopped when the test ends.
type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	exited chan struct{}
}

func (w *world) start(cmd *exec.Cmd) *process {
	w.t.Helper()
	w.check(cmd.Start())
	p := &process{w.t, cmd, make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	w.t.Cleanup(func() { p.end(syscall.SIGTERM) })
	return p
}

// wait returns the exit code, which is -1 after a kill.
func (p *process) wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(time.Minute):
		p.t.Errorf("%v does not exit", p.cmd.Args)
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) end(signal syscall.Signal) int {
	p.t.Helper()
	_ = p.cmd.Process.Signal(signal)
	return p.wait()
}

type relay struct {
	process *process
	Link    string `json:"link"`
	ID      string `json:"relay"`
}

// serve starts the relay with this name, again on the same port if it has run before.
func (w *world) serve(name string) *relay {
	w.t.Helper()
	return w.serveAs("operator", name, "--listen", "127.0.0.1:0")
}

func (w *world) serveAs(person, name string, flags ...string) *relay {
	w.t.Helper()
	cmd := w.command(person, append([]string{"relay", "serve", "--json", "--log-level", "debug", "--name", name, "--data", name}, flags...)...)
	log, err := os.OpenFile(w.path(name+".log"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	w.check(err)
	defer log.Close()
	ready, stdout, err := os.Pipe()
	w.check(err)
	defer ready.Close()
	cmd.Stdout, cmd.Stderr = stdout, log
	r := &relay{process: w.start(cmd)}
	stdout.Close()
	line, _ := bufio.NewReader(ready).ReadBytes('\n')
	if json.Unmarshal(bytes.TrimSpace(line), r) != nil || r.Link == "" {
		w.t.Fatalf("the relay printed %q", line)
	}
	return r
}
