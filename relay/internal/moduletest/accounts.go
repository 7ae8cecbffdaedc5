package moduletest

import (
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// Accounts stands in for the accounts' directory. Everyone but [Rig.Visitor] lives on the relay.
type Accounts struct {
	DevicesFunc    func(relaystore.Reader, protocol.AccountID) (protocol.Devices, error)
	MayMessageFunc func(r relaystore.Reader, from, to protocol.AccountID, auth protocol.Authorization) error

	rig *Rig
}

// RequireHome refuses the visitor.
func (a *Accounts) RequireHome(_ relaystore.Reader, account protocol.AccountID) error {
	if account == a.rig.Visitor {
		return protocol.Errorf(protocol.Forbidden, "not at home here")
	}
	return nil
}

// MayCreate refuses the visitor.
func (a *Accounts) MayCreate(r relaystore.Reader, account protocol.AccountID) error {
	return a.RequireHome(r, account)
}

// Devices calls DevicesFunc.
func (a *Accounts) Devices(r relaystore.Reader, account protocol.AccountID) (protocol.Devices, error) {
	return a.DevicesFunc(r, account)
}

// MayMessage calls MayMessageFunc.
func (a *Accounts) MayMessage(r relaystore.Reader, from, to protocol.AccountID, auth protocol.Authorization) error {
	return a.MayMessageFunc(r, from, to, auth)
}
