//go:build unix

package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/godwit-im/godwit/internal/testkit/wait"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"godwit": main}) }

// TestScripts runs each user story in testdata, against real relays on loopback.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("GODWIT_HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Values[processes{}] = map[string]*exec.Cmd{}
			addNeoNode(t, env)
			addClockedRelay(t, env)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"as":         positive(as),
			"exits":      positive(exits),
			"field":      positive(field),
			"eventually": positive(eventually),
			"shows":      positive(shows),
			"finally":    positive(finally),
			"await":      positive(await),
			"start":      positive(start),
			"signal":     positive(sendSignal),
			"ends":       positive(ends),
			"together":   positive(together),
			"serve":      positive(serve),
			"register":   positive(register),
			"skew":       positive(skew),
			"people":     positive(people),
			"befriend":   positive(befriend),
			"write":      positive(write),
			"edit":       positive(edit),
		},
	})
}

func positive(run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		run(ts, args)
	}
}

// as PROFILE runs the commands that follow as that person.
func as(ts *testscript.TestScript, args []string) { ts.Setenv("GODWIT_PROFILE", args[0]) }

// exits CODE PROGRAM ARGS... runs a program that must end with exactly this code.
func exits(ts *testscript.TestScript, args []string) {
	if got := strconv.Itoa(exitCode(ts, ts.Exec(args[1], args[2:]...))); got != args[0] {
		ts.Fatalf("exit code %s, want %s", got, args[0])
	}
}

func exitCode(ts *testscript.TestScript, err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	ts.Check(err)
	return 0
}

// field VARIABLE NAME [FILE] sets a variable to a string member of the last JSON line of stdout, or of a file.
func field(ts *testscript.TestScript, args []string) {
	args = append(args, "stdout")
	lines := strings.Split(strings.TrimSpace(ts.ReadFile(args[2])), "\n")
	var record map[string]any
	ts.Check(json.Unmarshal([]byte(lines[len(lines)-1]), &record))
	value, _ := record[args[1]].(string)
	if value == "" {
		ts.Fatalf("no %q in %v", args[1], record)
	}
	ts.Setenv(args[0], value)
}

func poll(ts *testscript.TestScript, pattern string, look func() string) {
	want := regexp.MustCompile("(?m)" + pattern)
	var got string
	if !wait.For(wait.Timeout, func() bool { got = look(); return want.MatchString(got) }) {
		ts.Fatalf("never saw %q in:\n%s", pattern, got)
	}
}

// eventually PATTERN PROGRAM ARGS... syncs and runs a program, until its output matches.
func eventually(ts *testscript.TestScript, args []string) {
	poll(ts, args[0], func() string {
		_ = ts.Exec("godwit", "sync")
		_ = ts.Exec(args[1], args[2:]...)
		return ts.ReadFile("stdout")
	})
}

// await PATTERN FILE waits until a file matches.
func await(ts *testscript.TestScript, args []string) {
	poll(ts, args[0], func() string { return ts.ReadFile(args[1]) })
}

// people RELAY NAMES... creates an account for each name, in a profile of that name, and sets $NAME to its ID.
func people(ts *testscript.TestScript, args []string) {
	for _, name := range args[1:] {
		ts.Check(ts.Exec("godwit", "init", "--json", "--profile", name, "--name", strings.ToUpper(name[:1])+name[1:], "--relay", args[0]))
		field(ts, []string{name, "account"})
	}
}

// befriend A B makes two people contacts, and goes on as A.
func befriend(ts *testscript.TestScript, args []string) {
	as(ts, args)
	ts.Check(ts.Exec("godwit", "invite"))
	invite := ts.ReadFile("stdout")
	ts.Check(ts.Exec("godwit", "--profile", args[1], "contact", "add", invite, "--wait", "delivered"))
	ts.Check(ts.Exec("godwit", "sync"))
	ts.Check(ts.Exec("godwit", "contact", "accept", ts.Getenv(args[1]), "--wait", "delivered"))
	ts.Check(ts.Exec("godwit", "--profile", args[1], "sync"))
}

// write FILE TEXT [COUNT] writes text that has Go's escapes, repeated.
func write(ts *testscript.TestScript, args []string) {
	count, err := strconv.Atoi(append(args, "1")[2])
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Repeat(unescape(ts, args[1]), count)), 0o600))
}

// edit FILE PATTERN REPLACEMENT changes a file, which must match.
func edit(ts *testscript.TestScript, args []string) {
	before := ts.ReadFile(args[0])
	after := regexp.MustCompile(args[1]).ReplaceAllString(before, unescape(ts, args[2]))
	if after == before {
		ts.Fatalf("nothing in %s changed", args[0])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(after), 0o600))
}

func unescape(ts *testscript.TestScript, text string) string {
	text, err := strconv.Unquote(`"` + strings.ReplaceAll(text, `"`, `\"`) + `"`)
	ts.Check(err)
	return text
}
