//go:build linux

package lab

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const (
	funcVariable = "GODWIT_LAB_FUNC"
	testVariable = "GODWIT_LAB_TEST"
)

// Funcs are the functions of a test binary that Host.Func can run, by name.
type Funcs map[string]func(args []string) error

// Main belongs at the top of TestMain. In a process that Host.Func started it runs the function
// and exits, with 1 after an error. Elsewhere it does nothing.
func Main(funcs Funcs) {
	name, inside := os.LookupEnv(funcVariable)
	if !inside {
		return
	}
	err := fmt.Errorf("lab.Main was given no function %q", name)
	if f := funcs[name]; f != nil {
		err = f(os.Args[1:])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Func prepares this test binary to run, in the host, one of the functions given to Main.
func (h *Host) Func(name string, args ...string) *exec.Cmd {
	h.lab.t.Helper()
	cmd := h.self(args...)
	cmd.Env = append(cmd.Env, funcVariable+"="+name)
	return cmd
}

func (h *Host) self(args ...string) *exec.Cmd {
	h.lab.t.Helper()
	binary, err := os.Executable()
	h.lab.check(err)
	return h.Command(binary, args...)
}

// Enter moves the rest of a test into a host. It builds a lab, runs the same test again in the
// host that build returns, and reports false. In that second process it only reports true.
// Values cross over in the host's Env.
//
//	if !lab.Enter(t, func(l *lab.Lab) *lab.Host { return l.Home("home", lab.UPnP).Computer("ann") }) {
//		return
//	}
func Enter(t *testing.T, build func(*Lab) *Host) bool {
	t.Helper()
	if os.Getenv(testVariable) == t.Name() {
		return true
	}
	cmd := build(New(t)).self("-test.v", "-test.timeout=10m", "-test.run=^"+strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^")+"$")
	cmd.Dir, cmd.Env = "", append(cmd.Env, testVariable+"="+t.Name())
	cmd.WaitDelay = time.Second
	output, _ := cmd.CombinedOutput()
	if !cmd.ProcessState.Success() || !strings.Contains(string(output), "--- PASS: "+t.Name()+" ") {
		t.Fatalf("inside the lab:\n%s", output)
	}
	t.Logf("inside the lab:\n%s", output)
	return false
}

// Do calls f on a thread that is in the host's network. Sockets that f itself opens stay there.
// Goroutines that it starts are outside the lab, and so are name look-ups: give it only addresses.
func (h *Host) Do(f func() error) {
	h.lab.t.Helper()
	h.lab.check(h.do(f))
}

func (h *Host) do(f func() error) error {
	there, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", h.keeper))
	if err != nil {
		return err
	}
	defer there.Close()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	here, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return err
	}
	defer here.Close()
	if err := unix.Setns(int(there.Fd()), unix.CLONE_NEWNET); err != nil {
		return err
	}
	defer func() {
		if err := unix.Setns(int(here.Fd()), unix.CLONE_NEWNET); err != nil {
			panic(err) // other goroutines would run in the host
		}
	}()
	return f()
}

// Listen opens a TCP port of the host for this process, until the test ends.
func (h *Host) Listen(port int) (listener net.Listener) {
	h.lab.t.Helper()
	h.Do(func() (err error) {
		listener, err = net.ListenTCP("tcp", &net.TCPAddr{Port: port})
		return err
	})
	h.lab.cleanup(func() { listener.Close() })
	return listener
}

// Dial connects from the host to an IP address and port.
func (h *Host) Dial(address string, timeout time.Duration) (conn net.Conn, err error) {
	if _, err := netip.ParseAddrPort(address); err != nil {
		return nil, err
	}
	err = h.do(func() (err error) {
		conn, err = net.DialTimeout("tcp", address, timeout)
		return err
	})
	return conn, err
}
