package files_test

import (
	"bytes"
	"context"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func refusal[T any](_ T, err error) error { return err }

func wantError(t *testing.T, err error, code, says string) {
	t.Helper()
	if client.ErrorCode(err) != code || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v (%s), want %s with %q", err, client.ErrorCode(err), code, says)
	}
}

func offline(o *client.Options) { o.Offline = true }

type user struct {
	*testclient.User
	t *testing.T
}

func newUser(t *testing.T, name, link string, opts ...testclient.Option) user {
	onRequest := func(o *client.Options) { o.FetchOnRequest = true }
	return user{testclient.New(t, name, link, append(opts, onRequest)...), t}
}

func pair(t *testing.T, opts ...testnet.Option) (server *testnet.Server, alice, bob user) {
	t.Parallel()
	server = testnet.Relay(t, opts...)
	alice, bob = newUser(t, "Alice", server.Link()), newUser(t, "Bob", server.Link())
	alice.Befriend(bob.User)
	return server, alice, bob
}

func write(t testing.TB, name string, content []byte) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// send queues a file, and removes the original.
func (u user) send(chat, name string, content []byte) string {
	u.t.Helper()
	path := write(u.t, name, content)
	m, err := u.SendFiles(u.t.Context(), chat, client.Outgoing{}, path)
	u.Must(protocol.First(err, os.Remove(path)))
	return m.ID
}

func (u user) await(id string, done func(client.Message) bool) (m client.Message) {
	u.t.Helper()
	wait.Until(u.t, u.Name+"'s message is as expected", func() bool { m = must(u.Message(u.t.Context(), id)); return done(m) })
	return m
}

func (u user) received(chat, name string) (found client.Message) {
	u.t.Helper()
	wait.Until(u.t, u.Name+" has "+name, func() bool {
		return slices.ContainsFunc(u.History(chat), func(m client.Message) bool { found = m; return len(m.Files) > 0 && m.Files[0].Name == name })
	})
	return found
}

func (u user) reads(chat, name string, want []byte) {
	u.t.Helper()
	if got, err := u.ReadFile(testclient.Context(u.t), u.received(chat, name).ID, 0); err != nil || !bytes.Equal(got, want) {
		u.t.Errorf("%s reads %d bytes of %s: %v", u.Name, len(got), name, err)
	}
}

func (u user) folder() []string {
	return must(filepath.Glob(filepath.Join(u.Options.Dir, "files", "*")))
}

func TestFilesArriveAndAreFetchedOnlyOnRequest(t *testing.T) {
	server, alice, bob := pair(t)
	content := bytes.Repeat([]byte("confidential "), 100_000)
	picture := []byte("BMconfidential")
	paths := []string{write(t, "confidential.txt", content), write(t, "photo.dat", picture), write(t, "empty", nil)}
	sent := must(alice.SendFiles(t.Context(), bob.ID, client.Outgoing{Text: "look", Key: "k"}, paths...))
	alice.Say(bob.ID, "after")
	bob.Expect(alice.ID, "look", "after")
	m := bob.received(alice.ID, "confidential.txt")
	if len(m.Files) != 3 || m.Files[0].Here || m.Files[0].Size != int64(len(content)) || m.Files[1].Type != "image/bmp" || len(bob.folder()) != 0 {
		t.Fatalf("Bob has %+v, and %d files", m.Files, len(bob.folder()))
	}
	saved := must(bob.SaveFiles(t.Context(), m.ID, t.TempDir()))
	for i, want := range [][]byte{content, picture, nil} {
		if filepath.Base(saved[i]) != filepath.Base(paths[i]) || !bytes.Equal(must(os.ReadFile(saved[i])), want) {
			t.Errorf("%s is not what was sent", saved[i])
		}
	}

	if again := must(alice.SendFiles(t.Context(), bob.ID, client.Outgoing{Text: "look", Key: "k"}, paths...)); again.ID != sent.ID || len(alice.folder()) != 3 {
		t.Errorf("a repeat is the message %s, and leaves %d files", again.ID, len(alice.folder()))
	}
	wantError(t, refusal(alice.SendFiles(t.Context(), bob.ID, client.Outgoing{Text: "look", Key: "k"}, paths[0])), client.CodeKeyConflict, "")

	server.Stop()
	alice.reads(bob.ID, "confidential.txt", content)
	bob.reads(alice.ID, "confidential.txt", content)
	for _, dir := range []string{server.Dir(), alice.Options.Dir, bob.Options.Dir} {
		alice.Must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && bytes.Contains(must(os.ReadFile(path)), []byte("confidential")) {
				t.Errorf("%s shows the file's name or content", path)
			}
			return err
		}))
	}
}

