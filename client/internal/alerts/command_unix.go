//go:build unix

package alerts

import (
	"os/exec"
	"syscall"
)

// isolate keeps a command off the screen's terminal, and has its children stopped with it.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
