package service

import (
	"context"
	"errors"
	"io/fs"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/control"
)

// State is how a service is doing. It fetches messages only while it is [Running].
type State string

// The states.
const (
	NotInstalled State = "not_installed"
	Stopped      State = "stopped"
	Starting     State = "starting"
	Locked       State = "locked"
	Failed       State = "failed" // it cannot open the profile and keeps trying, or it does not answer
	Running      State = "running"
)

// Status is all that is known of a service.
type Status struct {
	State State `json:"state"`
	// Reason says why it is locked or has failed.
	Reason     string            `json:"reason,omitzero"`
	Connection client.Connection `json:"connection,omitzero"`
	PID        int               `json:"pid,omitzero"`
	// Manager is "systemd", "launchd" or "detached", and Unit the file that it was given.
	Manager string `json:"manager,omitzero"`
	Unit    string `json:"unit,omitzero"`
	// Lasts says, in sentences, what a logout and a restart of the computer do to it.
	Lasts string `json:"lasts,omitzero"`
	// PassphraseFile is read at each start.
	PassphraseFile string `json:"passphrase_file,omitzero"`
}

// report is what the process says of itself. It may be older than who asks, so fields are only added.
type report struct {
	State      State
	Reason     string
	Connection client.Connection
	PID        int
}

func ask(ctx context.Context, folder string) (report, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	return control.Call[report](ctx, folder, reportMethod, none{})
}

// Status asks the process, if there is one.
func (s Service) Status(ctx context.Context) (Status, error) {
	r, err := readRecord(s.folder())
	if errors.Is(err, fs.ErrNotExist) {
		return Status{State: NotInstalled}, nil
	} else if err != nil {
		return Status{}, err
	}
	now, err := ask(ctx, s.folder())
	switch {
	case ctx.Err() != nil:
		return Status{}, ctx.Err()
	case errors.Is(err, control.ErrNoOwner):
		now.State = Stopped
	case errors.Is(err, context.DeadlineExceeded):
		now = report{State: Failed, Reason: "it does not answer"}
	case err != nil:
		return Status{}, err
	}
	return Status{
		State: now.State, Reason: now.Reason, Connection: now.Connection, PID: now.PID,
		Manager: r.Manager, Unit: r.Unit, Lasts: managerOf(r).lasts(ctx), PassphraseFile: r.PassphraseFile,
	}, nil
}

// Summary is the state in words that follow "the service is".
func (s Status) Summary() string {
	switch s.State {
	case NotInstalled:
		return "not installed"
	case Stopped:
		return "installed, but not running"
	case Locked:
		return "locked: " + s.Reason
	case Failed:
		return "not working: " + s.Reason
	case Running:
		if s.Connection == client.Offline {
			return "running, but offline"
		}
	}
	return string(s.State)
}

// Advice names the command that gets it running, if one is needed.
func (s Status) Advice() string {
	const lost = "nothing arrives while Godwit is closed; "
	return map[State]string{
		NotInstalled: "`godwit service install` keeps you online with no screen",
		Stopped:      lost + "`godwit service install` starts it, and `godwit service remove` removes it",
		Locked:       lost + "run `godwit unlock`, or open the screen",
		Failed:       lost + "mend that, and run `godwit service install`",
	}[s.State]
}
