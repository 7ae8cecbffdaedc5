package command

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
)

// torTimeout replaces the default of --timeout where Tor may have to start and find an address.
const torTimeout = input.Duration(4 * time.Minute)

var reachWords = map[client.Reach]string{
	client.ThisComputer: "this computer only", client.LocalNetwork: "this network only",
	client.OverTor: "anywhere, through Tor", client.Internet: "the internet",
}

func (a *app) reach() *cobra.Command {
	cmd := define("reach [loopback|lan|public|onion]", `Show or set how far your own relay can be reached.

  loopback  this computer only
  lan       the local network
  public    also the internet: by a port that the router maps, by IPv6, and
            through Tor if it is installed. Links then show your IP address.
  onion     through Tor alone, which shows nobody an address of yours

It waits until that works; the exit code is 3 if it does not. The choice stays,
and your relay can be reached whenever Godwit runs.`,
		"godwit reach\ngodwit reach lan\ngodwit reach onion --timeout 10m",
		a.local(func(ctx context.Context, c *client.Client, args []string) error {
			if len(args) > 0 {
				chosen, err := client.ParseReach(args[0])
				if err == nil {
					err = c.SetReach(ctx, chosen)
				}
				if err != nil {
					return err
				}
			}
			if status, err := c.Status(ctx); err == nil && status.Reach.Chosen.Far() && !a.timeoutGiven {
				a.timeout = torTimeout
			}
			waiting, cancel := a.patience(ctx)
			defer cancel()
			r, err := c.WaitReach(waiting)
			if r.Chosen != "" {
				a.printReach(r)
			}
			return err
		}))
	cmd.ValidArgs = []string{"loopback", "lan", "public", "onion"}
	return cmd
}

func (a *app) printReach(r client.Reachability) {
	a.out.Result(struct {
		Chosen    client.Reach `json:"chosen"`
		Reach     client.Reach `json:"reach"`
		Addresses []string     `json:"addresses"`
	}{r.Chosen, r.Reach, r.Addresses},
		"Chosen:    "+string(r.Chosen), "Reach:     "+string(r.Reach)+" (from "+reachWords[r.Reach]+")", "Addresses: "+strings.Join(r.Addresses, " "))
	if r.Embedded && r.Chosen == client.Internet {
		a.out.Advise("Your links show your IP address. With `godwit reach onion` they do not.")
	}
	for _, p := range r.Problems {
		if r.Works() { // or the error says it
			a.out.Advise("note: %s", strings.TrimSuffix(p.Message+"; "+p.Hint, "; "))
		}
	}
}

// allowForTor says that a link needs Tor, and gives that time.
func (a *app) allowForTor(link client.Reach) {
	if link == client.OverTor && client.TorInstalled() == nil {
		if a.out.Advise("This link may need Tor, which Godwit starts. The first time can take minutes."); !a.timeoutGiven {
			a.timeout = torTimeout
		}
	}
}

// showTor returns a function that reports tor's progress, but not every step of it.
func (a *app) showTor() func(string) {
	var mu sync.Mutex
	var said string
	var at time.Time
	return func(progress string) {
		mu.Lock()
		defer mu.Unlock()
		if progress != said && time.Since(at) > 2*time.Second {
			said, at = progress, time.Now()
			a.out.Advise("%s", progress)
		}
	}
}

func (a *app) warnOfReach(reach client.Reach) {
	switch reach {
	case client.ThisComputer, client.LocalNetwork:
		a.out.Advise("warning: the relay can be reached from %s. For your own relay, `godwit reach` widens that.", reachWords[reach])
	case client.OverTor:
		a.out.Advise("From another network, the link needs Tor.")
	}
}

// adviseOfOwnRelay says when messages reach an account on the embedded relay.
func (a *app) adviseOfOwnRelay(ctx context.Context, c *client.Client) {
	status, err := c.Status(ctx)
	if err != nil || !status.Reach.Embedded || a.out.JSON {
		return
	}
	if a.out.Advise("Your own relay holds your messages, so they reach you while Godwit is running."); status.Reach.Chosen == client.Internet {
		a.out.Advise("Your links show your IP address.")
	}
}
