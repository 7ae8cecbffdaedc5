package pairing_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/hpke"
	"crypto/mlkem"
	"crypto/sha256"
	"crypto/sha3"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/client/internal/connect"
	"github.com/godwit-im/godwit/client/internal/pairing"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/testprofile"
	"github.com/godwit-im/godwit/crypto/keybox"
	"github.com/godwit-im/godwit/internal/devicewire"
	"github.com/godwit-im/godwit/internal/uploadwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// The recorder follows docs/extensions/devices.md, and shares no derivation with the package.

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// recording is what a relay has seen of a linking and its history transfer, and the link.
type recording struct {
	link  link.Device
	turns [devicewire.Turns][]byte
	store []byte
}

// record reads the turns from a relay, and all of its store.
func record(t *testing.T, server *testnet.Server, text string) (r recording) {
	ctx := testclient.Context(t)
	r.link = must(link.ParseDevice(text, ""))
	dialer := must(connect.NewDialer(r.link.Relay.Network, "", connect.Config{Now: time.Now}, nil))
	defer connect.Close(dialer)
	conn := must(dialer.Connect(ctx, session.TargetOf(r.link.Relay.RelayHint)))
	defer conn.Close()
	meeting := devicewire.Meeting{ID: sha256.Sum256(append([]byte("godwit.link.v1 rendezvous"), r.link.Secret[:]...))}
	for n := range r.turns {
		r.turns[n] = must(session.Call[devicewire.Turn](ctx, conn, devicewire.LinkGet, devicewire.GetParams{Meeting: meeting, Turn: n})).Data
	}
	server.Stop()
	r.store = must(os.ReadFile(filepath.Join(server.Dir(), "relay.db")))
	server.Start()
	return r
}

// stored returns the bytes of a profile's database and its journal.
func stored(dir string) (all []byte) {
	for _, path := range must(filepath.Glob(filepath.Join(dir, "*.db*"))) {
		all = append(all, must(os.ReadFile(path))...)
	}
	return all
}

func expand(key []byte, info string) []byte { return must(hkdf.Expand(sha256.New, key, info, 32)) }

// turn returns what a root opens of a turn.
func (r recording) turn(root []byte, n string, data []byte) []byte {
	plain, _ := keybox.Decrypt(expand(root, "godwit.link.v1 turn "+n), data[:12], data[12:], nil)
	return plain
}

// root is the one that X25519 and the link give.
func (r recording) root(first protocol.Key32) []byte {
	joiner := r.turns[0][:32]
	shared := must(keybox.Agree(must(ecdh.X25519().NewPrivateKey(first[:])), joiner))
	return must(hkdf.Extract(sha256.New, slices.Concat(shared, r.link.Key[:], joiner), r.link.Secret[:]))
}

// strengthened is the root after turn 1, for someone who takes these to be the halves of the X-Wing key.
func (r recording) strengthened(root []byte, lattice *mlkem.DecapsulationKey768, curve *ecdh.PrivateKey) []byte {
	var sent struct {
		Key        protocol.Bytes `json:"xwing_key,omitzero"`
		Ciphertext protocol.Bytes `json:"xwing_ciphertext,omitzero"`
	}
	must(0, protocol.Decode(r.turn(root, "0", r.turns[0][32:]), &sent))
	public := sent.Key
	must(0, protocol.Decode(r.turn(root, "1", r.turns[1]), &sent))
	private := must(hpke.NewHybridPrivateKey(lattice, curve))
	secret := must(must(hpke.NewRecipient(sent.Ciphertext, private, hpke.HKDFSHA256(), hpke.ExportOnly(), []byte("godwit.link.v1"))).Export("", 32))
	return must(hkdf.Extract(sha256.New, slices.Concat(secret, public, sent.Ciphertext), root))
}

// opens reports what a root gives: the welcome, and a text in the history. It looks for the first part at
// every offset of the store, and needs neither its label nor its end, as it does not check the tag.
func (r recording) opens(root []byte, text string) (welcome, history bool) {
	block := must(aes.NewCipher(expand(expand(root, "godwit.link.v1 history"), "godwit.history.v1 part 0")))
	counter, stream := []byte{15: 2}, make([]byte, aes.BlockSize) // GCM's first block of text
	for at := 0; at+16 < len(r.store) && !history; at++ {
		copy(counter, r.store[at:at+12])
		block.Encrypt(stream, counter)
		if sealed := r.store[at+12:]; sealed[0]^stream[0] == 0x1f && sealed[1]^stream[1] == 0x8b {
			if pages, err := gzip.NewReader(cipher.StreamReader{S: cipher.NewCTR(block, counter), R: bytes.NewReader(sealed)}); err == nil {
				plain, _ := io.ReadAll(pages)
				history = bytes.Contains(plain, []byte(text))
			}
		}
	}
	return bytes.Contains(r.turn(root, "3", r.turns[3]), []byte(`"welcome"`)), history
}

