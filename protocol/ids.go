package protocol

import (
	"crypto/rand"
	"regexp"
	"strconv"
	"strings"

	"github.com/godwit-im/godwit/crypto/neo"
)

// AccountID is a CAIP-10 ID of a Neo N3 account, "neo:<magic>:<address>".
type AccountID string

// ParseAccountID checks the form and the address's checksum.
func ParseAccountID(text string) (AccountID, error) {
	rest, isNeo := strings.CutPrefix(text, "neo:")
	magic, address, _ := strings.Cut(rest, ":")
	if _, err := strconv.ParseUint(magic, 10, 32); isNeo && err == nil && (magic[0] != '0' || magic == "0") {
		if _, err := neo.ParseAddress(address); err == nil {
			return AccountID(text), nil
		}
	}
	return "", Errorf(BadRequest, "not an account ID")
}

// UnmarshalText validates as [ParseAccountID] does.
func (a *AccountID) UnmarshalText(text []byte) (err error) {
	*a, err = ParseAccountID(string(text))
	return err
}

// Address returns the Neo address at the end of the ID.
func (a AccountID) Address() string { return string(a[strings.LastIndexByte(string(a), ':')+1:]) }

// Short abbreviates the address for display. It is too short to identify an account safely.
func (a AccountID) Short() string {
	address := a.Address()
	if len(address) < 12 {
		return address
	}
	return address[:6] + "…" + address[len(address)-4:]
}

// RelayID is the script hash of a relay's key, in Neo's text form.
type RelayID string

var relayPattern = regexp.MustCompile(`^0x[0-9a-f]{40}$`)

// RelayIDOf derives a relay's ID from its key.
func RelayIDOf(key neo.PublicKey) RelayID { return RelayID(key.ScriptHash().String()) }

// UnmarshalText accepts only the canonical form.
func (r *RelayID) UnmarshalText(text []byte) error {
	if !relayPattern.Match(text) {
		return Errorf(BadRequest, "not a relay ID")
	}
	*r = RelayID(text)
	return nil
}

// DeviceID is derived from a device's account and keys.
type DeviceID string

// UnmarshalText accepts only the canonical form.
func (d *DeviceID) UnmarshalText(text []byte) error { return ReadID(d, "dev_", text) }

// MessageID names a message within its sender's account.
type MessageID string

// NewMessageID returns a random ID.
func NewMessageID() MessageID { return MessageID("msg_" + Random(16).String()) }

// UnmarshalText accepts only the canonical form.
func (m *MessageID) UnmarshalText(text []byte) error { return ReadID(m, "msg_", text) }

// ReadID is the UnmarshalText of an ID made of a prefix and 16 bytes in base64url.
func ReadID[T ~string](id *T, prefix string, text []byte) error {
	if _, err := parsePrefixed(string(text), prefix, 16); err != nil {
		return err
	}
	*id = T(text)
	return nil
}

// Random returns n bytes from the system's secure source.
func Random(n int) Bytes {
	b := make(Bytes, n)
	_, _ = rand.Read(b) // never fails
	return b
}
