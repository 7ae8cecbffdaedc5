package ratchet_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/client/internal/ratchet"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func numbered(n int) (texts []string) {
	for i := range n {
		texts = append(texts, fmt.Sprint(i))
	}
	return texts
}

func TestOvertakenAndLostMessagesArrive(t *testing.T) {
	for name, order := range map[string]func([]protocol.Doc) []protocol.Doc{
		"overtaken by 99": func(r []protocol.Doc) []protocol.Doc { return append(r[1:], r[0]) },
		"one never sent":  func(r []protocol.Doc) []protocol.Doc { return append(r[:50:50], r[51:]...) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			alice, bob := pair(t)
			bob.Stop()
			takeOver(t, alice, func(d device) { d.send(order(d.seal(bob.ID, numbered(100)...))...) })
			alice.Open()
			bob.Open()
			bob.Expect(alice.ID, numbered(100)...)
		})
	}
}

func TestADamagedMessageHarmsNothing(t *testing.T) {
	t.Parallel()
	alice, bob := pair(t)
	var bobsKey func(protocol.SendParams) protocol.Doc
	var bobsDevices protocol.Devices
	takeOver(t, bob, func(d device) {
		bobsDevices = d.Devices()
		bobsKey = func(p protocol.SendParams) protocol.Doc {
			content, err := p.Envelope.Open(d.Network, p.RecipientBoxes[0], d.Account, d.Device.EncryptionKey())
			bob.Must(err)
			return content
		}
	})
	takeOver(t, alice, func(d device) {
		requests := d.seal(bob.ID, numbered(6)...)
		spoil := func(request protocol.Doc, old, damaged string) protocol.Doc {
			var p protocol.SendParams
			alice.Must(protocol.Decode(request, &p))
			content := strings.Replace(string(bobsKey(p)), old, damaged, 1)
			envelope, key, err := protocol.SealEnvelope(d.Network, rand.Reader, d.Device, p.Envelope.Header, []byte(content))
			alice.Must(err)
			p.Envelope = envelope
			p.RecipientBoxes, err = envelope.SealBoxes(d.Network, rand.Reader, key, bobsDevices)
			alice.Must(err)
			return protocol.MustEncode(p)
		}
		requests[1] = spoil(requests[1], `"olm":"`, `"olm":"AAAA`)
		requests[2] = spoil(requests[2], `"ciphertext":"`, `"ciphertext":"AAAA`)
		requests[3] = spoil(requests[3], `"boxes":[`, `"boxes":[7,`)
		requests[4] = spoil(requests[4], ratchet.TypeMessage, "example.unknown")
		d.send(requests...)
	})
	bob.Open()
	bob.Expect(alice.ID, "0", "5")
	alice.Open()
	wait.Until(t, "three are resent", func() bool { return len(bob.Texts(alice.ID)) == 5 })
	alice.Deliver(bob.ID, "6")
	// The one of an unknown type was read and ignored, so it is not taken a second time.
	bob.Expect(alice.ID, "0", "1", "2", "3", "5", "6")
}

func TestBadOrMissingPackages(t *testing.T) {
	for name, stock := range map[string]func(device) []protocol.KeyPackage{
		"drained": func(device) []protocol.KeyPackage { return nil },
		"replayed after its key was used": func(d device) []protocol.KeyPackage {
			return []protocol.KeyPackage{d.keyPackage(false, time.Hour)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			alice, bob := pair(t)
			takeOver(t, bob, func(d device) { d.replaceStock(stock(d)...) })
			alice.Deliver(bob.ID, "one")
			alice.Deliver(bob.ID, "two")
			bob.Open()
			bob.Expect(alice.ID, "one", "two")
		})
	}
}

