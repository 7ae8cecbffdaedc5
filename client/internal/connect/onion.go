package connect

import (
	"slices"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/way"
	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
)

// OnionOnly reports whether nothing but Tor leads to a relay.
func OnionOnly(relay protocol.RelayHint) bool {
	return relay.Endpoint != "" && !slices.ContainsFunc(relay.Endpoints(), func(e string) bool { return addrguard.ClassifyEndpoint(e) != addrguard.Onion })
}

// NeedsTor refuses a link that only Tor leads to, unless that can be used or the account is there already.
func NeedsTor(out *way.Way, text string, home account.Home) error {
	if relay := link.RelayOf(text); OnionOnly(relay) && relay.Key != home.Key {
		return out.NoOnions()
	}
	return nil
}
