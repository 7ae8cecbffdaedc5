package protocol_test

import (
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/crypto/neo"
	. "github.com/godwit-im/godwit/protocol"
)

const (
	net  = OpenNetwork
	day  = 24 * time.Hour
	peer = "/ip4/127.0.0.1/tcp/1/p2p/12D3KooWD3eckifWpRn9wQpMG9R9hX3sD158z7EqHWmweQAJU5SA"
)

var now = time.Unix(1_800_000_000, 0)

// person is an account with one device.
type person struct {
	key    *neo.Key
	id     AccountID
	device *Device
	cert   Certificate
}

func newPerson(t testing.TB) person { return person{key: neo.GenerateKey()}.newDevice(t) }

// newDevice returns the same account with another device.
func (p person) newDevice(t testing.TB) person {
	p.device = NewDevice(Key32(Random(32)), Key32(Random(32)))
	var err error
	p.cert, err = NewCertificate(net, p.key, p.device, now, now.Add(day))
	must(t, err)
	p.id = p.cert.Account
	return p
}

func (p person) devices() Devices { return Devices{p.cert.ID(net): p.cert} }

func (p person) state(t testing.TB, revision int64) DeviceState {
	s, err := NewDeviceState(net, p.key, revision, []Certificate{p.cert})
	must(t, err)
	return s
}

func (p person) send(t testing.TB, to person, plaintext string) SendParams {
	header := Header{MessageID: NewMessageID(), CreatedAt: now.Unix(), From: p.id, FromDevice: p.cert.ID(net), To: to.id}
	envelope, key, err := SealEnvelope(net, rand.Reader, p.device, header, []byte(plaintext))
	must(t, err)
	boxes, err := header.SealBoxes(net, rand.Reader, key, to.devices())
	must(t, err)
	return SendParams{Envelope: envelope, RecipientBoxes: boxes}
}

func sampleEnvelope(t testing.TB) Envelope { return newPerson(t).send(t, newPerson(t), "{}").Envelope }

func text(n int) Doc { return MustEncode(strings.Repeat("x", n)) }

// padded returns doc with an unknown member that brings it to the given size.
func padded(doc Doc, size int) Doc { return doc.With("pad", text(size-len(doc)-len(`,"pad":""`))) }

// wantCode checks an error's code; "" stands for no error.
func wantCode(t *testing.T, what string, err error, want Code) {
	t.Helper()
	if CodeOf(err) != want || (want == "" && err != nil) {
		t.Errorf("%s: got %v, want %q", what, err, want)
	}
}

// change is one member of an object set to another value, and what decoding should then say.
type change struct {
	name  string
	value any
	want  Code
}

// decodesAs checks that base is a valid T, and each change to it. A nil value removes the member.
func decodesAs[T any](t *testing.T, base Doc, changes ...change) {
	t.Helper()
	must(t, Decode(base, new(T)))
	for _, c := range changes {
		doc := base.Without(c.name)
		if c.value != nil {
			doc = doc.With(c.name, MustEncode(c.value))
		}
		wantCode(t, c.name+" = "+string(doc.Get(c.name)[:min(len(doc.Get(c.name)), 80)]), Decode(doc, new(T)), c.want)
	}
}

// limitedTo checks the size limit of a T.
func limitedTo[T any](t *testing.T, doc Doc, limit int) {
	t.Helper()
	wantCode(t, "at the limit", Decode(padded(doc, limit), new(T)), "")
	wantCode(t, "over the limit", Decode(padded(doc, limit+1), new(T)), RequestTooLarge)
}
