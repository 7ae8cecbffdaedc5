package phrase

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"
)

// The values are SLIP-10's published ones for nist256p1, its two retry cases included.
func TestDerive(t *testing.T) {
	for _, c := range []struct {
		seed string
		path []uint32
		want string
	}{
		{"000102030405060708090a0b0c0d0e0f", nil, "612091aaa12e22dd2abef664f8a01a82cae99ad7441b7ef8110424915c268bc2"},
		{"000102030405060708090a0b0c0d0e0f", []uint32{hardened, 1}, "284e9d38d07d21e4e281b645089a94f4cf5a5a81369acf151a1c3a57f18b2129"},
		{"000102030405060708090a0b0c0d0e0f", []uint32{hardened | 28578, 33941}, "092154eed4af83e078ff9b84322015aefe5769e31270f62c3f66c33888335f3a"},
		{"a7305bc8df8d0951f0cb224c0e95d7707cbdf2c6ce7e8d481fec69c7ff5e9446", nil, "3b8c18469a4634517d6d0b65448f8e6c62091b45540a1743c5846be55d47d88f"},
	} {
		seed, _ := hex.DecodeString(c.seed)
		if got := hex.EncodeToString(derive(seed, c.path...).Bytes()); got != c.want {
			t.Errorf("path %v: got %s, want %s", c.path, got, c.want)
		}
	}
}

func TestParseTakesPhrasesAsPeopleWriteThem(t *testing.T) {
	for _, want := range []Phrase{New(), Phrase(strings.Repeat("abandon ", 23) + "art")} {
		words := strings.Fields(string(want))
		var numbered, columns string
		for i, word := range words {
			numbered += fmt.Sprintf("%d. %s\r\n", i+1, word)
			down := i%4*6 + i/4
			columns += fmt.Sprintf("%2d %-10s", down+1, words[down])
		}
		for _, text := range []string{string(want), "\ufeff " + strings.ToUpper(strings.Join(words, ",\t")), numbered, columns} {
			if got, err := Parse(text); got != want || err != nil {
				t.Errorf("Parse(%q) = %q, %v", text, got, err)
			}
		}
	}
}

func TestParseNamesTheFault(t *testing.T) {
	start := strings.Repeat("abandon ", 22)
	for text, want := range map[string]string{
		start + "abnadon art":     `word 23, "abnadon", is not a recovery word; did you mean "abandon"?`,
		start + "art":             "has 24 words, and this has 23",
		start + "art abandon":     "one is wrong, or they are in another order",
		strings.Repeat("x", 5000): "too long",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
