package logfile

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"golang.org/x/crypto/nacl/box"

	"github.com/godwit-im/godwit/internal/wholefile"
)

// maxKeys bounds how many changes of passphrase a line stays readable for.
const maxKeys = 8

// Opener opens what is under a profile's keys.
type Opener interface {
	Open(place, sealed []byte) ([]byte, error)
}

// Sealer is an open profile.
type Sealer interface {
	Opener
	Seal(place, value []byte) []byte
	Outdated(sealed []byte) bool
}

type keyPair struct {
	Public  [32]byte `json:"public"`
	Private [32]byte `json:"private"`
}

// keyFile lets anybody write to the log, and only the profile's keys read it.
type keyFile struct {
	Public [32]byte `json:"public"`
	// Sealed holds the key pairs, newest first.
	Sealed []byte `json:"sealed"`
}

var keyPlace = []byte("log keys")

func (l *Log) keyPath() string { return l.file.Path + ".key" }

func (l *Log) readKeyFile() (k keyFile, _ error) {
	data, err := wholefile.Read(l.keyPath(), 1<<16)
	if err != nil {
		return k, err
	}
	err = json.Unmarshal(data, &k)
	return k, err
}

// pairs returns none if the file is damaged or another profile's.
func (k keyFile) pairs(profile Opener) (pairs []keyPair) {
	if plain, err := profile.Open(keyPlace, k.Sealed); err != nil || json.Unmarshal(plain, &pairs) != nil {
		return nil
	}
	return pairs
}

// renewKey returns a public key whose private half only the profile's present data key opens.
func (l *Log) renewKey(profile Sealer) (*[32]byte, error) {
	k, _ := l.readKeyFile() // one that cannot be read is replaced
	pairs := k.pairs(profile)
	if len(pairs) > 0 && pairs[0].Public == k.Public && !profile.Outdated(k.Sealed) {
		return &k.Public, nil
	}
	public, private, err := box.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	plain, err := json.Marshal(append([]keyPair{{*public, *private}}, pairs[:min(len(pairs), maxKeys-1)]...))
	err = errors.Join(err, os.MkdirAll(filepath.Dir(l.keyPath()), 0o700))
	if err != nil {
		return nil, err
	}
	return public, wholefile.Replace(l.keyPath(), func(w io.Writer) error {
		return json.MarshalWrite(w, keyFile{*public, profile.Seal(keyPlace, plain)})
	})
}