func TestFilesGoWhereTheirReadersCanReachThem(t *testing.T) {
	t.Parallel()
	ctx, content, host, other := testclient.Context(t), protocol.Random(1000), testnet.Relay(t), testnet.Relay(t)
	alice, bob, laptop := newUser(t, "Alice", host.Link()), newUser(t, "Bob", other.Link()), newUser(t, "Carol", "")

	// A file from an embedded relay's account outlasts that relay.
	alice.Befriend(laptop.User)
	laptop.Must(refusal(laptop.Wait(ctx, laptop.send(alice.ID, "direct", content), client.TargetAccepted)))
	laptop.Stop()
	alice.reads(laptop.ID, "direct", content)

	// In a group it waits for its sender's approval, and then goes to the host.
	group := must(alice.CreateGroup(ctx, client.NewGroup{Name: "crew"})).ID
	must(bob.JoinGroup(ctx, must(alice.InviteToGroup(ctx, group, client.GroupInviteOptions{})).Link))
	id := bob.send(group, "group", content)
	bob.await(id, func(m client.Message) bool { return strings.Contains(m.Reason, "approve") })
	alice.Must(alice.ManageGroup(ctx, group, client.GroupApprove, bob.ID))

	channel := must(alice.CreateChannel(ctx, client.NewChannel{Name: "news"}))
	must(bob.FollowChannel(ctx, channel.Link))
	alice.send(channel.ID, "post", content)
	bob.reads(channel.ID, "post", content)
	alice.received(group, "group")
	other.Stop()
	alice.reads(group, "group", content)
}

// valve stops all of a client's connections once they have carried so many bytes, until it is opened.
type valve struct {
	left, carried atomic.Int64
}

func (v *valve) plug(o *client.Options) {
	v.left.Store(1 << 40)
	o.Hooks.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return &valveConn{Conn: conn, valve: v}, err
	}
}

type valveConn struct {
	net.Conn
	valve  *valve
	bulk   atomic.Int64
	closed atomic.Bool
}

// pass holds up only a connection that has carried a file, so that messages go on.
func (c *valveConn) pass(n int, err error) (int, error) {
	c.valve.carried.Add(int64(n))
	c.valve.left.Add(-int64(n))
	for bulk := c.bulk.Add(int64(n)) > 256<<10 && n > 1024; bulk && c.valve.left.Load() < 0 && !c.closed.Load(); {
		time.Sleep(time.Millisecond)
	}
	return n, err
}

func (c *valveConn) Read(p []byte) (int, error)  { return c.pass(c.Conn.Read(p)) }
func (c *valveConn) Write(p []byte) (int, error) { return c.pass(c.Conn.Write(p)) }
func (c *valveConn) Close() error                { c.closed.Store(true); return c.Conn.Close() }

func TestProgressCancelRetryAndResume(t *testing.T) {
	const size, most = 4 << 20, 3 << 20
	_, alice, bob := pair(t)
	var up, down valve
	alice.Open(up.plug)
	content := protocol.Random(size)
	nearlyDone := func(m client.Message) bool { return m.Files[0].Done > most-256<<10 }

	up.left.Store(most)
	id := alice.send(bob.ID, "big", content)
	if m := alice.await(id, nearlyDone); m.State != client.Queued || m.Files[0].Done >= size {
		t.Errorf("while it is uploaded, the message is %+v", m)
	}
	alice.Must(refusal(alice.Cancel(t.Context(), id)))
	alice.Deliver(bob.ID, "not held up")

	// The retry is queued offline, and survives a restart and the tidying of the folder.
	alice.Open(offline)
	id = must(alice.Retry(t.Context(), id)).ID
	for _, path := range alice.folder() {
		alice.Must(os.Chtimes(path, time.Time{}, time.Now().Add(-2*time.Hour)))
	}
	alice.send(alice.ID, "note", nil)
	alice.Open(up.plug)
	up.carried.Store(0)
	alice.Must(refusal(alice.Wait(testclient.Context(t), id, client.TargetAccepted)))
	if carried := up.carried.Load(); carried >= size {
		t.Errorf("the upload started again: %d bytes", carried)
	}

	bob.Open(down.plug)
	m := bob.received(alice.ID, "big")
	down.left.Store(most)
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- refusal(bob.ReadFile(ctx, m.ID, 0)) }()
	bob.await(m.ID, nearlyDone)
	if stop(); <-stopped == nil {
		t.Error("a download that was stopped succeeds")
	}
	bob.await(m.ID, func(m client.Message) bool { return m.Files[0].Done == 0 && !m.Files[0].Here })
	down.left.Store(size / 2) // too little for starting again
	bob.reads(alice.ID, "big", content)
}

