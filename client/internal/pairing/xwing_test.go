package pairing

import (
	"bytes"
	"crypto/ecdh"
	"encoding/json"
	"errors"
	"os"
	"testing"

	"github.com/godwit-im/godwit/crypto/xwing"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
)

func TestTheCodeCoversXWing(t *testing.T) {
	seed, other := xwing.Seed{1}, xwing.Seed{2}
	first, joiner, _ := sides(t)
	before := *joiner
	ch, err := open[challenge](joiner, 1, must(first.encapsulate(challenge{}, seed.Public())))
	if err != nil {
		t.Fatal(err)
	}
	code := func(seed xwing.Seed, ciphertext []byte) protocol.Key32 { // before it is cut to six digits
		c := before
		if err := c.decapsulate(seed, ciphertext); err != nil {
			t.Fatal(err)
		}
		return c.derive("code")
	}
	altered := bytes.Clone(ch.XWingCiphertext)
	altered[0]++
	want := first.derive("code")
	if code(seed, ch.XWingCiphertext) != want || code(other, ch.XWingCiphertext) == want || code(seed, altered) == want || before.derive("code") == want {
		t.Error("the code is not the same on both sides, or stays so with another key or ciphertext, or with none")
	}
	_, badKey := first.encapsulate(ch, seed.Public()[1:])
	if !errors.Is(badKey, errForged) || !errors.Is(joiner.decapsulate(seed, altered[1:]), errForged) {
		t.Error("a key or a ciphertext that is cut off was taken")
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestTheVectors(t *testing.T) {
	type form struct {
		Root    protocol.Bytes `json:"root"`
		Turn3   protocol.Key32 `json:"turn_3_key"`
		History protocol.Key32 `json:"history_key"`
		Code    string         `json:"code"`
	}
	var file struct {
		Linking struct {
			First      protocol.Key32  `json:"h_private"`
			Joiner     protocol.Key32  `json:"j_private"`
			Secret     protocol.Bytes  `json:"s"`
			Seed       protocol.Key32  `json:"x_private"`
			Public     protocol.Bytes  `json:"x"`
			Turn1      challenge       `json:"turn_1"`
			Opening    opening         `json:"opening"`
			Commitment protocol.Digest `json:"commitment"`
			Without    form            `json:"without_xwing"`
			With       form            `json:"with_xwing"`
		} `json:"linking"`
	}
	if err := json.Unmarshal(must(os.ReadFile("../../../docs/extensions/linking-vectors.json")), &file); err != nil {
		t.Fatal(err)
	}
	v := file.Linking
	first, joiner := must(ecdh.X25519().NewPrivateKey(v.First[:])), must(ecdh.X25519().NewPrivateKey(v.Joiner[:]))
	c := &channel{link: link.Device{Key: protocol.Key32(first.PublicKey().Bytes()), Secret: [16]byte(v.Secret)}}
	check := func(err error, want form) {
		t.Helper()
		got := form{c.root, c.derive("turn 3"), c.HistoryKey(), c.code(v.Turn1, v.Opening)}
		if err != nil || !protocol.MustEncode(got).Equal(protocol.MustEncode(want)) {
			t.Errorf("got %s, %v, want %s", protocol.MustEncode(got), err, protocol.MustEncode(want))
		}
	}
	check(c.agree(joiner, c.link.Key[:], joiner.PublicKey().Bytes()), v.Without)
	check(c.decapsulate(xwing.Seed(v.Seed), v.Turn1.XWingCiphertext), v.With)
	if !bytes.Equal(xwing.Seed(v.Seed).Public(), v.Public) || v.Opening.commitment().Digest != v.Commitment {
		t.Error("the public key or the commitment differs")
	}
}
