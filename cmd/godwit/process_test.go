//go:build unix

package main

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"github.com/rogpeppe/go-internal/testscript"
)

// processes is the key of a script's background processes, by name.
type processes struct{}

// start NAME PROGRAM ARGS... runs a program in the background, with its output in NAME.out and NAME.err.
// Unlike a script's "&", it lets the output be read meanwhile.
func start(ts *testscript.TestScript, args []string) {
	cmd := exec.Command(args[1], args[2:]...)
	cmd.Dir = ts.MkAbs(".")
	for _, name := range []string{"PATH", "HOME", "TMPDIR", "GORACE", "GOCOVERDIR", "GODWIT_HOME", "GODWIT_PROFILE"} {
		cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
	}
	stdout, err := os.Create(ts.MkAbs(args[0] + ".out"))
	ts.Check(err)
	defer stdout.Close()
	stderr, err := os.Create(ts.MkAbs(args[0] + ".err"))
	ts.Check(err)
	defer stderr.Close()
	cmd.Stdout, cmd.Stderr = stdout, stderr
	ts.Check(cmd.Start())
	ts.Value(processes{}).(map[string]*exec.Cmd)[args[0]] = cmd
	ts.Defer(func() {
		if cmd.ProcessState == nil {
			_ = cmd.Process.Signal(syscall.SIGCONT)
			_ = cmd.Process.Signal(syscall.SIGTERM)
			_ = cmd.Wait()
		}
	})
}

// signal NAME TERM|KILL|STOP|CONT [CODE] signals a background process. After TERM it must exit with CODE, or 0.
func sendSignal(ts *testscript.TestScript, args []string) {
	cmd := ts.Value(processes{}).(map[string]*exec.Cmd)[args[0]]
	ts.Check(cmd.Process.Signal(map[string]syscall.Signal{
		"TERM": syscall.SIGTERM, "KILL": syscall.SIGKILL, "STOP": syscall.SIGSTOP, "CONT": syscall.SIGCONT,
	}[args[1]]))
	switch args[1] {
	case "KILL":
		_ = cmd.Wait()
	case "TERM":
		finish(ts, args[0], append(args, "0")[2])
	}
}

// ends NAME CODE waits for a background process to exit by itself.
func ends(ts *testscript.TestScript, args []string) { finish(ts, args[0], args[1]) }

func finish(ts *testscript.TestScript, name, want string) {
	cmd := ts.Value(processes{}).(map[string]*exec.Cmd)[name]
	if got := strconv.Itoa(exitCode(ts, cmd.Wait())); got != want {
		ts.Fatalf("%s exited with %s, want %s:\n%s%s", name, got, want, ts.ReadFile(name+".out"), ts.ReadFile(name+".err"))
	}
}

// together N PROGRAM ARGS... starts N copies at once, with {} replaced by a number. All must succeed.
func together(ts *testscript.TestScript, args []string) {
	n, err := strconv.Atoi(args[0])
	ts.Check(err)
	for i := range n {
		numbered := []string{"together" + strconv.Itoa(i)}
		for _, arg := range args[1:] {
			numbered = append(numbered, strings.ReplaceAll(arg, "{}", strconv.Itoa(i)))
		}
		start(ts, numbered)
	}
	for i := range n {
		finish(ts, "together"+strconv.Itoa(i), "0")
	}
}

// serve NAME FLAGS... starts a relay on the folder NAME, and sets $NAME to its link and $NAME_id to its ID.
func serve(ts *testscript.TestScript, args []string) {
	name := args[0]
	start(ts, append([]string{name, "godwit", "relay", "serve", "--json", "--data", name, "--listen", "127.0.0.1:0"}, args[1:]...))
	await(ts, []string{`\}\n`, name + ".out"})
	field(ts, []string{name, "link", name + ".out"})
	field(ts, []string{name + "_id", "relay", name + ".out"})
}