func TestAlteredContentIsNeverSaved(t *testing.T) {
	_, alice, bob := pair(t)
	alice.Open(offline)
	id := alice.send(bob.ID, "contract", []byte("pay 10"))
	path := alice.folder()[0]
	altered := must(os.ReadFile(path))
	altered[4] ^= 1
	alice.Must(protocol.First(os.WriteFile(path, altered, 0o600), refusal(alice.Wait(testclient.Context(t), id, client.TargetAccepted))))
	dir := t.TempDir()
	wantError(t, refusal(bob.SaveFiles(t.Context(), bob.received(alice.ID, "contract").ID, dir)), client.CodeFailed, "not the file that was sent")
	if left := len(must(os.ReadDir(dir))) + len(bob.folder()); left != 0 {
		t.Errorf("%d files are left", left)
	}
}

func TestRefusals(t *testing.T) {
	_, alice, bob := pair(t, func(o *relay.Options) { o.MaxUpload, o.UploadQuota = 10_000, 10_000 })
	ctx, small, huge := t.Context(), write(t, "small", []byte("x")), write(t, "huge", nil)
	alice.Must(os.Truncate(huge, client.MaxFileSize+1))
	send := func(paths ...string) error { return refusal(alice.SendFiles(ctx, bob.ID, client.Outgoing{}, paths...)) }
	wantError(t, send(), client.CodeEmptyMessage, "")
	wantError(t, send(small, huge), client.CodeTooLong, "100 MiB")
	wantError(t, send(small+".missing"), client.CodeBadInput, "there is no file")
	wantError(t, send(t.TempDir()), client.CodeBadInput, "is a folder")
	wantError(t, send(small, small), client.CodeBadInput, "same content")
	wantError(t, send(slices.Repeat([]string{small}, 11)...), client.CodeBadInput, "at most 10")
	wantError(t, refusal(alice.SendFiles(ctx, "nobody", client.Outgoing{}, small)), client.CodeNotFound, "no such chat")
	if len(alice.folder()) != 0 || len(alice.Texts(bob.ID)) != 0 {
		t.Errorf("refusals have left %v", alice.folder())
	}
	wantError(t, refusal(alice.SaveFiles(ctx, alice.Deliver(bob.ID, "hi"), t.TempDir())), client.CodeNotFound, "no files")

	wait := func(size int) error {
		return refusal(alice.Wait(testclient.Context(t), alice.send(bob.ID, "f", protocol.Random(size)), client.TargetAccepted))
	}
	wantError(t, wait(20_000), client.CodeRefused, "not uploaded")
	alice.Must(wait(6000))
	wantError(t, wait(6000), client.CodeRefused, "not uploaded")
	m := bob.received(alice.ID, "f")
	wantError(t, refusal(bob.ReadFile(ctx, m.ID, 1)), client.CodeNotFound, "numbered")
	wantError(t, refusal(bob.SaveFiles(ctx, m.ID, filepath.Join(small, "below"))), client.CodeBadInput, "nothing can be saved")
}

func TestWhatAKillHasLeftIsTidiedAway(t *testing.T) {
	_, alice, _ := pair(t)
	old := filepath.Join(alice.Options.Dir, "files", "stray")
	alice.Must(protocol.First(os.Mkdir(filepath.Dir(old), 0o700), os.WriteFile(old, nil, 0o600)))
	alice.Must(os.Chtimes(old, time.Time{}, time.Now().Add(-2*time.Hour)))
	alice.send(alice.ID, "new", []byte("x"))
	if left := alice.folder(); len(left) != 1 || left[0] == old {
		t.Errorf("the folder has %v", left)
	}
}
