// Package profile is the client's encrypted store: one bbolt file, with a key file beside it, and a
// journal while it is being written to.
// Every value is sealed and bound to its table and key. Keys are numbers or keyed digests, so the
// file shows no name, address or word.
package profile

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/bbolt"

	"github.com/godwit-im/godwit/crypto/vault"
	"github.com/godwit-im/godwit/storage/internal/kv"
)

const (
	// storeFormat is the version of the store and its records. Version 1 never has a journal, and 2
	// never a reach of Tor alone, which its programs would ignore. Nothing else differs, so the first
	// commit raises it. keysFormat is that of the key file.
	storeFormat, keysFormat = 3, 1

	storeName = "profile.db"
	keysName  = "keys.json"
)

// meta is the one table whose records are not sealed to their places.
const meta = "meta"

var formatKey, checkKey = []byte("format"), []byte("check")

// Why a profile cannot be opened or used.
var (
	ErrNotFound         = errors.New("there is no profile")
	ErrExists           = errors.New("there is a profile already")
	ErrLocked           = errors.New("another process has the profile open")
	ErrNewer            = errors.New("the profile was written by a newer Godwit")
	ErrDamaged          = errors.New("the profile is damaged")
	ErrPassphraseNeeded = errors.New("the profile has a passphrase")
	ErrWrongPassphrase  = errors.New("that is not the profile's passphrase")
	ErrAccessEnded      = errors.New("the profile's passphrase has been changed")
	ErrKeyring          = errors.New("the OS keyring cannot be used for the profile's key")
)

func damaged(cause error) error {
	if cause == nil {
		return nil
	}
	err := fmt.Errorf("%w: %w", ErrDamaged, cause)
	if _, lost := errors.AsType[*kv.Loss](cause); lost {
		return journalLost{err}
	}
	return err
}

// Store is an open profile. One process has it at a time.
type Store struct {
	// BeforeCommit, if set before any use, runs just before each commit and can fail it.
	BeforeCommit func() error
	// AfterCommit, likewise, runs after each commit, or each that fails. It must not block.
	AfterCommit func(error)

	dir string
	db  *kv.DB
	// updating is held through an update and what follows its commit.
	updating sync.Mutex

	vault atomic.Pointer[vault.Vault]
	// former is the vault from before retiring keys were last dropped.
	former atomic.Pointer[vault.Vault]
	memo   memo
	// outdated is set until the store has the present format.
	outdated atomic.Bool

	// rekeyTurn is full while [Store.Rekey] runs.
	rekeyTurn chan struct{}
	rekeyErr  atomic.Pointer[error]

	// keysMu guards the key file, the keys in it and the key to it.
	keysMu    sync.Mutex
	keys      keyFile
	secrets   vault.Keys
	wrapping  []byte
	resealers []func(context.Context) error
	onNewKey  []func()
}

// Exists reports whether dir holds a profile.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, storeName))
	return !os.IsNotExist(err)
}

// Create makes a profile whose first records are those that fill writes. Until it returns there is
// no profile, whenever the process is killed.
func Create(dir, passphrase string, useKeyring bool, fill func(*Tx) error) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// bbolt's lock on the draft keeps two creators from mixing their files.
	draft := filepath.Join(dir, storeName+".new")
	db, err := openFile(draft, empty, false)
	if errors.Is(err, ErrDamaged) && os.Remove(draft) == nil {
		db, err = openFile(draft, empty, false)
	}
	if err != nil {
		return err
	}
	defer os.Remove(draft)
	defer db.Close()
	if Exists(dir) {
		return ErrExists
	}
	keys := vault.NewKeys()
	s := &Store{dir: dir, db: db}
	if err := s.load(keys); err != nil {
		return err
	}
	s.outdated.Store(true)
	if err := s.Update(func(tx *Tx) error {
		tx.kv.Direct()
		return errors.Join(tx.kv.Table(meta).Put(checkKey, tx.vault.Seal(checkKey, nil)), fill(tx))
	}); err != nil {
		return err
	}
	s.keys, _, err = wrap(keys, passphrase, useKeyring)
	if err != nil {
		return err
	}
	if err := s.keys.write(dir); err != nil {
		s.keys.forget()
		return err
	}
	if runtime.GOOS == "windows" { // which cannot rename an open file
		_ = db.Close()
	}
	return rename(draft, filepath.Join(dir, storeName))
}

// empty drops what a killed Create may have left in its draft.
func empty(db *bbolt.DB) error {
	return db.Update(func(tx *bbolt.Tx) error {
		for name, _ := tx.Cursor().First(); name != nil; name, _ = tx.Cursor().First() {
			if err := tx.DeleteBucket(bytes.Clone(name)); err != nil {
				return err
			}
		}
		return nil
	})
}

// Access is the right to open a profile: the key to its key file.
type Access struct {
	// AcceptLoss opens the profile despite [ErrJournalLost], which sets [Store.WentBack].
	AcceptLoss bool

	dir string
	key []byte
}

// Unlock gets access to a profile, whether or not another process has it open. passphrase is
// called if the profile has one; it may be nil.
func Unlock(dir string, passphrase func() (string, error)) (*Access, error) {
	return UnlockContext(context.Background(), dir, passphrase)
}

