package tor

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha3"
	"crypto/sha512"
	"encoding/base32"
	"encoding/base64"
	"log/slog"
	"regexp"
	"slices"
	"strings"
)

// Port is the port at which an onion service is dialled.
const Port = 443

// Key is an onion service's Ed25519 seed. The caller stores it.
type Key [32]byte

// NewKey returns the key of a new service.
func NewKey() Key {
	var k Key
	_, _ = rand.Read(k[:]) // it never fails
	return k
}

// Host returns the service's name, which ends in ".onion".
func (k Key) Host() string { return k.serviceID() + ".onion" }

// LogValue keeps the key out of logs.
func (Key) LogValue() slog.Value { return slog.StringValue("[onion key]") }

func (k Key) serviceID() string {
	version := []byte{3}
	public := []byte(ed25519.NewKeyFromSeed(k[:]).Public().(ed25519.PublicKey))
	sum := sha3.Sum256(slices.Concat([]byte(".onion checksum"), public, version))
	return strings.ToLower(base32.StdEncoding.EncodeToString(slices.Concat(public, sum[:2], version)))
}

// expanded returns the key as ADD_ONION takes it: the clamped scalar, then the nonce prefix.
func (k Key) expanded() string {
	h := sha512.Sum512(k[:])
	h[0] &= 248
	h[31] = h[31]&127 | 64
	return "ED25519-V3:" + base64.StdEncoding.EncodeToString(h[:])
}

var onionHost = regexp.MustCompile(`(?i)^(?:.*\.)?([a-z2-7]{56})\.onion\.?$`)

// serviceID returns the service that host names, or "" if it names none.
func serviceID(host string) string {
	if m := onionHost.FindStringSubmatch(host); m != nil {
		return strings.ToLower(m[1])
	}
	return ""
}
