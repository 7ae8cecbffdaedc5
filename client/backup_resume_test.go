package client_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func TestARecoveryThatIsCutShortResumes(t *testing.T) {
	t.Parallel()
	server, ctx := testnet.Relay(t), testclient.Context(t)
	alice := testclient.New(t, "Alice", server.Link())
	alice.Deliver(alice.ID, "kept")
	path, phrase := backUp(t, alice)
	alice.Stop()

	// No commit succeeds from the first page of the backup on, as after a kill.
	options, dead := testclient.Options(t, "again"), make(chan struct{})
	failing := options
	failing.Hooks.Commit = func() error {
		select {
		case <-dead:
			return os.ErrClosed
		default:
			return nil
		}
	}
	_, _, err := client.Recover(ctx, failing, client.Setup{Phrase: phrase, Link: server.Link()}, client.Recovery{Path: path, Progress: func(p client.BackupProgress) {
		if !p.Checking && failing.Hooks.Commit() == nil {
			close(dead)
		}
	}})
	if err == nil || !client.RestoreUnfinished(options.Dir) {
		t.Fatalf("the recovery ended with %v", err)
	}

	// While the file is away, the doctor says what is missing.
	away := filepath.Join(t.TempDir(), "away")
	alice.Must(os.Rename(path, away))
	again := testclient.Adopt(t, sure(client.Open(ctx, options)), options)
	unfinished := func() bool {
		return slices.ContainsFunc(sure(again.Doctor(ctx, client.DoctorOptions{})), func(f client.Finding) bool { return f.Check == "restore" && !f.OK })
	}
	if len(again.Texts(again.ID)) != 0 || !unfinished() {
		t.Errorf("without the file there are %q, and the doctor says nothing", again.Texts(again.ID))
	}
	alice.Must(os.Rename(away, path))
	if again.Open(); !slices.Equal(again.Texts(again.ID), []string{"kept"}) || unfinished() {
		t.Errorf("with the file there are %q", again.Texts(again.ID))
	}
}
