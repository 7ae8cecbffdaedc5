package logfile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/godwit-im/godwit/crypto/vault"
)

// keys is a profile whose data key is the newest of these.
type keys struct {
	*vault.Vault
	current byte
}

func (k keys) Outdated(sealed []byte) bool { return sealed[0] != k.current }

func TestWritersWithoutKeysAndAChangeOfKey(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	data := map[uint32][]byte{1: vault.NewKey(), 2: vault.NewKey()}
	profile := func(current byte, held ...uint32) keys {
		k := vault.Keys{Data: map[uint32][]byte{}, Current: uint32(current), Passing: uint32(current)}
		for _, number := range held {
			k.Data[number] = data[number]
		}
		v, err := vault.New(k)
		check(err)
		return keys{v, current}
	}
	path, always := filepath.Join(t.TempDir(), "logs", "a.log"), func() bool { return true }
	owner, guest := New(path, always), New(path, always)
	expect := func(k keys, wantUnreadable int, want ...string) {
		t.Helper()
		if got, unreadable, err := guest.Read(k); err != nil || unreadable != wantUnreadable || !slices.Equal(got, want) {
			t.Errorf("got %q and %d unreadable (%v), want %q and %d", got, unreadable, err, want, wantUnreadable)
		}
	}

	fmt.Fprintln(owner, "before unlocking")
	if _, err := os.Stat(path); err == nil {
		t.Error("a line was written without a key")
	}
	check(owner.Secure(profile(1, 1)))
	_, err := owner.file.Write([]byte("\nCutShort"))
	check(err)
	fmt.Fprintln(guest, "from a guest")
	oldKeys, err := os.ReadFile(owner.keyPath())
	check(err)

	check(owner.Secure(profile(2, 1, 2)))
	fmt.Fprintln(guest, "after the change")
	expect(profile(2, 2), 1, "before unlocking", "from a guest", "after the change")
	expect(profile(1, 1), 4)
	check(os.WriteFile(owner.keyPath(), oldKeys, 0o600))
	expect(profile(1, 1), 2, "before unlocking", "from a guest")
}
