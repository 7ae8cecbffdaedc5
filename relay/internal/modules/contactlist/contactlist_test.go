package contactlist

import (
	"testing"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/moduletest"
)

func TestAListIsKeptForItsOwnAccountAlone(t *testing.T) {
	r := moduletest.New(t, false, func(r *moduletest.Rig) { Serve(r.Env, r.Accounts) })
	key := neo.GenerateKey()
	owner, other := r.DeviceOf(key), r.DeviceOf(neo.GenerateKey())
	put := func(u *moduletest.User, number int64, sealed []byte) error {
		return u.Do(protocol.ContactListPut, protocol.ContactListPart{Number: number, Sealed: sealed})
	}
	want := func(u *moduletest.User, from int64, sealed string) {
		t.Helper()
		var part protocol.ContactListPart
		doc := moduletest.Must(u.Call(protocol.ContactListGet, protocol.MustEncode(protocol.ContactListPart{Number: from})))
		if err := protocol.Decode(doc, &part); err != nil || string(part.Sealed) != sealed {
			t.Errorf("from %d: got %q, want %q (%v)", from, part.Sealed, sealed, err)
		}
	}
	r.Want("", put(owner, 9, []byte("nine")), "putting")
	r.Want("", put(owner, 10, []byte("ten")), "putting")
	recovered := r.DeviceOf(key)
	want(recovered, 0, "nine")
	want(recovered, 9, "nine")
	want(recovered, 10, "ten")
	want(recovered, 11, "")
	want(other, 0, "")
	r.Want("", put(owner, 9, nil), "deleting")
	want(recovered, 0, "ten")

	r.Want("", put(owner, 63, make([]byte, protocol.MaxContactListPart)), "the largest part")
	r.Want(protocol.BadRequest, put(owner, 0, make([]byte, protocol.MaxContactListPart+1)), "a larger part")
	r.Want(protocol.BadRequest, put(owner, protocol.ContactListParts, []byte("x")), "a part past the last")
	r.Visitor = other.Cert.Account
	r.Want(protocol.Forbidden, put(other, 0, []byte("x")), "a visitor's part")
}
