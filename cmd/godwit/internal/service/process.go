package service

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/control"
)

// The methods of the service's socket.
const (
	reportMethod = "report"
	unlockMethod = "unlock"
	stopMethod   = "stop"
)

// How long the process waits before it tries again unasked. Each try at a keyring may put up its prompt.
const (
	retryPause   = 5 * time.Second
	keyringPause = 5 * time.Minute
)

type none struct{}

// Opener opens the profile. If passphrase is empty it uses the passphrase file, if there is one. The
// client that it returns must keep no passphrase.
type Opener func(ctx context.Context, passphrase string) (*client.Client, error)

// process is the running service. Whatever keeps it from the profile, it waits and says why: a manager
// would only start it again to fail again.
//
//	starting ──▶ running ──▶ starting, when the passphrase has changed
//	   │            ▲
//	   └─▶ locked or failed, until a try succeeds
type process struct {
	open     Opener
	attempts chan attempt

	mu     sync.Mutex
	now    report
	client *client.Client // while it is running
	// interrupt ends the present run, or the wait for the keyring before it.
	interrupt context.CancelFunc
}

// attempt is one try at opening the profile. Its outcome goes to whoever asked for it.
type attempt struct {
	passphrase string
	outcome    chan error
}

// Serve is the service in folder. It returns when ctx ends or it is told to stop, and at once if
// another process is that service.
func Serve(ctx context.Context, folder string, open Opener) error {
	held, err := lock(ctx, folder)
	if held == nil {
		return err
	}
	defer held.Close()
	server, err := control.Listen(folder)
	if err != nil {
		return err
	}
	var serving sync.WaitGroup
	defer serving.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	p := &process{open: open, attempts: make(chan attempt), now: report{State: Starting}, interrupt: func() {}}
	client.OnKeyringWait(func() (context.Context, context.CancelFunc) { return p.waitForKeyring(ctx) })
	serving.Go(func() {
		server.Serve(ctx, map[string]control.Handler{
			reportMethod: control.Handle(func(context.Context, none) (report, error) { return p.report(), nil }),
			unlockMethod: control.Handle(func(ctx context.Context, passphrase []byte) (none, error) {
				return none{}, p.unlock(ctx, string(passphrase))
			}),
			stopMethod: control.Handle(func(context.Context, none) (none, error) {
				stop()
				return none{}, nil
			}),
		})
	})
	p.keepOpen(ctx)
	return nil
}

func (p *process) keepOpen(ctx context.Context) {
	var next attempt
	for {
		err := p.run(ctx, &next)
		if ctx.Err() != nil || client.ErrorCode(err) == client.CodeNoAccount {
			return
		}
		waiting, pause := waitAfter(err)
		p.set(waiting, nil)
		select {
		case <-ctx.Done():
			return
		case next = <-p.attempts:
		case <-time.After(pause):
		}
	}
}

var keyringLocked = report{State: Locked, Reason: "the OS keyring, which has the profile's key, is locked or out of reach"}

// waitAfter says how the service is after a run that ended with err, and for how long.
func waitAfter(err error) (report, time.Duration) {
	switch code := client.ErrorCode(err); {
	case errors.Is(err, context.Canceled):
		return report{State: Starting}, pollEvery
	case code == client.CodePassphraseNeeded || code == client.CodeWrongPassphrase:
		return report{State: Locked, Reason: "it waits for the passphrase"}, retryPause
	case client.IsKeyringLocked(err):
		return keyringLocked, keyringPause
	}
	return report{State: Failed, Reason: err.Error()}, retryPause
}

// run uses up an attempt, and stays online until that fails or is interrupted.
func (p *process) run(ctx context.Context, try *attempt) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p.mu.Lock()
	p.interrupt = cancel
	p.mu.Unlock()

	c, err := p.open(ctx, try.passphrase)
	if err == nil {
		defer c.Close()
		p.set(report{State: Running}, c)
		defer p.set(report{State: Starting}, nil)
	}
	if try.outcome != nil {
		try.outcome <- err
	}
	*try = attempt{}
	if err != nil {
		return err
	}
	status, err := c.Status(ctx)
	for ; err == nil; status, err = c.NextStatus(ctx, status) {
		now := report{State: Running, Connection: status.Connection}
		if status.Connection == client.Offline && status.Reason == "" { // it has not tried yet
			now.Connection = client.Connecting
		}
		p.set(now, c)
	}
	return err
}

func (p *process) set(now report, c *client.Client) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.now, p.client = now, c
}

// report also ends a run whose keys no longer open the profile, so that it is not called running.
func (p *process) report() report {
	p.mu.Lock()
	now, c, interrupt := p.now, p.client, p.interrupt
	p.mu.Unlock()
	if c != nil && !c.HasKeys() {
		interrupt()
		now = report{State: Locked, Reason: "the passphrase has changed"}
	}
	now.PID = os.Getpid()
	return now
}

func (p *process) waitForKeyring(ctx context.Context) (context.Context, context.CancelFunc) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.client == nil {
		p.now = keyringLocked
	}
	return context.WithTimeout(ctx, 2*time.Minute)
}

func (p *process) unlock(ctx context.Context, passphrase string) error {
	p.mu.Lock()
	if p.now == keyringLocked { // its prompt may be one that nobody sees
		p.interrupt()
	}
	p.mu.Unlock()
	try := attempt{passphrase, make(chan error, 1)}
	for p.report().State != Running {
		select {
		case p.attempts <- try:
			select {
			case err := <-try.outcome:
				return err
			case <-ctx.Done():
				return ctx.Err()
			}
		case <-time.After(pollEvery): // another try may succeed meanwhile
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
