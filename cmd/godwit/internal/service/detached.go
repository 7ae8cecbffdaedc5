package service

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
)

// outputName is the file for what the process prints, which is only why it could not start, or a crash.
const outputName = "output"

// detached runs the service as a process that belongs to no terminal.
type detached struct{ record }

func (detached) name() string { return "detached" }
func (detached) unit() string { return "" }

func (m detached) start(context.Context) error {
	if isLocked(m.folder) {
		return nil
	}
	output, err := os.OpenFile(m.output(), os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer output.Close()
	command := m.command()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = filepath.VolumeName(m.folder)+string(filepath.Separator), output, withoutTerminal()
	if err := cmd.Start(); err != nil {
		return err
	}
	go cmd.Wait() //nolint:errcheck // so that it leaves no zombie if it ends before a screen does
	return nil
}

func (detached) lasts(context.Context) string {
	return "There is no service manager to use here, so it is a detached process and lasts until the next boot. After that, turn it on again."
}

func (m detached) output() string { return filepath.Join(m.folder, outputName) }
