package profile

import (
	"context"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/crypto/vault"
	"github.com/godwit-im/godwit/internal/wholefile"
)

// Protection is what guards the key file.
type Protection string

// The kinds of protection.
const (
	ByPassphrase Protection = "passphrase"
	ByKeyring    Protection = "keyring"
	ByFileMode   Protection = "file"
)

// keyFile holds the vault's keys. They stay out of bbolt, which keeps freed pages.
type keyFile struct {
	Format     int               `json:"format"`
	Protection Protection        `json:"protection"`
	Stretching *vault.Stretching `json:"argon2id,omitzero"`
	KeyringID  string            `json:"keyring_id,omitzero"`
	// Wrapping is the key to Sealed where only the file's mode protects it.
	Wrapping []byte `json:"wrapping_key,omitzero"`
	Sealed   []byte `json:"sealed"`
}

// wrap protects keys by the passphrase if there is one, else by the keyring if that is wanted and
// works. It also returns the wrapping key.
func wrap(keys vault.Keys, passphrase string, useKeyring bool) (keyFile, []byte, error) {
	file := keyFile{Format: keysFormat}
	key, id := vault.NewKey(), hex.EncodeToString(vault.NewKey()[:12])
	useKeyring = useKeyring && passphrase == ""
	if useKeyring {
		var err error
		useKeyring, err = keyringSet(id, hex.EncodeToString(key))
		if err != nil {
			return file, nil, err
		}
	}
	switch {
	case passphrase != "":
		file.Protection, file.Stretching = ByPassphrase, new(vault.NewStretching())
		key, _ = file.Stretching.Key(passphrase) // the parameters are our own
	case useKeyring:
		file.Protection, file.KeyringID = ByKeyring, id
	default:
		file.Protection, file.Wrapping = ByFileMode, key
	}
	err := file.seal(keys, key)
	return file, key, err
}

func (f *keyFile) seal(keys vault.Keys, wrapping []byte) error {
	wrapper, err := vault.Single(wrapping)
	if err != nil {
		return err
	}
	plain, err := json.Marshal(keys)
	f.Sealed = wrapper.Seal([]byte(f.Protection), plain)
	return err
}

func (f keyFile) unwrap(key []byte) (vault.Keys, error) {
	var keys vault.Keys
	wrapper, err := vault.Single(key)
	if err != nil {
		return keys, damaged(err)
	}
	plain, err := wrapper.Open([]byte(f.Protection), f.Sealed)
	if err != nil && f.Protection == ByPassphrase {
		return keys, ErrWrongPassphrase
	}
	if err != nil || json.Unmarshal(plain, &keys) != nil {
		return keys, damaged(errors.New("its key file does not decrypt"))
	}
	return keys, nil
}

func (f keyFile) wrappingKey(ctx context.Context, passphrase func() (string, error)) ([]byte, error) {
	switch {
	case f.Protection == ByPassphrase && f.Stretching != nil:
		if passphrase == nil {
			return nil, ErrPassphraseNeeded
		}
		text, err := passphrase()
		if err != nil {
			return nil, err
		}
		key, err := f.Stretching.Key(text)
		return key, damaged(err)
	case f.Protection == ByKeyring:
		text, err := keyringGet(ctx, f.KeyringID)
		if err != nil {
			return nil, err
		}
		key, err := hex.DecodeString(text)
		return key, damaged(err)
	}
	return f.Wrapping, nil
}

func readKeyFile(dir string) (keyFile, error) {
	var file keyFile
	data, err := wholefile.Read(filepath.Join(dir, keysName), 1<<20)
	if os.IsNotExist(err) {
		return file, damaged(errors.New("its key file is missing"))
	} else if err != nil {
		return file, err
	}
	var stamp struct {
		Format int `json:"format"`
	}
	if json.Unmarshal(data, &stamp) == nil && stamp.Format > keysFormat {
		return file, ErrNewer
	}
	if json.Unmarshal(data, &file) != nil || file.Format < 1 {
		return file, damaged(errors.New("its key file is unreadable or has no format version"))
	}
	return file, nil
}

// write replaces the key file whole, and durably.
func (f keyFile) write(dir string) error {
	data, err := json.Marshal(f)
	if err != nil {
		return err
	}
	// The name is fixed, so that a copy which a crash has left is replaced, with the keys in it.
	temp, err := os.OpenFile(filepath.Join(dir, keysName+".new"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(append(data, '\n'))
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return rename(temp.Name(), filepath.Join(dir, keysName))
}

// rename also syncs the folder, where the system can.
func rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	if folder, err := os.Open(filepath.Dir(to)); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
	return nil
}

// forget removes what the key file put in the keyring.
func (f keyFile) forget() {
	if f.Protection == ByKeyring {
		keyringDelete(f.KeyringID)
	}
}
