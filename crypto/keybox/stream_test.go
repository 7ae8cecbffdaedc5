package keybox

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func random(size int) []byte {
	b := make([]byte, size)
	rand.Read(b)
	return b
}

// streamed encrypts in pieces of a size, each with a cipher of its own.
func streamed(key, nonce, plaintext, aad []byte, piece int) (sealed []byte) {
	s, _ := NewStream([KeySize]byte(key), [NonceSize]byte(nonce))
	tagger := s.Tagger(aad)
	for part := range slices.Chunk(slices.Clone(plaintext), piece) {
		ctr, _ := s.Cipher(int64(len(sealed)))
		ctr.XORKeyStream(part, part)
		_, _ = tagger.Write(part)
		sealed = append(sealed, part...)
	}
	return append(sealed, tagger.Sum()...)
}

func equalsGCM(size, aadSize, piece int) bool {
	key, nonce, plaintext, aad := random(KeySize), random(NonceSize), random(size), random(aadSize)
	want, err := Encrypt(key, nonce, plaintext, aad)
	return err == nil && bytes.Equal(streamed(key, nonce, plaintext, aad, piece), want)
}

func TestAStreamIsGCMAroundEveryBoundary(t *testing.T) {
	var sizes []int
	for _, boundary := range []int{0, stride, 2 * stride} {
		for size := max(boundary-4*TagSize, 0); size <= boundary+4*TagSize; size++ {
			sizes = append(sizes, size)
		}
	}
	for _, size := range sizes {
		for _, other := range []int{0, 1, 15, 16, 17, 32, 33} {
			if !equalsGCM(size, other, stride) || !equalsGCM(other, size, 7) {
				t.Fatalf("it differs with %d and %d bytes", size, other)
			}
		}
	}
	if !equalsGCM(17<<20+5, 150, 1<<20+3) { // the counter's third byte turns
		t.Error("a long one differs")
	}
}

func TestAStreamIsGCMHoweverItIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		if !equalsGCM(rapid.IntRange(0, 5*stride).Draw(t, "size"), rapid.IntRange(0, 2*stride).Draw(t, "aad"), rapid.IntRange(1, 3*stride).Draw(t, "piece")) {
			t.Fatal("it differs")
		}
	})
}

// These are test cases 13, 14 and 16 of McGrew and Viega's specification of GCM.
func TestAStreamMatchesThePublishedCases(t *testing.T) {
	zeros := func(n int) string { return hex.EncodeToString(make([]byte, n)) }
	for _, texts := range [][5]string{
		{zeros(32), zeros(12), "", "", "530f8afbc74536b9a963b4f1c4cb738b"},
		{zeros(32), zeros(12), zeros(16), "", "d0d1c8a799996bf0265b98b5d48ab919"},
		{
			"feffe9928665731c6d6a8f9467308308feffe9928665731c6d6a8f9467308308", "cafebabefacedbaddecaf888",
			"d9313225f88406e5a55909c5aff5269a86a7a9531534f7da2e4c303d8a318a721c3c0c95956809532fcf0e2449a6b525b16aedf5aa0de657ba637b39",
			"feedfacedeadbeeffeedfacedeadbeefabaddad2", "76fc6ece0f4e1768cddf8853bb2d551b",
		},
	} {
		var field [5][]byte
		for i, text := range texts {
			field[i], _ = hex.DecodeString(text)
		}
		if got := streamed(field[0], field[1], field[2], field[3], 5); !bytes.HasSuffix(got, field[4]) {
			t.Errorf("%x does not end in %x", got, field[4])
		}
	}
}
