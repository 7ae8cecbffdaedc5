package protocol

// CapContactList announces [ContactListPut] and [ContactListGet], by which a relay keeps an account's
// contacts, sealed, for a recovery from the phrase alone.
const CapContactList = "godwit.contacts.v1"

// Both need the device session of a home account.
var (
	// ContactListPut replaces one part of the list. [ContactListPart] → nothing.
	ContactListPut = Method{"godwit.contacts.put", "POST"}
	// ContactListGet returns the first stored part from a number on. [ContactListPart], without
	// its content → [ContactListPart], which has none if there is no such part.
	ContactListGet = Method{"godwit.contacts.get", "POST"}
)

// The limits of a contact list.
const (
	ContactListParts   = 64
	MaxContactListPart = 128 << 10
)

// ContactListPart is one part of a sealed contact list. An empty part is not stored.
type ContactListPart struct {
	Number int64 `json:"number"`
	Sealed Bytes `json:"sealed,omitzero"`
}

// Check implements [Checker].
func (p ContactListPart) Check() error {
	return First(
		Require(p.Number >= 0 && p.Number < ContactListParts, "there is no part with that number"),
		Require(len(p.Sealed) <= MaxContactListPart, "the part is too large"),
	)
}
