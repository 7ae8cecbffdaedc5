package backup

import (
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/crypto/vault"
	"github.com/godwit-im/godwit/internal/wholefile"
)

// markName is a file in a profile's folder from before a backup is merged until all of it is. It is
// not a record, as a recovery must leave it before there is a profile. A recovery's mark holds the
// backup's path, sealed under the account's key; a plain restore's is empty.
const markName = "restoring"

func markVault(key *neo.Key) (*vault.Vault, error) {
	digest := sha256.Sum256(append([]byte("godwit restoring mark"), key.Bytes()...))
	return vault.Single(digest[:])
}

// MarkRecovery notes that the profile which is about to be made in dir is to get a backup.
func MarkRecovery(dir, path string, key *neo.Key) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	v, err := markVault(key)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return err
	}
	return wholefile.Replace(filepath.Join(dir, markName), func(w io.Writer) error {
		_, err := w.Write(v.Seal([]byte(markName), []byte(path)))
		return err
	})
}

// MarkRestore notes that a backup is about to be merged, unless there is a mark already.
func MarkRestore(dir string) error {
	if err := wholefile.Create(filepath.Join(dir, markName), func(io.Writer) error { return nil }); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Unfinished reports whether there is a mark.
func Unfinished(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, markName))
	return err == nil
}

// Recovering returns the backup of a recovery that was cut short, or "". key may be nil. It removes
// a mark that was left for another account, whose profile never came about.
func Recovering(dir string, key *neo.Key) string {
	sealed, err := wholefile.Read(filepath.Join(dir, markName), 64<<10)
	if err != nil || len(sealed) == 0 {
		return ""
	}
	if key != nil {
		if v, err := markVault(key); err == nil {
			if path, err := v.Open([]byte(markName), sealed); err == nil {
				return string(path)
			}
		}
	}
	Unmark(dir)
	return ""
}

// Unmark removes the mark. One that stays only has the backup merged again, which doubles nothing.
func Unmark(dir string) { _ = os.Remove(filepath.Join(dir, markName)) }
