// Package service keeps "godwit run" going for one profile, under the user's service manager or else
// detached. [Service] sets that up and asks after it, and [Serve] is the process itself.
//
// They meet in the folder "service" of the profile, which holds the record of the installation, the
// lock that the process holds, and its socket.
package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/folders"
	"github.com/godwit-im/godwit/internal/control"
)

const (
	// answerTime is how long a sound process takes at most to say how it is.
	answerTime = 5 * time.Second
	pollEvery  = 25 * time.Millisecond
)

// Service is the service of one profile, installed or not.
type Service struct {
	Profile folders.Profile
	// Home is the folder given as --home, and PassphraseFile the file given as --passphrase-file, if any.
	Home, PassphraseFile string
}

func (s Service) folder() string { return filepath.Join(s.Profile.Dir, "service") }

// Install sets the service up and starts it. One that runs already is left alone, unless it was set
// up otherwise. It returns once the engine is up or locked.
func (s Service) Install(ctx context.Context) (Status, error) {
	if !client.Exists(s.Profile.Dir) {
		return Status{}, &client.Error{Code: client.CodeNoAccount, Message: fmt.Sprintf("the profile %q has no account yet", s.Profile.Name)}
	}
	if err := os.MkdirAll(s.folder(), 0o700); err != nil {
		return Status{}, err
	}
	turn, err := awaitLock(ctx, filepath.Join(s.folder(), "installing")) // installs take turns
	if err != nil {
		return Status{}, err
	}
	defer turn.Close()
	before, _ := readRecord(s.folder()) // a damaged one is replaced
	r, err := s.newRecord()
	if err != nil {
		return Status{}, err
	}
	m := choose(ctx, r)
	r.Manager, r.Unit = m.name(), m.unit()
	if r.Unit == "" { // a manager that is out of reach from this shell still has its unit
		r.Unit = before.Unit
	}
	if now, err := ask(ctx, s.folder()); err != nil || now.State == Failed || !r.runsLike(before) {
		if err := s.Stop(ctx); err != nil {
			return Status{}, err
		}
	}
	if before.Unit != "" && before.Unit != r.Unit {
		if err := native(before).remove(ctx); err != nil {
			return Status{}, err
		}
	}
	if err := r.write(); err != nil {
		return Status{}, err
	}
	if err := m.start(ctx); err != nil {
		return Status{}, err
	}
	return s.awaitStart(ctx, m)
}

func (s Service) awaitStart(ctx context.Context, m manager) (Status, error) {
	var now report
	err := poll(ctx, func() bool {
		now, _ = ask(ctx, s.folder())
		return now.State != "" && now.State != Starting
	})
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return Status{}, &client.Error{Code: client.CodeFailed, Message: "the service is installed, but has not come up", Hint: "see " + m.output()}
	case err != nil:
		return Status{}, err
	case now.State == Failed:
		return Status{}, &client.Error{
			Code: client.CodeFailed, Message: "the service is installed, but cannot open the profile: " + now.Reason,
			Hint: "it keeps trying; see `godwit doctor`",
		}
	}
	return s.Status(ctx)
}

// Stop ends the process, and returns when it has let go of the profile. The service stays installed.
// It is asked over its socket: a process ID that was written down may be another's by now.
func (s Service) Stop(ctx context.Context) error {
	var refusal error
	if r, err := readRecord(s.folder()); err == nil && r.Unit != "" {
		refusal = native(r).stop(ctx) // which matters only if the process outlives it
	}
	err := poll(ctx, func() bool {
		_, _ = control.Call[none](ctx, s.folder(), stopMethod, none{}) // the lock shows how it went
		return !isLocked(s.folder())
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.Join(&client.Error{
			Code: client.CodeProfileLocked, Message: "the service was asked to stop, and has not",
			Hint: "if it is suspended, let it go on, or end it",
		}, refusal)
	}
	return err
}

// Remove stops the service and undoes [Service.Install].
func (s Service) Remove(ctx context.Context) error {
	if err := s.Stop(ctx); err != nil {
		return err
	}
	if r, err := readRecord(s.folder()); err == nil && r.Unit != "" {
		if err := native(r).remove(ctx); err != nil {
			return err
		}
	}
	return removeFiles(filepath.Join(s.folder(), recordName), filepath.Join(s.folder(), outputName), programCopy(s.folder()))
}

// Unlock has a service that is waiting try again, with the passphrase unless that is empty. It
// returns once the profile is open there, and at once if it already is.
func (s Service) Unlock(ctx context.Context, passphrase string) error {
	_, err := control.Call[none](ctx, s.folder(), unlockMethod, []byte(passphrase))
	if errors.Is(err, control.ErrNoOwner) {
		return &client.Error{Code: client.CodeNotAllowed, Message: "no service is waiting to be unlocked", Hint: "`godwit service install` starts one"}
	}
	return err
}

// Share passes on a passphrase that the user has just given, in case a service waits for it.
// [Service.Status] shows one that stays locked.
func (s Service) Share(ctx context.Context, passphrase string) {
	ctx, cancel := context.WithTimeout(ctx, 2*answerTime)
	defer cancel()
	_ = s.Unlock(ctx, passphrase)
}

// FirstOffer reports whether the service has yet to be offered to the user, and notes that it has been.
func (s Service) FirstOffer() bool {
	if os.MkdirAll(s.folder(), 0o700) != nil {
		return false
	}
	mark, err := os.OpenFile(filepath.Join(s.folder(), "offered"), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return false
	}
	mark.Close()
	_, err = readRecord(s.folder())
	return errors.Is(err, fs.ErrNotExist)
}

func poll(ctx context.Context, done func() bool) error {
	for !done() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollEvery):
		}
	}
	return nil
}

// removeFiles does not mind those that are missing.
func removeFiles(paths ...string) error {
	for _, path := range paths {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
