package keybox

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"slices"
)

// MaxStreamSize is the longest message of GCM, whose counter has 32 bits.
const MaxStreamSize = (1<<32 - 2) * aes.BlockSize

// Stream is one AES-256-GCM message that need not fit into memory. Its ciphertext is the plaintext
// under [Stream.Cipher], followed by the sum of a [Stream.Tagger] over that.
type Stream struct {
	block cipher.Block
	gcm   cipher.AEAD
	nonce []byte
}

// NewStream returns the message that has a key and a nonce.
func NewStream(key [KeySize]byte, nonce [NonceSize]byte) (*Stream, error) {
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, err
	}
	gcm, err := cipher.NewGCM(block)
	return &Stream{block, gcm, nonce[:]}, err
}

// ErrOffset says that an offset is not within a message.
var ErrOffset = errors.New("the offset is not within a GCM message")

// Cipher encrypts or decrypts from an offset on, up to [MaxStreamSize]. It authenticates nothing.
func (s *Stream) Cipher(offset int64) (cipher.Stream, error) {
	if offset < 0 || offset >= MaxStreamSize {
		return nil, ErrOffset
	}
	const firstCounter = 2 // 1 masks the tag
	ctr := cipher.NewCTR(s.block, binary.BigEndian.AppendUint32(slices.Clone(s.nonce), uint32(firstCounter+offset/aes.BlockSize)))
	skipped := make([]byte, offset%aes.BlockSize)
	ctr.XORKeyStream(skipped, skipped)
	return ctr, nil
}

const (
	// stride is how much a [Tagger] hashes at a time.
	stride = 32 << 10
	// reserve is what it holds back, so that the last part too has a second block.
	reserve = 2 * aes.BlockSize
)

// Tagger computes the tag of the ciphertext that is written to it.
//
// GHASH takes each block X into its state Y as Y = (Y+X)·H, and ends with a block L of lengths. So
// the library's tag over one part, given as additional data, is Y·H + L·H + mask, which yields Y·H.
// That is what Y contributes after one more block, so adding it to the second block of the next part
// carries the hash on. All that is left to compute here is L·H, where L is public.
type Tagger struct {
	*Stream
	h, mask, carry [aes.BlockSize]byte
	pending        []byte
	aadSize, size  int
}

// Tagger starts the tag of the message with this additional data.
func (s *Stream) Tagger(aad []byte) *Tagger {
	t := &Tagger{Stream: s, pending: make([]byte, 0, stride+reserve), aadSize: len(aad)}
	s.block.Encrypt(t.h[:], t.h[:])
	s.gcm.Seal(t.mask[:0], s.nonce, nil, nil)
	t.add(aad)
	t.add(padding(len(aad)))
	return t
}

func padding(size int) []byte { return make([]byte, -size&(aes.BlockSize-1)) }

// Write never fails.
func (t *Tagger) Write(ciphertext []byte) (int, error) {
	t.size += len(ciphertext)
	t.add(ciphertext)
	return len(ciphertext), nil
}

func (t *Tagger) add(data []byte) {
	for len(data) > 0 {
		n := min(len(data), stride+reserve-len(t.pending))
		t.pending, data = append(t.pending, data[:n]...), data[n:]
		if len(t.pending) == stride+reserve {
			t.carry = t.hash(t.pending[:stride])
			t.pending = append(t.pending[:0], t.pending[stride:]...)
		}
	}
}

// hash returns Y·H for the state Y after a part of whole blocks, which it changes.
func (t *Tagger) hash(part []byte) (next [aes.BlockSize]byte) {
	if len(part) >= reserve { // or else it is the only part, and there is nothing to carry
		second := part[aes.BlockSize:reserve]
		subtle.XORBytes(second, second, t.carry[:])
	}
	t.gcm.Seal(next[:0], t.nonce, nil, part)
	return t.toggleEnd(next, len(part), 0)
}

// toggleEnd adds or, which is the same, removes L·H + mask. Its time does not depend on H.
func (t *Tagger) toggleEnd(sum [aes.BlockSize]byte, aadSize, size int) [aes.BlockSize]byte {
	be := binary.BigEndian
	high, low := be.Uint64(sum[:]), be.Uint64(sum[8:])
	hHigh, hLow := be.Uint64(t.h[:]), be.Uint64(t.h[8:])
	for _, bits := range []uint64{8 * uint64(aadSize), 8 * uint64(size)} { // NIST SP 800-38D, algorithm 1
		for i := 63; i >= 0; i-- {
			set, overflow := -(bits >> i & 1), -(hLow & 1)
			high, low = high^hHigh&set, low^hLow&set
			hHigh, hLow = hHigh>>1^(0xe1<<56)&overflow, hLow>>1|hHigh<<63
		}
	}
	be.PutUint64(sum[:], high)
	be.PutUint64(sum[8:], low)
	subtle.XORBytes(sum[:], sum[:], t.mask[:])
	return sum
}

// Sum returns the tag of what has been written.
func (t *Tagger) Sum() []byte {
	tag := t.toggleEnd(t.hash(slices.Concat(t.pending, padding(t.size))), t.aadSize, t.size)
	return tag[:]
}

// Matches reports, in constant time, whether tag is the [Tagger.Sum].
func (t *Tagger) Matches(tag []byte) bool { return subtle.ConstantTimeCompare(t.Sum(), tag) == 1 }
