package show

import (
	"context"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

// ReachWords completes "can be reached from".
var ReachWords = map[client.Reach]string{
	client.ThisComputer: "this computer only", client.LocalNetwork: "this network only",
	client.OverTor: "anywhere, through Tor", client.Internet: "the internet",
}

// LinkRecord is the JSON record of an invite or a device link.
type LinkRecord struct {
	Link      string       `json:"link"`
	ExpiresAt string       `json:"expires_at"`
	Reach     client.Reach `json:"reach"`
}

// ReachWarning says if a link does not work from everywhere.
func ReachWarning(out *output.Printer, reach client.Reach) {
	switch reach {
	case client.ThisComputer, client.LocalNetwork:
		out.Advise("warning: the relay can be reached from %s. For your own relay, `godwit reach` widens that.", ReachWords[reach])
	case client.OverTor:
		out.Advise("From another network, the link needs Tor.")
	}
}

// OwnRelayAdvice says when messages reach an account on the embedded relay.
func OwnRelayAdvice(ctx context.Context, out *output.Printer, c *client.Client) {
	status, err := c.Status(ctx)
	if err != nil || !status.Reach.Embedded || out.JSON {
		return
	}
	out.Advise("Your own relay holds your messages, so they reach you while Godwit is running.")
	if status.Reach.Chosen == client.Internet {
		out.Advise("Your links show your IP address.")
	}
}
