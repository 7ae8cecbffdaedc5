package ratchet

import (
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/hpke"
	"crypto/mlkem"
	"crypto/sha256"
	"crypto/sha3"
	"encoding/binary"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	olmcrypto "maunium.net/go/mautrix/crypto/goolm/crypto"
	olm "maunium.net/go/mautrix/crypto/goolm/session"

	"github.com/godwit-im/godwit/client/internal/pqchain"
	"github.com/godwit-im/godwit/crypto/vault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Loot is every ratchet key that a profile folder gives away.
type Loot struct {
	sessions []stored
	packages []packageSecret
	kems     []xwing
	// Text is every record that it could decrypt, of any table.
	Text string
}

var tableName = regexp.MustCompile(`^[a-z_]{3,}$`)

// Rob reads a profile folder as a thief would: every page of the file, freed or not, with every key.
func Rob(t *testing.T, dir string) (loot Loot) {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	var file struct {
		Wrapping []byte `json:"wrapping_key"`
		Sealed   []byte `json:"sealed"`
	}
	var keys vault.Keys
	data, err := os.ReadFile(filepath.Join(dir, "keys.json"))
	must(err)
	must(json.Unmarshal(data, &file))
	wrapper, err := vault.Single(file.Wrapping)
	must(err)
	data, err = wrapper.Open([]byte("file"), file.Sealed)
	must(err)
	must(json.Unmarshal(data, &keys))
	v, err := vault.New(keys)
	must(err)

	data, err = os.ReadFile(filepath.Join(dir, "profile.db"))
	must(err)
	tables := map[string]bool{}
	for at := 0; at < len(data); at += os.Getpagesize() {
		records(data[at:], func(key, _ []byte) {
			if tableName.Match(key) {
				tables[string(key)] = true
			}
		})
	}
	for at := 0; at < len(data); at += os.Getpagesize() {
		records(data[at:], func(key, sealed []byte) {
			if plain, err := v.Open([]byte(string(peers)+"\x00"+string(key)), sealed); err == nil {
				var p peer
				must(json.Unmarshal(plain, &p))
				loot.sessions = append(loot.sessions, p.Sessions...)
			}
			if plain, err := v.Open([]byte(string(packageSecrets)+"\x00"+string(key)), sealed); err == nil {
				var s packageSecret
				must(json.Unmarshal(plain, &s))
				loot.packages = append(loot.packages, s)
			}
			if plain, err := v.Open([]byte(string(kemSecrets)+"\x00"+string(key)), sealed); err == nil {
				var s kemSecret
				must(json.Unmarshal(plain, &s))
				loot.kems = append(loot.kems, halves(s.Private))
			}
			for table := range tables {
				if plain, err := v.Open([]byte(table+"\x00"+string(key)), sealed); err == nil {
					loot.Text += string(plain)
				}
			}
		})
	}
	return loot
}

// records yields what page holds, if it looks like one of bbolt's leaves, and what its inline buckets hold.
func records(page []byte, yield func(key, value []byte)) {
	const header, leaf = 16, 2
	le := binary.LittleEndian
	if len(page) < header || le.Uint16(page[8:]) != leaf {
		return
	}
	for i := range int(le.Uint16(page[10:])) {
		element := page[min(header+16*i, len(page)):]
		if len(element) < 16 {
			return
		}
		start, keySize, valueSize := int(le.Uint32(element[4:])), int(le.Uint32(element[8:])), int(le.Uint32(element[12:]))
		if start+keySize+valueSize > len(element) {
			continue
		}
		value := element[start+keySize:][:valueSize]
		yield(element[start:][:keySize], value)
		if le.Uint32(element) == 1 && len(value) > header {
			records(value[header:], yield)
		}
	}
}

// With returns the keys of both.
func (l Loot) With(other Loot) Loot {
	return Loot{sessions: slices.Concat(l.sessions, other.sessions), packages: slices.Concat(l.packages, other.packages), kems: slices.Concat(l.kems, other.kems)}
}

// OnlyX25519 returns what a quantum computer would find too: all of Olm, and half of each X-Wing key.
func (l Loot) OnlyX25519() Loot {
	left := Loot{packages: l.packages}
	for _, s := range l.sessions {
		left.sessions = append(left.sessions, stored{ID: s.ID, State: s.State})
	}
	for _, key := range l.kems {
		left.kems = append(left.kems, xwing{protocol.Random(mlkem.SeedSize), key.x25519})
	}
	return left
}

// xwing is the two halves of a private key.
type xwing struct{ mlkem, x25519 []byte }

func halves(key pqchain.PrivateKey) xwing {
	expanded := sha3.SumSHAKE256(key[:], mlkem.SeedSize+32)
	return xwing{expanded[:mlkem.SeedSize], expanded[mlkem.SeedSize:]}
}

// ForgetGivenKeys drops the one-time keys that came in consents.
func ForgetGivenKeys(tx *profile.Tx) error {
	for key := range givenKeys.Scan(tx, profile.Range{}) {
		givenKeys.Delete(tx, key)
	}
	return nil
}

// Read returns the contents of the messages that the loot opens, given in order with their outer
// encryption removed. It follows every Olm session and every chain that it can, and tries each with each.
// It also returns how many of the messages it got through Olm.
func (l Loot) Read(n protocol.Network, device *protocol.Device, envelopes []protocol.Envelope, contents []protocol.Doc) (read []string, throughOlm int) {
	var sessions []*olm.OlmSession
	var chains []pqchain.Chain
	for _, s := range l.sessions {
		if session, err := s.load(); err == nil {
			sessions, chains = append(sessions, session.olm), append(chains, session.chain)
		}
	}
	identity := keyPair(device.EncryptionKey().Bytes(), device.EncryptionKey().PublicKey().Bytes())
	for i, content := range contents {
		var m message
		if !strings.Contains(string(content), TypeMessage) || protocol.Decode(content, &m) != nil {
			read = append(read, string(content))
			continue
		}
		aad := envelopes[i].AAD(n)
		for _, b := range m.Boxes {
			for _, s := range l.packages {
				started, err := olm.NewInboundOlmSession(nil, []byte(b.Olm), func(olmcrypto.Curve25519PublicKey) *olmcrypto.OneTimeKey {
					return &olmcrypto.OneTimeKey{Key: keyPair(s.Private[:], s.Public[:])}
				}, identity)
				if err == nil && string(started.ID()) == b.Session {
					sessions = append(sessions, started)
				}
			}
			var key []byte
			for _, session := range sessions {
				if opened, err := openOlm(session, b, envelopes[i].FromDevice); err == nil {
					key = opened
				}
			}
			if key == nil {
				continue
			}
			throughOlm++
			keys := [][]byte{key}
			if b.PostQuantum != nil {
				chains = append(chains, l.answers(b)...)
				for _, chain := range chains {
					if boxKey, err := chain.Open(b.Session, *b.PostQuantum, time.Time{}); err == nil {
						keys = append(keys, boxKey.Mask(key, aad))
						if b.PostQuantum.Encapsulation != nil { // it may have reached a new epoch
							chains = append(chains, chain)
						}
					}
				}
			}
			for _, key := range keys {
				if plain, err := m.Payload.Open(key, aad); err == nil {
					read = append(read, string(plain))
					break
				}
			}
		}
	}
	return read, throughOlm
}

// answers returns the chain that each of the loot's X-Wing keys makes of a box.
func (l Loot) answers(b box) (chains []pqchain.Chain) {
	for _, key := range l.kems {
		lattice, _ := mlkem.NewDecapsulationKey768(key.mlkem)
		curve, _ := ecdh.X25519().NewPrivateKey(key.x25519)
		private, _ := hpke.NewHybridPrivateKey(lattice, curve)
		recipient, err := hpke.NewRecipient(b.PostQuantum.Encapsulation, private, hpke.HKDFSHA256(), hpke.ExportOnly(), []byte(protocol.FeaturePostQuantum+"\x00"+b.Session))
		if err != nil {
			continue
		}
		secret, _ := recipient.Export("", 32)
		keys, _ := hkdf.Key(sha256.New, secret, []byte("starter"), protocol.FeaturePostQuantum, 64)
		var chain pqchain.Chain
		chain.Receive.Root, chain.Receive.Link = protocol.Key32(keys[:32]), protocol.Key32(keys[32:])
		chains = append(chains, chain)
	}
	return chains
}
