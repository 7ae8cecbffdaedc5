package logfile

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"

	"golang.org/x/crypto/nacl/box"
)

// padding keeps a record's length from telling what it says.
const padding = 256

// seal makes a record: a line of base64, which unlike a plain line of log has no space.
// It starts with its line break, so that a write which was cut short spoils no other.
func seal(public *[32]byte, text []byte) []byte {
	padded := make([]byte, (len(text)/padding+1)*padding)
	copy(padded, text)
	sealed, _ := box.SealAnonymous(nil, padded, public, rand.Reader) // only its source of randomness could fail
	return base64.StdEncoding.AppendEncode([]byte{'\n'}, sealed)
}

func isPlain(text []byte) bool { return bytes.IndexByte(text, ' ') >= 0 }

func open(pairs []keyPair, record []byte) (text []byte, ok bool) {
	sealed, err := base64.StdEncoding.AppendDecode(nil, record)
	if err != nil {
		return nil, false
	}
	for _, pair := range pairs {
		if text, ok := box.OpenAnonymous(nil, sealed, &pair.Public, &pair.Private); ok {
			return bytes.TrimRight(text, "\x00"), true
		}
	}
	return nil, false
}
