package tor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	startTimeout = time.Minute     // for tor to open its control port
	exitTimeout  = 3 * time.Second // for tor to save its state, before it is killed
)

var errLocked = errors.New("another tor is using Godwit's data directory")

// process is one run of tor.
type process struct {
	cmd    *exec.Cmd
	dir    string
	output *output
	exited chan struct{}

	// Set by connect.
	control *control
	socks   string

	bootstrap   bootstrap
	descriptors descriptors
}

// spawn starts tor, off the network. The caller must stop it.
func spawn(c Config) (*process, error) {
	program, err := exec.LookPath("tor")
	if err != nil {
		return nil, ErrMissing
	}
	lines, err := readTorrc(c.Torrc)
	if err != nil {
		return nil, err
	}
	dir, err := prepare(c.Dir)
	if err != nil {
		return nil, fmt.Errorf("preparing tor's data directory: %w", err)
	}
	p := &process{cmd: exec.Command(program, arguments(dir)...), dir: dir, output: &output{log: c.Log}, exited: make(chan struct{})}
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = bytes.NewReader(lines), p.output, p.output
	p.cmd.SysProcAttr = ownGroup()
	p.cmd.WaitDelay = time.Second // a bridge's transport may hold the output open
	if err := p.cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting tor: %w", err)
	}
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // why reads the outcome
	}()
	return p, nil
}

// prepare readies the data directory and returns its absolute path.
func prepare(dir string) (string, error) {
	if dir == "" {
		return "", errors.New("none is set")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	if err := os.Remove(filepath.Join(dir, portFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return dir, errors.Join(os.Chmod(dir, 0o700), os.WriteFile(filepath.Join(dir, defaultsFile), nil, 0o600))
}

// connect takes control of tor and lets it onto the network, with the options of proxyOptions.
// From then on tor exits when the control connection closes, however this process ends.
func (p *process) connect(ctx context.Context, proxy string) error {
	conn, err := p.dialControl(ctx)
	if err != nil {
		return err
	}
	p.control = newControl(conn, p.onEvent)
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := p.control.authenticate(filepath.Join(p.dir, cookieFile)); err != nil {
		return err
	}
	for _, command := range []string{"TAKEOWNERSHIP", "SETEVENTS STATUS_CLIENT HS_DESC", "SETCONF DisableNetwork=0" + proxy} {
		if _, err := p.control.do(command); err != nil {
			return err
		}
	}
	text, err := p.control.do("GETINFO net/listeners/socks")
	p.socks = fields(text)["net/listeners/socks"]
	return err
}

// dialControl waits until tor has written down its control port, and dials it.
func (p *process) dialControl(ctx context.Context) (net.Conn, error) {
	tooLate := time.After(startTimeout)
	for {
		if text, err := os.ReadFile(filepath.Join(p.dir, portFile)); err == nil {
			if conn, err := new(net.Dialer).DialContext(ctx, "tcp", fields(string(text))["PORT"]); err == nil {
				return conn, nil
			}
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-p.exited:
			return nil, errStopped
		case <-tooLate:
			return nil, errors.New("it did not open its control port")
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (p *process) onEvent(line string) {
	switch words := strings.Fields(line); {
	case len(words) >= 3 && words[0] == "STATUS_CLIENT" && words[2] == "BOOTSTRAP":
		p.bootstrap.note(fields(line))
	case len(words) >= 5 && words[0] == "HS_DESC":
		p.descriptors.note(words[1], words[2], words[4])
	}
}

// stop ends tor and waits for it. It may be called again.
func (p *process) stop() {
	if p.control != nil {
		_ = p.control.conn.Close()
		<-p.control.lost
		select {
		case <-p.exited:
		case <-time.After(exitTimeout):
		}
	}
	_ = p.cmd.Process.Kill() // fails if it has exited
	<-p.exited
}

// whyNotStarted stops a tor that connect failed on, and explains that failure.
func (p *process) whyNotStarted(err error, torrc string) error {
	p.stop()
	if !errors.Is(err, errStopped) {
		return fmt.Errorf("tor did not start: %w", err)
	}
	complaint := cmp.Or(p.output.complaint(), p.cmd.ProcessState.String())
	switch {
	case strings.Contains(complaint, "another Tor process is running"):
		return fmt.Errorf("%w, %s", errLocked, p.dir)
	case torrc != "":
		return fmt.Errorf("tor did not start with the torrc file %s: %s", torrc, complaint)
	}
	return fmt.Errorf("tor did not start: %s", complaint)
}
