package pairing

import (
	"crypto/ecdh"
	"crypto/rand"
	"errors"
	"regexp"
	"testing"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
)

// sides returns both ends of one exchange, and that of somebody else who has the same link.
func sides(t *testing.T) (first, joiner, bystander *channel) {
	var keys [3]*ecdh.PrivateKey
	for i := range keys {
		keys[i], _ = ecdh.X25519().GenerateKey(rand.Reader)
	}
	l := link.Device{Key: protocol.Key32(keys[0].PublicKey().Bytes()), Secret: [16]byte{1}}
	first, joiner, bystander = &channel{link: l}, &channel{link: l}, &channel{link: l}
	public := keys[1].PublicKey().Bytes()
	if err := errors.Join(first.agree(keys[0], public, public), joiner.agree(keys[1], l.Key[:], public), bystander.agree(keys[2], l.Key[:], public)); err != nil {
		t.Fatal(err)
	}
	return first, joiner, bystander
}

func TestOnlyTheTwoDevicesShareATurn(t *testing.T) {
	first, joiner, bystander := sides(t)
	sealed := seal(first, 3, verdict{Refusal: "no"})
	if v, err := open[verdict](joiner, 3, sealed); err != nil || v.Refusal != "no" || first.HistoryKey() != joiner.HistoryKey() {
		t.Fatalf("the new device reads %+v, %v, or has another history key", v, err)
	}
	_, read := open[verdict](bystander, 3, sealed)
	_, written := open[verdict](joiner, 3, seal(bystander, 3, verdict{}))
	_, moved := open[verdict](joiner, 1, sealed)
	_, cut := open[verdict](joiner, 3, sealed[:5])
	key, _ := ecdh.X25519().GenerateKey(rand.Reader)
	for what, err := range map[string]error{
		"read by a bystander": read, "written by one": written, "in another turn": moved, "cut off": cut,
		"a key of low order": first.agree(key, make([]byte, 32), make([]byte, 32)),
	} {
		if !errors.Is(err, errForged) {
			t.Errorf("%s: %v", what, err)
		}
	}
}

func TestTheCodeCoversEveryKeyAndNonce(t *testing.T) {
	c := &channel{root: make([]byte, 32)}
	ch, o, one := challenge{}, opening{}, protocol.Key32{1}
	seen := map[string]bool{}
	for i, code := range []string{
		c.code(ch, o),
		(&channel{root: one[:]}).code(ch, o),
		c.code(challenge{Nonce: one}, o),
		c.code(challenge{AccountKey: protocol.PublicKey{2}}, o),
		c.code(ch, opening{Nonce: one}),
		c.code(ch, opening{SigningKey: one}),
		c.code(ch, opening{EncryptionKey: one}),
	} {
		if seen[code] || !regexp.MustCompile(`^\d{3} \d{3}$`).MatchString(code) {
			t.Errorf("code %d is %q, which is malformed or the same as an earlier one", i, code)
		}
		seen[code] = true
	}
	for _, other := range []opening{{Nonce: one}, {SigningKey: one}, {EncryptionKey: one}} {
		if other.commitment() == o.commitment() {
			t.Errorf("the commitment does not cover %+v", other)
		}
	}
}
