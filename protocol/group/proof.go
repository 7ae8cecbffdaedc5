package group

import (
	"crypto/rand"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/protocol"
)

// Proof shows somebody who lacks an epoch's secret what a device wrote in one message.
type Proof struct {
	// Sequence is where the message stands. No signature covers it.
	Sequence int64             `json:"sequence"`
	Device   protocol.DeviceID `json:"device_id"`
	// Envelope is left unread, as most proofs are only ever stored.
	Envelope jsontext.Value `json:"envelope"`
	// Key opens that envelope and no other.
	Key protocol.Key32 `json:"key"`
	// Inner opens the [Locked] object in it, if it has one.
	Inner protocol.Key32 `json:"inner_key,omitzero"`
}

// Prove returns the proof of a verified envelope.
func (e Envelope) Prove(n protocol.Network, from Sender, secret protocol.Key32, sequence int64) *Proof {
	key, _ := e.key(n, from, secret)
	return &Proof{Sequence: sequence, Device: from.Device, Envelope: jsontext.Value(e.JSON()), Key: key}
}

// Open checks the proof with signer, a verified certificate of its device, and returns what was written.
func (p Proof) Open(n protocol.Network, signer protocol.Certificate) (Header, Plaintext, error) {
	var e Envelope
	if err := e.UnmarshalJSON(p.Envelope); err != nil {
		return Header{}, Plaintext{}, err
	}
	if err := e.Verify(n, signer); err != nil {
		return Header{}, Plaintext{}, err
	}
	from := Sender{signer.Account, p.Device}
	data, err := e.Payload.Open(p.Key[:], e.aad(n, from))
	if err == nil && p.Inner != (protocol.Key32{}) {
		var l Locked
		doc, _ := protocol.Canonical(data) // what is not JSON has no type
		err = protocol.First(protocol.Require(doc.Is(TypeLocked), "nothing is locked in it"), protocol.Decode(doc, &l))
		if err == nil {
			data, err = l.Open(n, e.Header, from, p.Inner)
		}
	}
	if err != nil {
		return Header{}, Plaintext{}, err
	}
	plain, err := ReadPlaintext(data, p.Sequence)
	return e.Header, plain, err
}

// HistoryBox is what a box with the key to passed-on messages is bound to.
type HistoryBox struct {
	Group   ID                 `json:"group_id"`
	Account protocol.AccountID `json:"account"`
}

func (h HistoryBox) info(n protocol.Network) []byte {
	return n.Input(protocol.MustEncode(h).With("$type", protocol.Doc(`"godwit.group.history.box.aad"`)))
}

// Seal wraps the key to the account's member key.
func (h HistoryBox) Seal(n protocol.Network, member, key protocol.Key32) (Box, error) {
	return seal(rand.Reader, member, key, h.info(n))
}

// Open returns the key.
func (h HistoryBox) Open(n protocol.Network, box Box, private protocol.Key32) (protocol.Key32, error) {
	return box.open(x25519(private), h.info(n))
}
