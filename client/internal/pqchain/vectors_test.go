package pqchain

import (
	"bytes"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/hpke"
	"crypto/sha256"
	"crypto/subtle"
	"flag"
	"os"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/protocol"
)

var update = flag.Bool("update", false, "write new test vectors")

const vectorsFile = "../../../docs/extensions/post-quantum-vectors.json"

type vectors struct {
	About   string `json:"about"`
	Session string `json:"session"`
	// Private and Public are the answerer's first key.
	Private protocol.Key32                        `json:"private_key"`
	Public  protocol.Bytes                        `json:"public_key"`
	Pieces  [protocol.KEMPieces]protocol.KEMPiece `json:"kem_pieces"`
	Boxes   []vectorBox                           `json:"boxes"`
}

type vectorBox struct {
	From        string         `json:"from"`
	Header      Header         `json:"pq"`
	NextPrivate protocol.Key32 `json:"next_private_key,omitzero"`
	Secret      protocol.Bytes `json:"secret,omitzero"`
	Root        protocol.Key32 `json:"root"`
	Link        protocol.Key32 `json:"link"`
	BoxKey      protocol.Key32 `json:"box_key"`
	AAD         protocol.Bytes `json:"aad"`
	ContentKey  protocol.Bytes `json:"content_key"`
	Masked      protocol.Bytes `json:"masked_key"`
}

var roles = [2]string{"starter", "answerer"}

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newVectors() vectors {
	v := vectors{
		About: "One session of post-quantum.md, begun with a shared key, with a renewal each way. Bytes are unpadded base64url. " +
			"Private keys are X-Wing seeds. secret comes from the box's encapsulation, and root and link are the sender's before the box. " +
			"aad stands for an envelope's AAD.",
		Session: "Ym9va2tlZXBpbmctc2Vzc2lvbi1pZC1leGFtcGxlLTA", Private: NewKey(),
	}
	v.Public = Public(v.Private)
	v.Pieces = protocol.CutKEMKey(KeyID(v.Public), v.Public)
	sides := [2]Chain{sure(Start(v.Session, v.Public, true, start))}
	for i, from := range []int{0, 0, 1, 0, 1, 1, 0} {
		c := &sides[from]
		b := vectorBox{From: roles[from], Root: c.Send.Root, Link: c.Send.Link, AAD: protocol.Random(24), ContentKey: protocol.Random(32)}
		h, key := c.Seal(false, start)
		b.Header, b.NextPrivate, b.BoxKey, b.Masked = h, c.Next, protocol.Key32(key), key.Mask(b.ContentKey, b.AAD)
		private := sides[1-from].Next
		if i == 0 {
			private, sides[1] = v.Private, sure(Answer(v.Session, v.Private, true, h, start))
		}
		if h.Encapsulation != nil && h.Index == 0 {
			b.Secret = sure(decapsulate(private, h.Encapsulation, v.Session))
		}
		sure(sides[1-from].Open(v.Session, h, start))
		v.Boxes = append(v.Boxes, b)
	}
	return v
}

func readVectors() (v vectors) {
	if *update {
		sure(0, os.WriteFile(vectorsFile, append(sure(json.Marshal(newVectors(), jsontext.WithIndent("  "))), '\n'), 0o644))
	}
	sure(0, json.Unmarshal(sure(os.ReadFile(vectorsFile)), &v))
	return v
}

// TestVectors works them out as the specification says, and has the package read each box.
func TestVectors(t *testing.T) {
	v := readVectors()
	same := func(what string, got, want []byte) {
		t.Helper()
		if !bytes.Equal(got, want) {
			t.Fatalf("%s is %x, want %x", what, got, want)
		}
	}
	sum := func(key []byte, data ...byte) []byte {
		h := hmac.New(sha256.New, key)
		h.Write(data)
		return h.Sum(nil)
	}
	const name = "godwit.ratchet.pq.v1"
	id := sha256.Sum256(v.Public)
	same("the public key", Public(v.Private), v.Public)
	same("its ID", v.Boxes[0].Header.KeyID, id[:16])
	for i, piece := range protocol.CutKEMKey(id[:16], v.Public) {
		same("a piece", protocol.MustEncode(piece), protocol.MustEncode(v.Pieces[i]))
	}

	// These are by who sends: the root and link, and the key to which the next epoch is encapsulated.
	state, private := map[string][]byte{}, map[string]protocol.Key32{"starter": v.Private}
	other := map[string]string{"starter": "answerer", "answerer": "starter"}
	readers := map[string]*Chain{
		"starter":  new(sure(Answer(v.Session, v.Private, true, v.Boxes[0].Header, start))),
		"answerer": new(seeded(v.Boxes[0].Secret, "starter", "answerer", true, start)),
	}
	for _, b := range v.Boxes {
		next := private[b.From]
		if b.Header.Index == 0 && b.Header.Encapsulation != nil {
			key := sure(sure(hpke.NewKEM(0x647a)).NewPrivateKey(next[:]))
			secret := sure(sure(hpke.NewRecipient(b.Header.Encapsulation, key, hpke.HKDFSHA256(), hpke.ExportOnly(), []byte(name+"\x00"+v.Session))).Export("", 32))
			same("the secret", secret, b.Secret)
			if b.Header.Epoch > 0 {
				state[b.From] = sure(hkdf.Key(sha256.New, secret, state[b.From][:32], name, 64))
			} else {
				for _, role := range roles {
					state[role] = sure(hkdf.Key(sha256.New, secret, []byte(role), name, 64))
				}
			}
		}
		root, link := state[b.From][:32], state[b.From][32:]
		same("the root", root, b.Root[:])
		same("the link", link, b.Link[:])
		same("the box's key", sum(link, 1), b.BoxKey[:])
		masked := sum(b.BoxKey[:], b.AAD...)
		subtle.XORBytes(masked, masked, b.ContentKey)
		same("the masked key", masked, b.Masked)
		copy(link, sum(link, 2))
		if b.Header.NextKey != nil {
			same("the next key", Public(b.NextPrivate), b.Header.NextKey)
			private[other[b.From]] = b.NextPrivate
		}

		readers[b.From].Next = next
		same("what the package reads", sure(readers[b.From].Open(v.Session, b.Header, start)).Mask(b.Masked, b.AAD), b.ContentKey)
	}
	if readers["starter"].Receive.Epoch == 0 || readers["answerer"].Receive.Epoch == 0 {
		t.Error("the vectors lack a renewal")
	}
}
