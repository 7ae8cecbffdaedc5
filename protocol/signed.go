package protocol

import (
	"crypto/ed25519"

	"github.com/godwit-im/godwit/crypto/neo"
)

// Signed is embedded in every object that must keep the JSON it arrived in.
type Signed struct{ doc Doc }

// JSON returns the whole object in canonical form. It is nil for a zero object.
func (s Signed) JSON() Doc { return s.doc }

// IsZero reports whether the object was never read or made.
func (s Signed) IsZero() bool { return s.doc == nil }

// MarshalJSON returns [Signed.JSON].
func (s Signed) MarshalJSON() ([]byte, error) { return s.doc, nil }

// Rules says what [ReadSigned] demands of an object.
type Rules struct {
	Type     string                    // its $type; empty if it has none
	MaxSize  int                       // of its canonical form; 0 for no limit of its own
	Nullable func(pointer string) bool // as in [DecodeNullable]
}

// ReadSigned is the UnmarshalJSON of a signed object: it decodes data into body and keeps it in s.
func ReadSigned[T any](s *Signed, body *T, data []byte, rules Rules) error {
	*body = *new(T)
	doc, err := decode(data, body, rules.Nullable)
	if rules.MaxSize > 0 && len(doc) > rules.MaxSize {
		return Errorf(RequestTooLarge, "%s has %d bytes; the limit is %d", rules.Type, len(doc), rules.MaxSize)
	}
	if err != nil {
		return err
	}
	if typ, _ := doc.Type(); rules.Type != "" && typ != rules.Type {
		return Errorf(BadRequest, "$type must be %s", rules.Type)
	}
	s.doc = doc
	return nil
}

// Typed returns the canonical JSON of body with its $type added.
func Typed[T any](typ string, body T) (Doc, error) {
	doc, err := Encode(body)
	if err != nil {
		return nil, err
	}
	return doc.With("$type", MustEncode(typ)), nil
}

// Signer makes signatures: [*neo.Key] for accounts and relays, [*Device] for devices.
type Signer interface{ Sign(message []byte) []byte }

// Sign returns doc with a signature in field. It covers all of doc but field and the members
// named in without.
func (n Network) Sign(doc Doc, signer Signer, field string, without ...string) Doc {
	doc = doc.Without(append(without, field)...)
	return doc.With(field, MustEncode(Bytes(signer.Sign(n.Input(doc)))))
}

// SignNew gives body its $type, signs it as [Network.Sign] does, and decodes the result as a T.
func SignNew[T, B any](n Network, typ string, body B, signer Signer, field string) (T, error) {
	var object T
	doc, err := Typed(typ, body)
	if err == nil {
		err = Decode(n.Sign(doc, signer, field), &object)
	}
	return object, err
}

// VerifyDevice checks an Ed25519 signature over doc without the named members.
func (n Network) VerifyDevice(doc Doc, key Key32, signature Signature, without ...string) error {
	if doc == nil || !ed25519.Verify(key[:], n.Input(doc, without...), signature[:]) {
		return Errorf(InvalidSignature, "the device signature is not valid")
	}
	return nil
}

// verifyAccount checks an account's or relay's signature over doc without the named members.
func (n Network) verifyAccount(doc Doc, key PublicKey, signature Signature, without ...string) error {
	if doc == nil || !neo.PublicKey(key).Verify(n.Input(doc, without...), signature[:]) {
		return Errorf(InvalidSignature, "the account or relay signature is not valid")
	}
	return nil
}
