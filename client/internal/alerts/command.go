package alerts

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/internal/env"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	commandTimeout = 10 * time.Second
	// maxQueued events wait for a slow command. The oldest makes way for another.
	maxQueued = 32
)

// failure is why a command's last run failed. It is stored, so that a doctor in another process finds it.
type failure struct {
	Command []string
	Reason  string
}

const lastFailure = profile.Cell[failure]("alerts_command_failure")

type job struct {
	command []string
	event   Event
}

// Command runs the setting notify_command, for one event at a time.
type Command struct {
	core    *core.Core
	jobs    chan job
	timeout time.Duration
}

func newCommand(c *core.Core) *Command { return &Command{c, make(chan job, maxQueued), commandTimeout} }

// queue never blocks, as it has only one caller.
func (c *Command) queue(command []string, event Event) {
	if len(command) == 0 {
		return
	}
	if len(c.jobs) == maxQueued {
		select {
		case <-c.jobs:
		default:
		}
	}
	c.jobs <- job{command, event}
}

func (c *Command) run(ctx context.Context) {
	for {
		select {
		case j := <-c.jobs:
			if err := c.execute(ctx, j); ctx.Err() == nil {
				c.record(j.command, err)
			}
		case <-ctx.Done():
			return
		}
	}
}

// execute discards what the program prints, which may quote a message.
func (c *Command) execute(ctx context.Context, j job) error {
	input, err := json.Marshal(j.event)
	if err != nil {
		return errors.New("the event cannot be written as JSON")
	}
	program, err := findProgram(j.command[0])
	if err != nil {
		return err
	}
	// A run that has begun gets a moment to end when the engine stops.
	timed, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.timeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, cancel) })()
	cmd := exec.CommandContext(timed, program, j.command[1:]...)
	cmd.Stdin, cmd.WaitDelay = bytes.NewReader(append(input, '\n')), time.Second
	isolate(cmd)
	err = cmd.Run()
	if err != nil && timed.Err() != nil {
		return fmt.Errorf("it was stopped after %s", c.timeout)
	}
	return withoutPath(err)
}

func findProgram(name string) (path string, err error) {
	name, err = env.Env(os.Environ()).Expand(name)
	if err == nil {
		path, err = exec.LookPath(name)
	}
	return path, withoutPath(err)
}

// withoutPath keeps the user's folders out of what the doctor says.
func withoutPath(err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return cause.Err
	}
	if cause, ok := errors.AsType[*exec.Error](err); ok {
		return cause.Err
	}
	return err
}

func (c *Command) record(command []string, failed error) {
	if had, _ := profile.Read(c.core.Store, func(tx *profile.Tx) bool {
		_, had := lastFailure.Get(tx)
		return had
	}); !had && failed == nil {
		return
	}
	err := c.core.Store.Update(func(tx *profile.Tx) error {
		if failed == nil {
			lastFailure.Delete(tx)
		} else {
			lastFailure.Put(tx, failure{command, failed.Error()})
		}
		return nil
	})
	if problem := errors.Join(failed, err); problem != nil {
		c.core.Log.Warn("notify_command failed", "error", problem)
	}
}

// Failure says why the command that is now set failed when it last ran, or is "".
func (c *Command) Failure(tx *profile.Tx) string {
	last, failed := lastFailure.Get(tx)
	if !failed {
		return ""
	}
	if chosen, _ := c.core.Preferences.Get(); !slices.Equal(chosen.NotifyCommand, last.Command) {
		return ""
	}
	return "notify_command failed: " + last.Reason
}

// Problem is [Command.Failure], or else why the command would not run.
func (c *Command) Problem(tx *profile.Tx) string {
	chosen, _ := c.core.Preferences.Get() // a mistake has its own check
	if len(chosen.NotifyCommand) > 0 {
		if _, err := findProgram(chosen.NotifyCommand[0]); err != nil {
			return "notify_command cannot be run: " + err.Error()
		}
	}
	return c.Failure(tx)
}
