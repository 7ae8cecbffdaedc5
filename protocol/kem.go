package protocol

const (
	// CapWholeKeys: a relay holds a package with a whole X-Wing key, and passes one on.
	CapWholeKeys = "godwit.keys.pq.v1"

	// KEMKeySize is the size of an X-Wing public key.
	KEMKeySize = 1216
	// KEMPieces is how many packages of 1 KiB it takes to hold one.
	KEMPieces = 3

	kemPieceSize = (KEMKeySize + KEMPieces - 1) / KEMPieces
)

// KEMPiece is a third of an X-Wing public key.
type KEMPiece struct {
	KeyID Bytes `json:"key_id"`
	Index int64 `json:"index"`
	Data  Bytes `json:"data"`
}

// Check implements [Checker].
func (p KEMPiece) Check() error {
	return Require(0 <= p.Index && p.Index < KEMPieces && len(p.Data) <= kemPieceSize, "a key's piece is out of range")
}

// CutKEMKey returns the pieces of a key.
func CutKEMKey(id, key []byte) (pieces [KEMPieces]KEMPiece) {
	for i := range pieces {
		pieces[i] = KEMPiece{id, int64(i), key[i*kemPieceSize : min((i+1)*kemPieceSize, len(key))]}
	}
	return pieces
}

// Whole reports whether the package has a whole X-Wing key. Only those who ask for such a one take it.
func (p KeyPackageBody) Whole() bool { return p.KEMKey != nil }
