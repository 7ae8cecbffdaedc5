package nep6

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/crypto/scrypt"
	"golang.org/x/text/unicode/norm"

	"github.com/godwit-im/godwit/crypto/neo"
)

// cost holds a wallet's scrypt parameters.
type cost struct {
	N int `json:"n"`
	R int `json:"r"`
	P int `json:"p"`
}

var standardCost = cost{N: 16384, R: 8, P: 8}

// check refuses what scrypt would, and costs that a file could use to hang the program: more than
// 256 MiB of memory, or 16 times the standard work.
func (c cost) check() error {
	const maxBlocks, maxWork, maxWidth = 256 << 20 / 128, 16 << 20, 1 << 10
	switch {
	case c.N < 2 || c.N&(c.N-1) != 0 || c.R < 1 || c.P < 1:
		return errors.New("the wallet's scrypt parameters are missing or invalid")
	case c.N > maxBlocks/c.R || c.P > maxWork/(c.N*c.R) || c.P > maxWidth/c.R:
		return fmt.Errorf("the wallet's scrypt cost (n=%d, r=%d, p=%d) is too high; save it again with the standard n=16384, r=8, p=8", c.N, c.R, c.P)
	}
	return nil
}

var sealedPrefix = []byte{0x01, 0x42, 0xe0}

// sealedKey is a NEP-2 key.
type sealedKey struct {
	salt       [4]byte
	ciphertext [32]byte
}

func parseSealedKey(text string) (k sealedKey, ok bool) {
	const length = 58
	if len(text) != length {
		return k, false
	}
	b, err := neo.DecodeCheck(text)
	b, ok = bytes.CutPrefix(b, sealedPrefix)
	if err != nil || !ok || len(b) != len(k.salt)+len(k.ciphertext) {
		return k, false
	}
	return sealedKey{[4]byte(b), [32]byte(b[4:])}, true
}

func (k sealedKey) String() string {
	return neo.EncodeCheck(slices.Concat(sealedPrefix, k.salt[:], k.ciphertext[:]))
}

func saltOf(address string) [4]byte {
	once := sha256.Sum256([]byte(address))
	twice := sha256.Sum256(once[:])
	return [4]byte(twice[:])
}

// spellings returns the forms that a password may have been sealed in, the standard one first.
// NEP-2 asks for NFC, but some wallets take the password as the keyboard gave it.
func spellings(password string) []string {
	forms := []string{norm.NFC.String(password)}
	for _, form := range []string{password, norm.NFD.String(password)} {
		if !slices.Contains(forms, form) {
			forms = append(forms, form)
		}
	}
	return forms
}

func derive(password string, salt [4]byte, c cost) (mask []byte, block cipher.Block, err error) {
	if err := c.check(); err != nil {
		return nil, nil, err
	}
	derived, err := scrypt.Key([]byte(password), salt[:], c.N, c.R, c.P, 64)
	if err != nil {
		return nil, nil, err
	}
	block, err = aes.NewCipher(derived[32:])
	return derived[:32], block, err
}

func seal(key *neo.Key, password string, c cost) (sealedKey, error) {
	k := sealedKey{salt: saltOf(key.Public().ScriptHash().Address())}
	mask, block, err := derive(password, k.salt, c)
	if err != nil {
		return sealedKey{}, err
	}
	subtle.XORBytes(k.ciphertext[:], key.Bytes(), mask)
	for half := range slices.Chunk(k.ciphertext[:], aes.BlockSize) {
		block.Encrypt(half, half)
	}
	return k, nil
}

// open returns a scalar whatever the password. Only its address shows whether it is the right one.
func (k sealedKey) open(password string, c cost) ([]byte, error) {
	mask, block, err := derive(password, k.salt, c)
	if err != nil {
		return nil, err
	}
	scalar := k.ciphertext[:]
	for half := range slices.Chunk(scalar, aes.BlockSize) {
		block.Decrypt(half, half)
	}
	subtle.XORBytes(scalar, scalar, mask)
	return scalar, nil
}
