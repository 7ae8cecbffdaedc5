package devicewire

import "github.com/godwit-im/godwit/protocol"

// CapRestore announces the methods by which devices mend a home relay that has gone back in time.
const CapRestore = "godwit.restore.v1"

// The methods. A device that was linked since the backup gets no session, so the first needs none.
var (
	AccountOffer  = protocol.Method{Name: "godwit.account.offer", Verb: "POST"}  // [Offer] → nothing
	AccountReturn = protocol.Method{Name: "godwit.account.return", Verb: "POST"} // [Return] → nothing
)

// Offer is what a device holds of its account's signed state.
type Offer struct {
	Devices protocol.DeviceState `json:"device_state"`
	Route   protocol.Route       `json:"route,omitzero"`
}

// Check implements [protocol.Checker].
func (o Offer) Check() error {
	return protocol.Require(o.Route.IsZero() || o.Route.Account == o.Devices.Account, "the route is another account's")
}

// Return shows, by the relay's own signature, that it has admitted an account before.
type Return struct {
	Route protocol.Route `json:"route"`
}
