package history

import (
	"crypto/sha256"
	"encoding/base32"
	"strings"

	"github.com/godwit-im/godwit/protocol"
)

// IDs are lower-case letters and digits, so that none looks like a flag or needs quoting.
var idEncoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// NewID returns the ID for something written on this device. It travels as godwit_id.
func NewID() string { return idEncoding.EncodeToString(protocol.Random(15)) }

// DeriveID returns the ID of something that another party has named, from the chat, the sender
// and that name. So nobody can choose an ID that collides with somebody else's.
func DeriveID(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return idEncoding.EncodeToString(sum[:15])
}
