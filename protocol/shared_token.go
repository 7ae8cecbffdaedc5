package protocol

import "crypto/sha256"

// CapSharedToken announces [TokenShare] and [TokenEnd].
const CapSharedToken = "godwit.admission.shared.v1"

// TokenSize is the length of a registration token.
const TokenSize = 16

// The methods for registration tokens that admit several newcomers.
var (
	// TokenShare makes a token of the caller's choice admit newcomers. Device session of a home
	// account; [ShareParams] → nothing. Repeating it changes nothing.
	TokenShare = Method{"godwit.token.share", "POST"}
	// TokenEnd ends a shared token, if there is one with that hash. No session; [TokenEndParams] → nothing.
	TokenEnd = Method{"godwit.token.end", "POST"}
)

// ShareParams holds the parameters of [TokenShare].
type ShareParams struct {
	Token     Bytes `json:"token"`
	Uses      int64 `json:"uses"`
	ExpiresAt int64 `json:"expires_at"`
}

// Check implements [Checker].
func (p ShareParams) Check() error {
	return Require(len(p.Token) == TokenSize && p.Uses > 0, "token must be 16 bytes, and uses positive")
}

// TokenEndParams holds the parameters of [TokenEnd].
type TokenEndParams struct {
	Hash Bytes `json:"token_hash"`
}

// Check implements [Checker].
func (p TokenEndParams) Check() error {
	return Require(len(p.Hash) == sha256.Size, "token_hash must be 32 bytes")
}

// HashToken returns what names a token without giving it away.
func HashToken(token []byte) Bytes {
	hash := sha256.Sum256(token)
	return hash[:]
}