// emptyStock leaves the relay with no package. A last-resort one goes only by expiring.
func emptyStock(d device) {
	d.replaceStock()
	for {
		last := d.keyPackage(true, 2*time.Second)
		if _, err := d.publish(protocol.PublishKeys{Packages: []protocol.KeyPackage{last}}); protocol.CodeOf(err) != protocol.BadRequest {
			d.user.Must(err) // anything but having expired on the way
			time.Sleep(time.Until(time.Unix(last.ExpiresAt, 0)))
			return
		}
	}
}

func TestWithNoPackageAMessageWaitsAndSaysWhy(t *testing.T) {
	t.Parallel()
	alice, bob := pair(t)
	takeOver(t, bob, emptyStock)
	id := alice.Say(bob.ID, "never in the standard form")
	wait.Until(t, "it says why", func() bool {
		m, err := alice.Message(t.Context(), id)
		return err == nil && m.State == client.Queued && strings.Contains(m.Reason, "forward secret")
	})
	// Bob answers the offer that Alice has sent, and his relay still has nothing to hand out.
	alice.Stop()
	takeOver(t, bob, func(d device) {
		bob.Must(d.Inbox.Fetch(t.Context(), d.home))
		d.Direct.Ratchet.Sync(t.Context())
		emptyStock(d)
	})
	alice.Open()
	_, err := alice.Wait(testclient.Context(t), id, client.TargetAccepted)
	alice.Must(err)
	bob.Open()
	bob.Expect(alice.ID, "never in the standard form")
}

func TestTheRelaysRulesForPackages(t *testing.T) {
	t.Parallel()
	alice, bob := pair(t)
	want := func(err error, code protocol.Code) {
		t.Helper()
		if protocol.CodeOf(err) != code {
			t.Errorf("got %v, want %q", err, code)
		}
	}
	var owner protocol.Certificate
	var grant protocol.Grant
	var packages []protocol.KeyPackage
	takeOver(t, bob, func(d device) {
		owner, grant = d.State().Certificate, protocol.NewGrant(d.Network, d.Device, d.Account, protocol.AccountID(alice.ID))
		for range protocol.MaxKeyPackages {
			packages = append(packages, d.keyPackage(false, time.Hour))
		}
		packages = append(packages, d.keyPackage(true, time.Hour))
		d.replaceStock(packages...)
		publish := func(p protocol.KeyPackage) error {
			_, err := d.publish(protocol.PublishKeys{Packages: []protocol.KeyPackage{p}})
			return err
		}
		var forged protocol.KeyPackage
		bob.Must(forged.UnmarshalJSON(d.keyPackage(true, time.Hour).JSON().With("key", protocol.MustEncode(protocol.Key32{1}))))
		want(publish(packages[0]), "")
		want(publish(d.keyPackage(false, time.Hour)), protocol.RateLimited)
		want(publish(d.keyPackage(true, -time.Second)), protocol.BadRequest)
		want(publish(forged), protocol.InvalidSignature)
	})
	takeOver(t, alice, func(d device) {
		claim := func(auth protocol.Authorization) (protocol.KeyPackage, error) {
			request, err := protocol.SignNew[protocol.KeyClaim](d.Network, protocol.TypeKeyClaim, protocol.KeyClaimBody{
				Account: owner.Account, Device: owner.ID(d.Network), Authorization: auth, Signer: d.State().Certificate, CreatedAt: time.Now().Unix(),
			}, d.Device, "device_signature")
			alice.Must(err)
			return session.Call[protocol.KeyPackage](t.Context(), d.home, protocol.KeysClaim, request)
		}
		_, err := claim(protocol.Authorization{})
		want(err, protocol.Forbidden)
		for i := range 20 { // the oldest first, and after sixteen only the last resort
			expected := packages[i]
			if i >= 16 {
				expected = packages[protocol.MaxKeyPackages]
			}
			if got, err := claim(protocol.Authorization{Grant: grant}); err != nil || got.Key != expected.Key {
				t.Fatalf("claim %d: got %+v, %v", i, got.KeyPackageBody, err)
			}
		}
		_, err = d.publish(protocol.PublishKeys{Packages: packages[:1]})
		want(err, protocol.BadRequest)
	})
}
