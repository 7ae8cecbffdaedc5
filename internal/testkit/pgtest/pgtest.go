// Package pgtest starts PostgreSQL servers for tests, on loopback. It uses the
// programs on PATH or Debian's. Without them a test skips and says so, unless
// GODWIT_NEED_PROGRAMS is set.
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

var errMissing = errors.New("PostgreSQL is not installed")

// Server is a running PostgreSQL that only its starter knows the password of.
// It does not wait for the disk, so it survives its own crash but not the machine's.
type Server struct {
	bin, dir, password string
	port               int
	cmd                *exec.Cmd
	exited             chan struct{}
}

// Start returns a server for one test, which may stop and restart it.
func Start(t testing.TB) *Server {
	t.Helper()
	s, err := create()
	check(t, err)
	t.Cleanup(s.remove)
	return s
}

var shared struct {
	sync.Once
	server *Server
	err    error
}

// Shared returns the one server of a test binary whose TestMain calls [Main].
func Shared(t testing.TB) *Server {
	t.Helper()
	shared.Do(func() { shared.server, shared.err = create() })
	check(t, shared.err)
	return shared.server
}

// Main runs the tests, and then removes the shared server if they started it.
func Main(m interface{ Run() int }) int {
	defer func() {
		if shared.server != nil {
			shared.server.remove()
		}
	}()
	return m.Run()
}

func check(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, errMissing) && os.Getenv("GODWIT_NEED_PROGRAMS") == "" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
}

func findPrograms() (string, error) {
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		return filepath.Dir(debian[len(debian)-1]), nil
	}
	path, err := exec.LookPath("initdb")
	if err != nil {
		return "", errMissing
	}
	path, err = filepath.EvalSymlinks(path)
	return filepath.Dir(path), err
}

func create() (_ *Server, err error) {
	s := &Server{password: rand.Text()}
	s.bin, err = findPrograms()
	if err != nil {
		return nil, err
	}
	s.dir, err = os.MkdirTemp("", "godwit-postgres-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.remove()
		}
	}()
	passwordFile := filepath.Join(s.dir, "password")
	if err := errors.Join(os.WriteFile(passwordFile, []byte(s.password), 0o600), handOver(s.dir, passwordFile)); err != nil {
		return nil, err
	}
	initdb := s.command("initdb", "--pgdata=data", "--username=godwit", "--pwfile=password", "--auth=password", "--encoding=UTF8", "--no-locale", "--no-sync")
	if out, err := initdb.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w: %s", err, out)
	}
	for range 3 { // another program may take the port first
		var l net.Listener
		l, err = net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		s.port = l.Addr().(*net.TCPAddr).Port
		l.Close()
		err = s.run()
		if err == nil {
			return s, nil
		}
	}
	return nil, err
}

func (s *Server) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, name), args...)
	cmd.Dir, cmd.SysProcAttr = s.dir, attributes()
	return cmd
}

func (s *Server) run() error {
	var log strings.Builder
	cmd := s.command("postgres", "-D", "data", "-h", "127.0.0.1", "-p", fmt.Sprint(s.port), "-k", "", "-F", "-N", "300", "-B", "32MB")
	cmd.Stderr = &log
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.cmd, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	for deadline := time.Now().Add(time.Minute); s.exec("") != nil; {
		select {
		case <-exited:
			return fmt.Errorf("PostgreSQL did not start: %s", &log)
		case <-time.After(20 * time.Millisecond):
		}
		if time.Now().After(deadline) {
			return errors.New("PostgreSQL does not answer")
		}
	}
	return nil
}

func (s *Server) address() string {
	return fmt.Sprintf("postgres://godwit:%s@127.0.0.1:%d/postgres?sslmode=disable", s.password, s.port)
}

func (s *Server) exec(sql string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	conn, err := pgx.Connect(ctx, s.address())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, sql)
	return err
}

// URL returns the address of a new, empty schema.
func (s *Server) URL(t testing.TB) string {
	t.Helper()
	schema := "test_" + strings.ToLower(rand.Text())
	check(t, s.exec("CREATE SCHEMA "+schema))
	return s.address() + "&search_path=" + schema
}

// Stop ends the server at once, as a crash would, so that it must recover when restarted.
func (s *Server) Stop(t testing.TB) {
	t.Helper()
	check(t, s.stop())
}

func (s *Server) stop() error {
	if s.cmd == nil {
		return nil
	}
	select {
	case <-s.exited:
	default:
		if err := s.command("pg_ctl", "kill", "QUIT", fmt.Sprint(s.cmd.Process.Pid)).Run(); err != nil {
			return err
		}
		<-s.exited
	}
	return nil
}

// Restart stops the server if it runs, and starts it at the same address.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.Stop(t)
	check(t, s.run())
}

func (s *Server) remove() {
	_ = s.stop()
	_ = os.RemoveAll(s.dir)
}
