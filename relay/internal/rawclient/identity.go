// Package rawclient is a Meshline client for the relay's tests, written from the
// specification alone. It shares no code with package protocol, so a mistake
// there cannot hide behind the same mistake here. Its objects are plain maps,
// which a test is free to spoil.
package rawclient

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mr-tron/base58"
	"golang.org/x/crypto/ripemd160" //nolint:staticcheck // Neo's addresses are defined with it.
)

// OpenNetwork is the context of Godwit's default network.
const OpenNetwork = "neo:1735353463:0xb9c557a2488e059fcca342486af50d9909fd268b"

// Object is a JSON object.
type Object map[string]any

// With returns a copy with some fields set, given as name, value, name, value.
// A nil value removes the field.
func (o Object) With(fields ...any) Object {
	out := maps.Clone(o)
	for i := 0; i < len(fields); i += 2 {
		out[fields[i].(string)] = fields[i+1]
		if fields[i+1] == nil {
			delete(out, fields[i].(string))
		}
	}
	return out
}

// Str returns a string field.
func (o Object) Str(name string) string { s, _ := o[name].(string); return s }

// Int returns an integer field.
func (o Object) Int(name string) int64 {
	var n int64
	_ = json.Unmarshal(Canonical(o[name]), &n)
	return n
}

// Obj returns an object field.
func (o Object) Obj(name string) (field Object) {
	_ = decode(Canonical(o[name]), &field)
	return field
}

// List returns a field that is an array of objects.
func (o Object) List(name string) (field []Object) {
	_ = decode(Canonical(o[name]), &field)
	return field
}

