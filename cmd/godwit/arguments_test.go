//go:build linux || darwin

package main

import (
	"bufio"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

func TestArgumentsLeaveTheProcessList(t *testing.T) {
	home := t.TempDir()
	godwit := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "godwit", append([]string{"--home", home}, args...)...)
		cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
		return cmd
	}
	// shown starts a command, and gives its first line of output and then what ps says of it.
	shown := func(cmd *exec.Cmd) (first, ps string) {
		t.Helper()
		out, err := cmd.StdoutPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = cmd.Wait() })
		first, err = bufio.NewReader(out).ReadString('\n')
		if err != nil {
			t.Fatalf("%v printed nothing: %v", cmd.Args, err)
		}
		pid := strconv.Itoa(cmd.Process.Pid)
		listed, err := os.ReadFile("/proc/" + pid + "/cmdline")
		if err != nil {
			if listed, err = exec.Command("ps", "-ww", "-o", "args=", "-p", pid).Output(); err != nil {
				t.Fatal(err)
			}
		}
		words := strings.Fields(strings.ReplaceAll(string(listed), "\x00", " "))
		return strings.TrimSpace(first), strings.Join(words[1:], " ")
	}
	link, ps := shown(godwit("relay", "serve", "--data="+home+"/relay", "--listen", "127.0.0.1:0", "--retention=48h", "--registration", "link"))
	if want := "--home " + home + " relay serve --data=" + home + "/relay --listen 127.0.0.1:0 --retention --registration"; ps != want {
		t.Errorf("ps shows %q, want %q", ps, want)
	}
	if out, err := godwit("init", "--name", "Ann", "--relay", link).CombinedOutput(); err != nil {
		t.Fatalf("the wiped link was not used: %v: %s", err, out)
	}
	screen := godwit("--plain", link)
	if _, err := screen.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	if _, ps := shown(screen); ps != "--home "+home+" --plain" {
		t.Errorf("ps shows %q", ps)
	}
}
