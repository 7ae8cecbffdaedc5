package hosted

import (
	"context"
	"net/url"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Connect returns a signed-in connection to a host that announces a capability.
func Connect(ctx context.Context, self *account.Self, target session.Target, capability string) (*session.Conn, error) {
	conn, err := self.Pool.Conn(ctx, target)
	if err != nil {
		return nil, err
	}
	return conn, checkCapability(conn, capability)
}

func checkCapability(conn *session.Conn, capability string) error {
	if conn.Descriptor.Has(capability) {
		return nil
	}
	what := "groups"
	if capability == protocol.CapChannelHost {
		what = "channels"
	}
	return fault.New(fault.Refused, "that relay does not host %s", what).Try("choose another relay")
}

// Latest returns how others can reach a host, by the last descriptor seen of it.
func Latest(tx *profile.Tx, target session.Target) protocol.RelayHint {
	known, ok := account.KnownRelay(tx, target.ID)
	if !ok {
		return target.Hint()
	}
	return known.Descriptor.Hint()
}

// Address returns the host name and port of a relay's endpoint, to show to a person.
func Address(endpoint string) string {
	if u, err := url.Parse(endpoint); err == nil {
		return u.Host
	}
	return endpoint
}

// Warning says who can reach a host, or is empty if everyone can, at all times. An embedded relay
// runs only with its owner's client.
func Warning(host protocol.RelayHint, embedded bool) string {
	var where string
	switch addrguard.Widest(host.Endpoints()) {
	case addrguard.Public:
	case addrguard.Onion:
		where = "through Tor"
	case addrguard.LAN:
		where = "from its own network"
	default:
		where = "from its own computer"
	}
	switch {
	case where != "" && embedded:
		return "its host can be reached only " + where + ", and only while Godwit runs there"
	case where != "":
		return "its host can be reached only " + where
	case embedded:
		return "its host can be reached only while its owner's Godwit runs"
	}
	return ""
}
