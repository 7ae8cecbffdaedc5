package tor

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/godwit-im/godwit/internal/addrguard"
)

// ErrPrivate is the refusal of an address on the local network while Tor is the only way out.
var ErrPrivate = errors.New("an address on a local network cannot be reached through Tor")

// Detour is for [addrguard.Guard.Detour]. Onion addresses go through Tor, and if it is to be used
// alone, so does all else that leaves the computer.
func (t *Tor) Detour(host string, alone bool) addrguard.DialFunc {
	switch class := addrguard.ClassifyHost(host); {
	case class == addrguard.Onion, alone && class == addrguard.Public:
		return t.Dial
	case alone && class != addrguard.Loopback:
		return func(context.Context, string, string) (net.Conn, error) { return nil, ErrPrivate }
	}
	return nil
}

// String says how far a tor that serves has come.
func (s State) String() string {
	switch {
	case s.Err != nil:
		return "Tor does not work yet: " + s.Err.Error()
	case s.Percent < 100:
		return fmt.Sprintf("Starting Tor: %d%%", s.Percent)
	case !s.Reachable:
		return "Publishing the onion address, which can take minutes"
	}
	return "The onion address answers"
}
