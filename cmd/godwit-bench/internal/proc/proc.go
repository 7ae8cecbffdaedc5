//go:build linux

// Package proc runs the programs that are measured, on a terminal or without one, and reads what
// they use.
package proc

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Patience is the longest wait for a program to do something.
const Patience = 90 * time.Second

// Command returns a program that has home as its only folder, and nothing of this environment.
func Command(ctx context.Context, home, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = home
	cmd.Env = []string{"HOME=" + home, "GODWIT_HOME=" + home, "PATH=" + os.Getenv("PATH"), "TERM=xterm-256color", "LANG=C.UTF-8"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// Run runs cmd to its end. An error includes what it printed.
func Run(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}

// Process is a running program.
type Process struct {
	cmd    *exec.Cmd
	log    bytes.Buffer
	exited chan struct{}
}

// Start starts cmd, and keeps the output that has nowhere else to go for [Process.Explain].
func Start(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.log
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.log
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // its end shows in the work that it leaves undone
		close(p.exited)
	}()
	return p, nil
}

// Wait waits for the program to end by itself.
func (p *Process) Wait() { <-p.exited }

// Stop asks the program to end, kills it if it does not, and waits.
func (p *Process) Stop() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // fails only if it has ended
	defer time.AfterFunc(10*time.Second, func() { _ = p.cmd.Process.Kill() }).Stop()
	<-p.exited
}

// Explain stops the program, and adds the end of what it printed to err.
func (p *Process) Explain(err error) error {
	p.Stop()
	log := p.log.Bytes()
	return fmt.Errorf("%s: %w\n%s", p.cmd.Path, err, log[max(len(log)-2000, 0):])
}

// Until repeats try until it succeeds. It gives up, as [Process.Explain] does, if the program ends.
func (p *Process) Until(try func() error) error {
	for deadline := time.After(Patience); ; {
		err := try()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-p.exited:
			return p.Explain(err)
		case <-deadline:
			return p.Explain(err)
		}
	}
}

// CPU returns the time that all of the program's threads have run.
func (p *Process) CPU() (time.Duration, error) {
	var t unix.Timespec
	err := unix.ClockGettime(int32(^p.cmd.Process.Pid<<3|2), &t) // as clock_getcpuclockid(3) makes it
	return time.Duration(t.Nano()), err
}

// Resident returns the bytes that the program has in memory, its code and libraries included, but
// for those of a mapped file whose name ends in except.
func (p *Process) Resident(except string) (total int, _ error) {
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps", p.cmd.Process.Pid))
	counted := true
	for line := range strings.Lines(string(maps)) {
		switch fields := strings.Fields(line); {
		case !strings.HasSuffix(fields[0], ":"):
			counted = !strings.HasSuffix(fields[len(fields)-1], except)
		case fields[0] == "Rss:" && counted:
			kib, err := strconv.Atoi(fields[1])
			if err != nil {
				return 0, err
			}
			total += kib << 10
		}
	}
	return total, err
}
