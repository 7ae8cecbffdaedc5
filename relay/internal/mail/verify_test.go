package mail

import (
	"bytes"
	"crypto/ed25519"
	"math/big"
	"slices"
	"testing"

	"github.com/oasisprotocol/curve25519-voi/curve"

	"github.com/godwit-im/godwit/protocol"
)

// agree fails the test unless both verifiers give one answer, and returns it.
func agree(t *testing.T, key, message, signature []byte) bool {
	t.Helper()
	want := ed25519.Verify(key, message, signature)
	if got := validSignature(protocol.Key32(key), message, protocol.Signature(signature)); got != want {
		t.Fatalf("key %x, message %x, signature %x: got %v, want %v", key, message, signature, got, want)
	}
	return want
}

func reversed(b []byte) []byte {
	b = bytes.Clone(b)
	slices.Reverse(b)
	return b
}

func TestAlteredSignaturesAreJudgedAsTheStandardLibraryDoes(t *testing.T) {
	private := ed25519.NewKeyFromSeed(protocol.Random(32))
	key, message := []byte(private.Public().(ed25519.PublicKey)), protocol.Random(8)
	signature := ed25519.Sign(private, message)
	if !agree(t, key, message, signature) {
		t.Fatal("a good signature is refused")
	}
	for _, part := range [][]byte{key, message, signature} {
		for bit := range 8 * len(part) {
			part[bit/8] ^= 1 << (bit % 8)
			if agree(t, key, message, signature) {
				t.Fatal("an altered signature is accepted")
			}
			part[bit/8] ^= 1 << (bit % 8)
		}
	}
	order, _ := new(big.Int).SetString("1000000000000000000000000000000014def9dea2f79cd65812631a5cf5d3ed", 16)
	unreduced := order.Add(order, new(big.Int).SetBytes(reversed(signature[32:]))).FillBytes(make([]byte, 32))
	if agree(t, key, message, slices.Concat(signature[:32], reversed(unreduced))) {
		t.Fatal("a scalar that is not reduced is accepted")
	}
}

// Verifiers are known to differ on points of small order, and on encodings that are not canonical.
func TestOddPointsAreJudgedAsTheStandardLibraryDoes(t *testing.T) {
	var points [][]byte
	for _, point := range curve.EIGHT_TORSION {
		points = append(points, curve.NewCompressedEdwardsY().SetEdwardsPoint(point)[:])
	}
	for _, low := range []byte{0xed, 0xee} { // the field's prime, and one more
		points = append(points, slices.Concat([]byte{low}, bytes.Repeat([]byte{0xff}, 30), []byte{0x7f}))
	}
	for _, point := range points {
		points = append(points, append(bytes.Clone(point[:31]), point[31]^0x80))
	}
	answers := map[bool]int{}
	for _, key := range points {
		for _, r := range points {
			for message := range byte(8) {
				answers[agree(t, key, []byte{message}, slices.Concat(r, make([]byte, 32)))]++
			}
		}
	}
	if answers[true] == 0 || answers[false] == 0 {
		t.Errorf("the cases are one-sided: %v", answers)
	}
}