// Canonical is RFC 8785 for the ASCII text and integers that tests use.
func Canonical(v any) []byte {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		panic(err)
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

func decode(data []byte, v any) error {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	return dec.Decode(v)
}

func b64(b []byte) string { return base64.RawURLEncoding.EncodeToString(b) }

// Random returns n random bytes in base64url.
func Random(n int) string {
	b := make([]byte, n)
	_, _ = rand.Read(b)
	return b64(b)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Account is a Neo N3 key. It also stands in for a relay's.
type Account struct {
	Network   string
	ID        string
	RelayID   string
	PublicKey string
	// Now is the clock by which its objects are dated.
	Now func() time.Time

	key      *ecdsa.PrivateKey
	revision int64
}

// NewAccount makes an account with a random key.
func NewAccount(network string) *Account {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	point := must(key.PublicKey.Bytes())
	public := append([]byte{2 + point[64]%2}, point[1:33]...)
	script := sha256.Sum256(slices.Concat([]byte{0x0c, 33}, public, []byte{0x41, 0x56, 0xe7, 0xb3, 0x27}))
	ripemd := ripemd160.New()
	ripemd.Write(script[:])
	hash := ripemd.Sum(nil)
	address := append([]byte{0x35}, hash...)
	check := sha256.Sum256(address)
	check = sha256.Sum256(check[:])
	slices.Reverse(hash)
	return &Account{
		Network: network, PublicKey: b64(public), RelayID: "0x" + hex.EncodeToString(hash), Now: time.Now, key: key,
		ID: "neo:" + strings.Split(network, ":")[1] + ":" + base58.Encode(append(address, check[:4]...)),
	}
}

func (a *Account) input(o Object) []byte { return Canonical(o.With("$context", a.Network)) }

// Sign returns o with the account's signature in field, over all its other fields.
func (a *Account) Sign(o Object, field string) Object {
	digest := sha256.Sum256(a.input(o.With(field, nil)))
	r, s, err := ecdsa.Sign(rand.Reader, a.key, digest[:])
	if err != nil {
		panic(err)
	}
	return o.With(field, b64(append(r.FillBytes(make([]byte, 32)), s.FillBytes(make([]byte, 32))...)))
}

func (a *Account) next() int64 {
	a.revision++
	return a.revision
}

// State signs a device state with the next revision.
func (a *Account) State(devices ...*Device) Object {
	certificates := []Object{}
	for _, d := range devices {
		certificates = append(certificates, d.Certificate)
	}
	return a.Sign(Object{
		"$type": "meshline.account.device.state", "account": a.ID, "account_public_key": a.PublicKey,
		"revision": a.next(), "certificates": certificates,
	}, "account_signature")
}

// Route signs a draft with the next revision. Further fields are given as to [Object.With].
func (a *Account) Route(relayID string, fields ...any) Object {
	return a.Sign(Object{
		"$type": "meshline.account.route", "account": a.ID, "account_public_key": a.PublicKey, "revision": a.next(),
		"relay_id": relayID, "updated_at": a.Now().Unix(), "expires_at": a.Now().AddDate(1, 0, 0).Unix(),
	}.With(fields...), "account_signature")
}

// Device is one of an account's devices. It decrypts nothing, so its encryption
// key is mere bytes, as are the payloads and key boxes that it sends.
type Device struct {
	Account     *Account
	ID          string
	Certificate Object

	key ed25519.PrivateKey
}

// NewDevice certifies a new device from a minute ago until life from now.
func (a *Account) NewDevice(life time.Duration) *Device {
	public, key, _ := ed25519.GenerateKey(rand.Reader)
	identity := Object{"$type": "meshline.device.identity", "account": a.ID, "signing_public_key": b64(public), "encryption_public_key": Random(32)}
	hash := sha256.Sum256(a.input(identity))
	d := &Device{Account: a, ID: "dev_" + b64(hash[:16]), key: key}
	d.Certificate = a.Sign(d.Sign(identity.With(
		"$type", "meshline.device.certificate", "account_public_key", a.PublicKey,
		"not_before", a.Now().Unix()-60, "expires_at", a.Now().Add(life).Unix(),
	)), "account_signature")
	return d
}

// Sign returns o with the device's signature over all its other fields.
func (d *Device) Sign(o Object) Object {
	return o.With("device_signature", b64(ed25519.Sign(d.key, d.Account.input(o.With("device_signature", nil)))))
}

// Grant lets another account send to this device's.
func (d *Device) Grant(grantee *Account) Object {
	body := Object{"$type": "meshline.contact.grant", "grantor": d.Account.ID, "grantee": grantee.ID}
	return body.With("signatures", Object{d.ID: d.Sign(body)["device_signature"]})
}

// Invite lets anyone send to this device's account for a while.
func (d *Device) Invite(life time.Duration) Object {
	return d.Sign(Object{
		"$type": "meshline.contact.invite", "inviter": d.Account.ID, "signer_device_id": d.ID, "expires_at": d.Account.Now().Add(life).Unix(),
	})
}

// Profile signs a profile. Further fields are given as to [Object.With].
func (d *Device) Profile(discoverable bool, fields ...any) Object {
	return d.Sign(Object{
		"$type": "meshline.profile", "account": d.Account.ID, "public_discovery": discoverable, "updated_at": d.Account.Now().Unix(),
	}.With(fields...))
}

// Query signs a device.state.resolve.
func (d *Device) Query(account *Account, authorization Object) Object {
	return d.Sign(Object{
		"$type": "meshline.device.state.resolve", "account": account.ID, "authorization": authorization,
		"signer_certificate": d.Certificate, "created_at": d.Account.Now().Unix(),
	})
}

// Envelope signs an envelope with size bytes of ciphertext. Further fields are
// given as to [Object.With].
func (d *Device) Envelope(to *Account, size int, fields ...any) Object {
	return d.Sign(Object{
		"$type": "meshline.message.envelope", "message_id": "msg_" + Random(16), "created_at": d.Account.Now().Unix(),
		"from": d.Account.ID, "from_device_id": d.ID, "to": to.ID,
		"payload": Object{"alg": "AES-256-GCM", "nonce": Random(12), "ciphertext": Random(size)},
	}.With(fields...))
}

// Boxes returns a key box for each device.
func Boxes(devices ...*Device) []Object {
	boxes := []Object{}
	for _, d := range devices {
		boxes = append(boxes, Object{"device_id": d.ID, "alg": "X25519-HKDF-SHA256-AES256GCM", "enc": Random(32), "sealed_key": Random(60)})
	}
	return boxes
}