func TestEveryX25519SecretAndTheLinkOpenOnlyAnOlderLinking(t *testing.T) {
	const note = "the key is under the mat"
	for name, c := range map[string]struct{ olderFirst, olderNew bool }{
		"both older": {true, true}, "the first older": {true, false}, "the new one older": {false, true}, "neither": {},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, server, overheard := testclient.Context(t), testnet.Relay(t), pairing.Overhear(t)
			var alicesDisk atomic.Pointer[[]byte]
			alice := testclient.New(t, "Alice", server.Link(), func(o *client.Options) {
				o.Hooks.Released = c.olderFirst
				o.Hooks.Answered = func(method string, _ func(context.Context) error) error {
					if method == uploadwire.MethodLease.Name {
						alicesDisk.CompareAndSwap(nil, new(stored(o.Dir)))
					}
					return nil
				}
			})
			alice.Deliver(alice.ID, note)

			// The new device deletes the parts that it has, so it is held up until they are recorded.
			held := make(chan struct{})
			release := sync.OnceFunc(func() { close(held) })
			defer release()
			made := must(alice.LinkDevice(ctx, ""))
			joiner, cancel := alice.StartJoin("laptop", made.Link, func(o *client.Options) {
				o.Hooks.Released = c.olderNew
				o.Hooks.Answered = func(method string, _ func(context.Context) error) error {
					if method == uploadwire.MethodFind.Name {
						<-held
					}
					return nil
				}
			})
			defer cancel()
			if offer := must(alice.AwaitDevice(ctx, made.ID)); offer.Code != <-joiner.Code {
				t.Fatal("the codes differ")
			}
			must(alice.ApproveDevice(ctx, made.ID))
			laptop := must(joiner.Wait())
			alice.AwaitHistory()
			r, secrets := record(t, server, made.Link), overheard() // H, J, and the seed of X

			halves := sha3.SumSHAKE256(secrets[2][:], 96)
			root, curve := r.root(secrets[0]), must(ecdh.X25519().NewPrivateKey(halves[64:]))
			older, actual := c.olderFirst || c.olderNew, root
			if welcome, history := r.opens(root, note); welcome != older || history != older {
				t.Errorf("X25519 opens the welcome: %v, and the history: %v", welcome, history)
			}
			if !older {
				if welcome, history := r.opens(r.strengthened(root, must(mlkem.GenerateKey768()), curve), note); welcome || history {
					t.Errorf("X-Wing's X25519 half opens the welcome: %v, and the history: %v", welcome, history)
				}
				actual = r.strengthened(root, must(mlkem.NewDecapsulationKey768(halves[:64])), curve)
				if welcome, history := r.opens(actual, note); !welcome || !history {
					t.Errorf("all of X-Wing's key opens the welcome: %v, and the history: %v", welcome, history)
				}
			}

			key := protocol.Bytes(expand(actual, "godwit.link.v1 history")).String()
			disks := map[*testclient.User][]byte{alice: *alicesDisk.Load(), laptop: stored(laptop.Options.Dir)}
			if len(testprofile.Dig(t, laptop.Options.Dir, key)) == 0 {
				t.Error("the key is not found even while it is needed")
			}
			release()
			laptop.AwaitHistory().Expect(alice.ID, note)
			for u, disk := range disks { // as if no page of the time of the transfer had been used again
				u.Stop()
				u.Must(os.WriteFile(filepath.Join(u.Options.Dir, "pages"), disk, 0o600))
				if len(testprofile.Dig(t, u.Options.Dir, key)) > 0 {
					t.Errorf("%s's profile still gives the transfer's key", u.Name)
				}
			}
		})
	}
}

func TestALinkingFromWhichXWingWasTakenOutIsRefused(t *testing.T) {
	ctx, alice := testclient.Context(t), testclient.New(t, "Alice", testnet.Relay(t).Link())
	dialer := must(connect.NewDialer(protocol.OpenNetwork, "", connect.Config{Now: time.Now}, nil))
	defer connect.Close(dialer)
	for nonce, want := range map[string]string{"an older device's": "", pairing.Offered: client.CodeBadLink} {
		made, applied := must(alice.LinkDevice(ctx, "")), make(chan error, 1)
		go func() { applied <- pairing.ApplyWithoutKey(ctx, dialer, must(link.ParseDevice(made.Link, "")), nonce) }()
		_, err := alice.AwaitDevice(ctx, made.ID)
		if sent := <-applied; client.ErrorCode(err) != want || sent != nil {
			t.Errorf("with the nonce %q: %v, and for the new device %v", nonce, err, sent)
		}
	}
}
