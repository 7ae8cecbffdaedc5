package vectors

import (
	"encoding/base64"
	"encoding/hex"
)

// Hex is bytes that a vector writes in hexadecimal.
type Hex []byte

// UnmarshalText decodes the text.
func (h *Hex) UnmarshalText(text []byte) (err error) {
	*h, err = hex.DecodeString(string(text))
	return err
}

// Base64URL is bytes that a vector writes in unpadded base64url.
type Base64URL []byte

// UnmarshalText decodes the text.
func (b *Base64URL) UnmarshalText(text []byte) (err error) {
	*b, err = base64.RawURLEncoding.DecodeString(string(text))
	return err
}
