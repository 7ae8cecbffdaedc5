package service

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"time"
)

// manager is what starts the process.
type manager interface {
	name() string
	// unit is the path of the file that describes the service, if there is one.
	unit() string
	// start installs the service, and starts the process unless it runs.
	start(ctx context.Context) error
	// lasts says, in sentences, what a logout and a restart of the computer do to the process.
	lasts(ctx context.Context) string
	// output says where to find what the process has printed.
	output() string
}

// systemManager is one that the system provides, and that may not be running for this user.
type systemManager interface {
	manager
	reachable(ctx context.Context) bool
	stop(ctx context.Context) error
	remove(ctx context.Context) error
}

func native(r record) systemManager {
	if runtime.GOOS == "darwin" {
		return launchd{r}
	}
	return systemd{r}
}

func choose(ctx context.Context, r record) manager {
	if m := native(r); runtime.GOOS != "windows" && m.reachable(ctx) {
		return m
	}
	return detached{r}
}

func managerOf(r record) manager {
	if m := native(r); m.name() == r.Manager {
		return m
	}
	return detached{r}
}

// tell runs one of a manager's programs, and returns its output.
func tell(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	var complaint strings.Builder
	cmd.Stderr, cmd.WaitDelay = &complaint, time.Second
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %s", program, strings.Join(args, " "), cmp.Or(strings.Join(strings.Fields(complaint.String()), " "), err.Error()))
	}
	return strings.TrimSpace(string(out)), nil
}

// succeeds asks a manager something that it answers at once if it is there.
func succeeds(ctx context.Context, program string, args ...string) bool {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	_, err := tell(ctx, program, args...)
	return err == nil
}
