package relay_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/godwit-im/godwit/internal/testkit/pgtest"
)

// roles are what the test binary does when a test starts it as another process.
// Each takes its argument as JSON, and may print one line when it is ready.
var roles = map[string]func(argument []byte) error{"relay": beRelay, "idlers": beIdlers}

type withDatabase struct{ *testing.M }

func (m withDatabase) Run() int { return pgtest.Main(m.M) }

func TestMain(m *testing.M) {
	role, argument, _ := strings.Cut(os.Getenv("GODWIT_TEST_ROLE"), " ")
	if role == "" {
		// A relay that has stopped leaves no goroutine. certmagic keeps one for the process's life.
		goleak.VerifyTestMain(withDatabase{m}, goleak.IgnoreAnyFunction("github.com/caddyserver/certmagic.(*RingBufferRateLimiter).loop"))
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // it ends with the test, however that does
		os.Exit(0)
	}()
	if err := roles[role]([]byte(argument)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	select {}
}

// spawn starts a process in a role, and returns the line that it printed.
func (w *world) spawn(role string, argument any) (line string, kill func()) {
	w.Helper()
	encoded, err := json.Marshal(argument)
	w.check(err)
	self, err := os.Executable()
	w.check(err)
	cmd := exec.Command(self)
	cmd.Env, cmd.Stderr = append(os.Environ(), "GODWIT_TEST_ROLE="+role+" "+string(encoded)), os.Stderr
	_, err = cmd.StdinPipe()
	w.check(err)
	out, err := cmd.StdoutPipe()
	w.check(err)
	w.check(cmd.Start())
	kill = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	w.Cleanup(kill)
	line, err = bufio.NewReader(out).ReadString('\n')
	w.check(err)
	return strings.TrimSpace(line), kill
}
