package protocol_test

import (
	"bytes"
	"crypto/ecdh"
	"crypto/sha256"
	"maps"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/internal/testkit/vectors"
	. "github.com/godwit-im/godwit/protocol"
)

// vector is an object in a vector file. Asking for a member that it lacks fails the test.
type vector struct {
	*testing.T
	network Network
	members map[string]jsontext.Value
}

func runVectors(t *testing.T, file string, tests map[string]func(vector)) {
	sections := vectors.Sections{}
	for name, test := range tests {
		sections[name] = func(t *testing.T, s vectors.Section) {
			v := vector{T: t, network: Network(s.Network)}
			s.Decode(t, &v.members)
			test(v)
		}
	}
	vectors.Run(t, file, sections)
}

func (v vector) has(name string) bool { return v.members[name] != nil }

// raw returns the value at a path such as "a.b".
func (v vector) raw(path string) jsontext.Value {
	v.Helper()
	if first, rest, nested := strings.Cut(path, "."); nested {
		return v.at(first).raw(rest)
	}
	if !v.has(path) {
		v.Fatalf("the vector has no %s", path)
	}
	return v.members[path]
}

func plain[T any](v vector, path string) (value T) {
	v.Helper()
	if err := json.Unmarshal(v.raw(path), &value); err != nil {
		v.Fatalf("%s: %v", path, err)
	}
	return value
}

func (v vector) at(path string) vector {
	return vector{v.T, v.network, plain[map[string]jsontext.Value](v, path)}
}
func (v vector) text(path string) string   { return plain[string](v, path) }
func (v vector) yes(path string) bool      { return plain[bool](v, path) }
func (v vector) hex(path string) []byte    { return plain[vectors.Hex](v, path) }
func (v vector) base64(path string) []byte { return plain[vectors.Base64URL](v, path) }
func (v vector) doc(path string) Doc       { return plain[Doc](v, path) }

// wire reads a value as the product reads it from the network.
func wire[T any](v vector, path string) T {
	v.Helper()
	return decoded[T](v.T, v.raw(path))
}

func decoded[T any](t testing.TB, data []byte) (value T) {
	t.Helper()
	must(t, Decode(data, &value))
	return value
}

// each runs a subtest for each element of a list, which must not be empty.
func (v vector) each(path string, test func(vector)) {
	v.Helper()
	cases := plain[[]map[string]jsontext.Value](v, path)
	if len(cases) == 0 {
		v.Fatalf("%s is empty", path)
	}
	for i, members := range cases {
		name := strconv.Itoa(i)
		for _, key := range []string{"id", "name", "label"} {
			_ = json.Unmarshal(members[key], &name) // whichever it has
		}
		v.Run(path+"/"+name, func(t *testing.T) { test(vector{t, v.network, members}) })
	}
}

// over returns v with the members of top in place of its own.
func (v vector) over(top vector) vector {
	members := maps.Clone(v.members)
	maps.Copy(members, top.members)
	return vector{top.T, v.network, members}
}

// networkOr returns the network that a case names in a member, else the file's.
func (v vector) networkOr(name string) Network {
	if v.has(name) {
		return wire[Network](v, name)
	}
	return v.network
}

// override returns doc with the members of the case's named object, if it has one.
func (v vector) override(doc Doc, name string) Doc {
	if v.has(name) {
		for member, value := range v.doc(name).Members() {
			doc = doc.With(member, value)
		}
	}
	return doc
}

func (v vector) same(what string, got, want []byte) {
	v.Helper()
	if !bytes.Equal(got, want) {
		v.Errorf("%s:\n got %q\nwant %q", what, got, want)
	}
}

// sameDigest compares the SHA-256 of input.
func (v vector) sameDigest(input, want []byte) {
	v.Helper()
	digest := sha256.Sum256(input)
	v.same("digest", digest[:], want)
}

// expect checks that err is nil exactly when the named member is true.
func (v vector) expect(name string, err error) {
	v.Helper()
	if v.yes(name) != (err == nil) {
		v.Errorf("%s is %v, and the error is %v", name, v.yes(name), err)
	}
}

func (v vector) accountKey(path string) *neo.Key {
	key, err := neo.NewKey(v.base64(path))
	must(v, err)
	return key
}

// signer returns a device of which only the signing key matters.
func (v vector) signer(path string) *Device { return NewDevice(Key32(v.base64(path)), Key32{}) }

func (v vector) x25519(path string) *ecdh.PrivateKey {
	return NewDevice(Key32{}, Key32(v.base64(path))).EncryptionKey()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
