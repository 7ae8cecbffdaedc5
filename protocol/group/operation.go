package group

import (
	"github.com/godwit-im/godwit/protocol"
)

const signatureField = "device_signature"

// Operation is one link of the administration chain: an action, signed by a member's device
// together with the digest of the link before it.
type Operation struct {
	OperationHeader
	Action Action
	protocol.Signed
}

// OperationHeader holds the fields that all operations share.
type OperationHeader struct {
	Group     ID                 `json:"group_id"`
	Prev      *protocol.Digest   `json:"prev_hash,omitzero"` // nil only for a [Create]
	Signature protocol.Signature `json:"device_signature"`
}

var actionReaders = map[string]func(protocol.Doc) (Action, error){
	Create{}.wireType():           readAction[Create],
	Update{}.wireType():           readAction[Update],
	Approval{}.wireType():         readAction[Approval],
	RecoveryApproval{}.wireType(): readAction[RecoveryApproval],
	RoleUpdate{}.wireType():       readAction[RoleUpdate],
	Transfer{}.wireType():         readAction[Transfer],
	Leave{}.wireType():            readAction[Leave],
	Removal{}.wireType():          readAction[Removal],
	Ban{}.wireType():              readAction[Ban],
	Unban{}.wireType():            readAction[Unban],
	Rotation{}.wireType():         readAction[Rotation],
	Close{}.wireType():            readAction[Close],
}

func readAction[A Action](doc protocol.Doc) (Action, error) {
	var action A
	err := protocol.Decode(doc, &action)
	return action, err
}

// UnmarshalJSON checks the structure and keeps the JSON. It refuses a type that it does not know.
func (o *Operation) UnmarshalJSON(data []byte) error {
	if err := protocol.ReadSigned(&o.Signed, &o.OperationHeader, data, protocol.Rules{MaxSize: maxRequestSize}); err != nil {
		return err
	}
	typ, _ := o.JSON().Type()
	read, known := actionReaders[typ]
	if !known {
		return protocol.Errorf(protocol.BadRequest, "%.80q is not a kind of administration event that this version knows", typ)
	}
	var err error
	o.Action, err = read(o.JSON())
	if err != nil {
		return err
	}
	_, first := o.Action.(Create)
	return protocol.Require(first == (o.Prev == nil), "every operation but the creation needs prev_hash, and the creation has none")
}

// Sign makes the operation that does action next after s. For a [Create], s holds only the ID.
func (s State) Sign(n protocol.Network, device protocol.Signer, action Action) (Operation, error) {
	doc, err := protocol.Typed(action.wireType(), action)
	if err != nil {
		return Operation{}, err
	}
	doc = doc.With("group_id", protocol.MustEncode(s.ID))
	if s.Exists() {
		doc = doc.With("prev_hash", protocol.MustEncode(s.Head))
	}
	var op Operation
	err = op.UnmarshalJSON(n.Sign(doc, device, signatureField))
	return op, err
}

// Verify checks that the device of signer, a certificate already verified, signed the operation.
func (o Operation) Verify(n protocol.Network, signer protocol.Certificate) error {
	return n.VerifyDevice(o.JSON(), signer.SigningKey, o.Signature, signatureField)
}
