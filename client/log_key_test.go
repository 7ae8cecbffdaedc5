package client

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/godwit-im/godwit/storage/profile"
)

func TestAnEarlierKeyFileReadsNoLineWrittenDuringReencryption(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	check(profile.Create(dir, "", false, func(*profile.Tx) error { return nil }))
	access, err := profile.Unlock(dir, nil)
	check(err)
	earlier, err := access.Opener()
	check(err)
	store, err := access.Open()
	check(err)
	defer store.Close()
	path := filepath.Join(t.TempDir(), "a.log")
	owner, guest := NewLogFile(path, dir), NewLogFile(path, dir)
	owner.follow(store)
	fmt.Fprintln(owner, "written before")
	earlierLogKey, err := os.ReadFile(path + ".key")
	check(err)

	check(store.SetPassphrase("secret", false))
	fmt.Fprintln(owner, "by the owner")
	fmt.Fprintln(guest, "by a guest")
	if text, err := readLog(guest.log, earlier); err != nil || len(text.Lines) > 0 {
		t.Errorf("the earlier key file reads %q (%v)", text.Lines, err)
	}

	check(store.Rekey(t.Context()))
	text, err := readLog(guest.log, store)
	if err != nil || !slices.Equal(text.Lines, []string{"written before", "by the owner", "by a guest"}) {
		t.Errorf("the profile reads %q (%v)", text.Lines, err)
	}
	written := os.WriteFile(path+".key", earlierLogKey, 0o600)
	text, err = readLog(guest.log, earlier)
	if check(errors.Join(written, err)); !slices.Equal(text.Lines, []string{"written before"}) {
		t.Errorf("with the log's earlier key too, it reads %q", text.Lines)
	}
}
