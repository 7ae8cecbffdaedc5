package protocol

import "github.com/godwit-im/godwit/crypto/neo"

const typeRatchetCard = "godwit.group.ratchet.card"

// RatchetCard is an account's statement of how its groups' new key chains reach it, and which devices speak for it.
type RatchetCard struct {
	RatchetCardBody
	Signed
}

// RatchetCardBody holds the known fields of a [RatchetCard].
type RatchetCardBody struct {
	Account    AccountID `json:"account"`
	AccountKey PublicKey `json:"account_public_key"`
	// Serial is the time in milliseconds, or the last serial plus one.
	Serial  int64      `json:"serial"`
	Key     Key32      `json:"key"`
	Devices []DeviceID `json:"devices"`
	// AllAble is set if each of the devices declares [FeatureGroupRatchet].
	AllAble   bool      `json:"all_able,omitzero"`
	Signature Signature `json:"account_signature"`
}

// Check implements [Checker].
func (c RatchetCardBody) Check() error {
	return Require(c.Serial > 0 && len(c.Devices) <= MaxDevices, "a card has a positive serial, and at most 8 devices")
}

// Sign makes the card, and fills in whose it is.
func (c RatchetCardBody) Sign(n Network, account *neo.Key) (RatchetCard, error) {
	c.Account, c.AccountKey = n.Account(account.Public().ScriptHash()), PublicKey(account.Public())
	return SignNew[RatchetCard](n, typeRatchetCard, c, account, "account_signature")
}

// UnmarshalJSON checks the structure and keeps the JSON.
func (c *RatchetCard) UnmarshalJSON(data []byte) error {
	return ReadSigned(&c.Signed, &c.RatchetCardBody, data, Rules{Type: typeRatchetCard, MaxSize: 1 << 10})
}

// Verify checks the account's signature.
func (c RatchetCard) Verify(n Network) error {
	return First(n.checkAccountKey(c.Account, c.AccountKey), n.verifyAccount(c.doc, c.AccountKey, c.Signature, "account_signature"))
}
