package profile

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/godwit-im/godwit/storage/internal/kv"
)

// Unreadable is a record that does not decrypt.
type Unreadable struct {
	Table string
	Key   Key
}

// Verify decrypts every record, in short transactions, and calls found outside them with each that
// does not. It returns how many there are in all. A broken tree of pages is an [ErrDamaged].
func (s *Store) Verify(ctx context.Context, found func(Unreadable) error) (records int, err error) {
	var tables []Table[struct{}]
	err = s.View(func(tx *Tx) error {
		tables = tx.tables()
		return nil
	})
	for _, table := range tables {
		for r, more := (Range{}), true; more && err == nil; {
			var bad []Key
			err = s.View(func(tx *Tx) error {
				for range 1000 {
					key, sealed := table.seek(tx, r)
					more = key != nil
					if !more {
						break
					}
					if bytes.Compare(key, r.Beyond) <= 0 {
						return damaged(errors.New("its keys are out of order"))
					}
					if _, err := tx.vault.Open(table.place(key), sealed); err != nil {
						bad = append(bad, key)
					}
					r.Beyond, records = key, records+1
				}
				return ctx.Err()
			})
			for i := 0; i < len(bad) && err == nil; i++ {
				err = found(Unreadable{string(table), bad[i]})
			}
		}
	}
	if err != nil {
		return records, err
	}
	sound, err := s.db.Check() // whose own complaints quote keys, and mean nothing to a user
	if err == nil && !sound {
		err = damaged(errors.New("the pages of its file do not add up"))
	}
	return records, err
}

// Exposed lists those of the profile's files that other users may read or write. With fix, it then
// closes them to others.
func (s *Store) Exposed(fix bool) (names []string, err error) {
	if runtime.GOOS == "windows" { // where modes say nothing
		return nil, nil
	}
	journal := kv.JournalPath(storeName) // which comes and goes
	for _, name := range []string{keysName, storeName, journal} {
		path := filepath.Join(s.dir, name)
		info, err := os.Stat(path)
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			names = append(names, name)
			if fix {
				err = os.Chmod(path, 0o600)
			}
		}
		if err != nil && (name != journal || !errors.Is(err, fs.ErrNotExist)) {
			return names, err
		}
	}
	return names, nil
}

// CheckKeyFile makes sure that the key file on disk would open the profile at the next start. If it
// would not, fix writes it anew from the keys in use.
func (s *Store) CheckKeyFile(fix bool) (sound bool, err error) {
	s.keysMu.Lock()
	defer s.keysMu.Unlock()
	file, err := readKeyFile(s.dir)
	if err == nil {
		_, err = file.unwrap(s.wrapping)
	}
	if err == nil || !fix {
		return err == nil, nil
	}
	return false, s.keys.write(s.dir)
}
