package xwing

import (
	"bytes"
	"testing"
)

func TestOnlyTheKeyAndThePurposeGiveTheSecret(t *testing.T) {
	seed := Seed{1}
	secret, ciphertext, err := Encapsulate(seed.Public(), "test")
	if err != nil || len(seed.Public()) != PublicKeySize || len(ciphertext) != CiphertextSize {
		t.Fatalf("the sizes are %d and %d, %v", len(seed.Public()), len(ciphertext), err)
	}
	gives := func(s Seed, ciphertext []byte, purpose string) bool {
		got, err := s.Decapsulate(ciphertext, purpose)
		return err == nil && bytes.Equal(got, secret)
	}
	if !gives(seed, ciphertext, "test") || gives(Seed{2}, ciphertext, "test") || gives(seed, ciphertext, "other") || gives(seed, ciphertext[1:], "test") {
		t.Error("the secret is lost, or comes with another key, purpose or ciphertext")
	}
	if _, _, err := Encapsulate(seed.Public()[1:], "test"); err == nil {
		t.Error("a key that is cut off was taken")
	}
}
