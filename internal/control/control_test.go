package control

import (
	"bytes"
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/godwit-im/godwit/internal/fault"
)

func start(t *testing.T, dir string, handlers map[string]Handler) (stop func()) {
	t.Helper()
	server, err := Listen(dir)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() { server.Serve(ctx, handlers); close(done) }()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	return stop
}

func TestCallsWorkAtAnyPathLength(t *testing.T) {
	for _, dir := range []string{t.TempDir(), filepath.Join(t.TempDir(), strings.Repeat("long", 40))} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			t.Fatal(err)
		}
		stop := start(t, dir, map[string]Handler{"double": Handle(func(_ context.Context, n int) (int, error) {
			if n < 0 {
				return 0, &fault.Error{Code: "negative", Message: "no"}
			}
			return 2 * n, nil
		})})
		if got, err := Call[int](t.Context(), dir, "double", 21); got != 42 || err != nil {
			t.Errorf("got %d, %v", got, err)
		}
		_, err := Call[int](t.Context(), dir, "double", -1)
		if e, ok := errors.AsType[*fault.Error](err); !ok || e.Code != "negative" {
			t.Errorf("got %v", err)
		}
		stop()
		if _, err := Call[int](t.Context(), dir, "double", 1); !errors.Is(err, ErrNoOwner) {
			t.Errorf("after stopping: %v", err)
		}
	}
}

func TestHangingUpEndsTheCall(t *testing.T) {
	dir := t.TempDir()
	ctx, hangUp := context.WithCancel(t.Context())
	ended := make(chan struct{})
	start(t, dir, map[string]Handler{"wait": Handle(func(ctx context.Context, _ int) (int, error) {
		hangUp()
		<-ctx.Done()
		close(ended)
		return 0, ctx.Err()
	})})
	if _, err := Call[int](ctx, dir, "wait", 0); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	<-ended
}

func TestSocketFolderMustBePrivate(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink(t.TempDir(), filepath.Join(dir, "run")); err != nil {
		t.Fatal(err)
	}
	if _, err := Listen(dir); err == nil || !strings.Contains(err.Error(), "not a folder of yours") {
		t.Errorf("got %v", err)
	}
}

func TestACallerLeavesNothingInTheFolder(t *testing.T) {
	dir := t.TempDir()
	if _, err := Call[int](t.Context(), dir, "double", 1); !errors.Is(err, ErrNoOwner) {
		t.Errorf("got %v", err)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

func TestAnotherUsersFolderIsNamedAsSuch(t *testing.T) {
	dir := t.TempDir()
	start(t, dir, nil)
	if os.Chown(filepath.Join(dir, "run"), 54321, -1) != nil {
		t.Skip("only root can give a folder away")
	}
	if _, err := Call[int](t.Context(), dir, "double", 1); err == nil || !strings.Contains(err.Error(), "sudo -u '#54321'") {
		t.Errorf("got %v", err)
	}
}

type countingListener struct {
	net.Listener
	accepted atomic.Int32
}

func (l *countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	l.accepted.Add(1)
	return conn, err
}

type parcel struct {
	Refuse bool
	Body
}

func TestOneConnectionCarriesCallsAndBodies(t *testing.T) {
	dir := t.TempDir()
	server, err := Listen(dir)
	if err != nil {
		t.Fatal(err)
	}
	listener := &countingListener{Listener: server.listener}
	server.Version, server.listener = "1", listener
	go server.Serve(t.Context(), map[string]Handler{"echo": Handle(func(_ context.Context, p parcel) (parcel, error) {
		if p.Refuse {
			return p, errors.New("refused")
		}
		content, err := p.Bytes()
		return parcel{Body: BodyOf(content)}, err
	})})
	pool := &Pool{Dir: dir, Version: "1"}
	defer pool.Close()
	for _, size := range []int{0, 1, 3 << 20, 0, 70} {
		sent := bytes.Repeat([]byte("{\xff"), size)
		if _, err := CallOn[parcel](t.Context(), pool, "echo", parcel{true, BodyOf(sent)}); err == nil || err.Error() != "refused" {
			t.Fatalf("got %v", err)
		}
		result, err := CallOn[parcel](t.Context(), pool, "echo", parcel{Body: BodyOf(sent)})
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := result.Bytes(); !bytes.Equal(got, sent) {
			t.Errorf("got %d bytes of %d", len(got), len(sent))
		}
	}
	if n := listener.accepted.Load(); n != 1 {
		t.Errorf("it took %d connections", n)
	}
	if _, err := CallOn[parcel](t.Context(), pool, "echo", parcel{Body: Body{9, BodyOf([]byte("short")).Open}}); !errors.Is(err, ErrShortBody) {
		t.Errorf("a short body: %v", err)
	}
	if _, err := CallOn[parcel](t.Context(), &Pool{Dir: dir, Version: "2"}, "echo", parcel{}); !errors.Is(err, ErrNoOwner) {
		t.Errorf("another version: %v", err)
	}
}
