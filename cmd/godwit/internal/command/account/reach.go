package account

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/cmd/godwit/internal/show"
)

// Reach returns "godwit reach".
func Reach(env *cli.Env) *cobra.Command {
	cmd := cli.Define("reach [loopback|lan|public|onion]", `Show or set how far your own relay can be reached.

  loopback  this computer only
  lan       the local network
  public    also the internet: by a port that the router maps, by IPv6, and
            through Tor if it is installed. Links then show your IP address.
  onion     through Tor alone, which shows nobody an address of yours

It waits until that works; the exit code is 3 if it does not. The choice stays,
and your relay can be reached whenever Godwit runs.`,
		"godwit reach\ngodwit reach lan\ngodwit reach onion --timeout 10m",
		env.Local(func(ctx context.Context, c *client.Client, args []string) error {
			if len(args) > 0 {
				chosen, err := client.ParseReach(args[0])
				if err == nil {
					err = c.SetReach(ctx, chosen)
				}
				if err != nil {
					return err
				}
			}
			if status, err := c.Status(ctx); err == nil && status.Reach.Chosen.Far() {
				env.AllowTimeForTor()
			}
			waiting, cancel := env.WithTimeout(ctx)
			defer cancel()
			r, err := c.WaitReach(waiting)
			if r.Chosen != "" {
				printReach(env.Out, r)
			}
			return err
		}))
	cmd.ValidArgs = []string{"loopback", "lan", "public", "onion"}
	return cmd
}

func printReach(out *output.Printer, r client.Reachability) {
	out.Result(struct {
		Chosen    client.Reach `json:"chosen"`
		Reach     client.Reach `json:"reach"`
		Addresses []string     `json:"addresses"`
	}{r.Chosen, r.Reach, r.Addresses},
		"Chosen:    "+string(r.Chosen), "Reach:     "+string(r.Reach)+" (from "+show.ReachWords[r.Reach]+")", "Addresses: "+strings.Join(r.Addresses, " "))
	if r.Embedded && r.Chosen == client.Internet {
		out.Advise("Your links show your IP address. With `godwit reach onion` they do not.")
	}
	for _, p := range r.Problems {
		if r.Works() { // or the error says it
			out.Advise("note: %s", strings.TrimSuffix(p.Message+"; "+p.Hint, "; "))
		}
	}
}