// UnlockContext is [Unlock] that waits for the keyring only until ctx ends.
func UnlockContext(ctx context.Context, dir string, passphrase func() (string, error)) (*Access, error) {
	if !Exists(dir) {
		return nil, ErrNotFound
	}
	file, err := readKeyFile(dir)
	if err != nil {
		return nil, err
	}
	key, err := file.wrappingKey(ctx, passphrase)
	if err == nil {
		_, err = file.unwrap(key)
	}
	if err != nil {
		return nil, err
	}
	return &Access{dir: dir, key: key}, nil
}

// Open opens the profile, and changes nothing if it refuses.
func (a *Access) Open() (*Store, error) {
	path := filepath.Join(a.dir, storeName)
	info, err := os.Stat(path)
	switch {
	case os.IsNotExist(err):
		return nil, ErrNotFound
	case err != nil:
		return nil, err
	case info.Size() == 0: // bbolt would make a new store of it
		return nil, damaged(errors.New("its file is empty"))
	}
	// The keys are read under the lock, as whoever had it may have replaced them.
	s := &Store{dir: a.dir, wrapping: a.key, rekeyTurn: make(chan struct{}, 1)}
	s.db, err = openFile(path, s.start, a.AcceptLoss)
	if err != nil {
		return nil, err
	}
	if err := s.noteLoss(); err != nil {
		return nil, errors.Join(err, s.db.Close())
	}
	return s, nil
}

func (s *Store) start(db *bbolt.DB) (err error) {
	s.keys, err = readKeyFile(s.dir)
	if err != nil {
		return err
	}
	keys, err := s.keys.unwrap(s.wrapping)
	if err != nil {
		return ErrAccessEnded
	}
	if err := s.load(keys); err != nil {
		return damaged(err)
	}
	return db.View(s.checkStamp)
}

func (s *Store) load(keys vault.Keys) error {
	v, err := vault.New(keys)
	s.secrets = keys
	s.vault.Store(v)
	return err
}

var errClosed = errors.New("the profile is closed")

func openFile(path string, prepare func(*bbolt.DB) error, acceptLoss bool) (*kv.DB, error) {
	return kv.Open(path, kv.Options{
		FoldAt: 4 << 20, Pause: time.Second, Carry: 4 << 20,
		Wait: time.Millisecond, Freelist: bbolt.FreelistMapType, Prepare: prepare, AcceptLoss: acceptLoss,
		Dense:  func(key []byte) bool { return Key(key).counts() },
		Locked: ErrLocked, Closed: errClosed, Damaged: damaged,
	})
}

func (s *Store) checkStamp(tx *bbolt.Tx) error {
	var version int
	stamp := tx.Bucket([]byte(meta))
	if stamp != nil {
		version, _ = strconv.Atoi(string(stamp.Get(formatKey)))
	}
	switch {
	case version > storeFormat:
		return ErrNewer
	case version < 1:
		return damaged(errors.New("it has no format version"))
	}
	if _, err := s.vault.Load().Open(checkKey, stamp.Get(checkKey)); err != nil {
		return damaged(errors.New("its key file belongs to another profile, or is from before a change of passphrase"))
	}
	s.outdated.Store(version < storeFormat)
	return nil
}

// stamp makes a commit raise the format, if it is the first to need that.
func (s *Store) stamp(tx *Tx) error {
	if !s.outdated.Load() {
		return nil
	}
	tx.kv.Direct()
	tx.OnCommit(func() { s.outdated.Store(false) })
	return tx.kv.Table(meta).Put(formatKey, []byte(strconv.Itoa(storeFormat)))
}

// Protection says what guards the profile's keys.
func (s *Store) Protection() Protection {
	s.keysMu.Lock()
	defer s.keysMu.Unlock()
	return s.keys.Protection
}

// CheckPassphrase succeeds if passphrase is the profile's, or if it has none.
func (s *Store) CheckPassphrase(passphrase string) error {
	switch {
	case s.Protection() != ByPassphrase:
		return nil
	case passphrase == "":
		return ErrPassphraseNeeded
	}
	_, err := Unlock(s.dir, func() (string, error) { return passphrase, nil })
	return err
}

// Ticket returns a secret that can stand for the passphrase until that is changed.
func (s *Store) Ticket() []byte {
	s.keysMu.Lock()
	defer s.keysMu.Unlock()
	mac := hmac.New(sha256.New, s.wrapping)
	mac.Write([]byte("ticket"))
	return mac.Sum(nil)
}

// Close waits for the transactions under way.
func (s *Store) Close() error {
	_ = s.db.Flush(s.BeforeCommit) // or the journal stays, and the next opening reads it
	return s.db.Close()
}

// Remove deletes a profile that is not open.
func Remove(dir string) error {
	if err := os.Remove(filepath.Join(dir, storeName)); err != nil {
		return err
	}
	_ = os.Remove(kv.JournalPath(filepath.Join(dir, storeName))) // there is one only after a crash
	removeStamps(dir, stampNames(dir))
	if keys, err := readKeyFile(dir); err == nil {
		keys.forget()
	}
	return os.Remove(filepath.Join(dir, keysName))
}
