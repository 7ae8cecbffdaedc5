package hosting

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/cmd/godwit/internal/tune"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay"
)

// serveFlags are the relay's options, and those of them that need reading first.
type serveFlags struct {
	relay.Options
	network                string
	registration, logLevel cli.Choice
	retention              input.Duration
}

func serveCommand(env *cli.Env) *cobra.Command {
	f := serveFlags{
		registration: cli.Choice{Value: "link", Allowed: []string{"link", "open", "closed"}},
		logLevel:     cli.Choice{Value: "info", Allowed: []string{"debug", "info", "warn", "error"}},
	}
	cmd := dataCommand("serve", `Run a relay.

When it is ready it prints its link, which lets its holder open an account. It
needs no domain and no certificate. Ctrl+C or SIGTERM lets the requests under way
finish. The log goes to standard error.

--peer, --allow and --deny can be repeated, and take @FILE with one entry a line.
--config reads any of the flags from a TOML file; a flag wins over the file.`,
		`godwit relay serve --data relay --listen 127.0.0.1:0
godwit relay serve --data /var/lib/godwit --listen 0.0.0.0:443 --advertise relay.example.org
godwit relay serve --data relay --onion
godwit relay serve --data /var/lib/godwit --listen 0.0.0.0:7443 --allow @partners.txt`,
		func(ctx context.Context, dir string, _ []string) error {
			if err := f.resolve(ctx); err != nil {
				return err
			}
			f.DataDir, f.Logger = dir, newLogger(env.Out, f.logLevel.Value)
			r, err := relay.Open(f.Options)
			if err != nil {
				return err
			}
			ctx, stop := context.WithCancel(ctx)
			var announcing sync.WaitGroup
			defer announcing.Wait()
			defer stop()
			announcing.Go(func() { announce(ctx, env.Out, r, f) })
			defer tune.Runtime(tune.RelayHeadroom)()
			return r.Run(ctx)
		})
	flags := cmd.Flags()
	flags.StringVar(&f.Listen, "listen", "127.0.0.1:0", "the `HOST:PORT` for clients; port 0 picks a free one, and keeps it")
	flags.StringVar(&f.PeerListen, "peer-listen", "", "the `HOST:PORT` for relays that are not Godwit's; those that are need only --listen (default: a free port on the same host, kept)")
	flags.StringSliceVar(&f.Advertise, "advertise", nil, "the `ADDRESS` that others dial, if it is not the one listened on")
	flags.BoolVar(&f.Onion, "onion", false, "serve as a Tor onion service, which needs no domain and no open port")
	flags.StringVar(&f.Torrc, "torrc", "", "a `FILE` of extra lines for tor, such as bridges (default: $GODWIT_TORRC)")
	flags.StringVar(&f.Name, "name", "", "the `NAME` that users see")
	flags.Var(&f.registration, "registration", "who may open an account")
	flags.IntVar(&f.MaxAccounts, "max-accounts", 0, "take at most `N` accounts (default: any number)")
	flags.BoolVar(&f.VisitorsCreate, "visitors-create", false, "let accounts of other relays create groups and channels here")
	flags.Var(&f.retention, "retention", "how long messages are kept (default 30d)")
	flags.StringSliceVar(&f.Peers, "peer", nil, "stay connected to the relay in this `LINK`")
	flags.StringSliceVar(&f.Allow, "allow", nil, "deal only with this `RELAY`, an ID or a link")
	flags.StringSliceVar(&f.Deny, "deny", nil, "never deal with this `RELAY`, an ID or a link")
	flags.StringVar(&f.network, "network", "", "the `NETWORK`, fixed at the first start: open (the default), public or neo:MAGIC:0xREGISTRY")
	flags.StringVar(&f.NeoRPC, "neo-rpc", "", "the `URL` of a Neo JSON-RPC node, for any network but the open one")
	flags.Var(&f.logLevel, "log-level", "the least that is logged")
	addPublicFlags(cmd, &f.Options)
	return cmd
}

// announce prints the relay's link once that works, and logs what may keep it from working for others.
func announce(ctx context.Context, out *output.Printer, r *relay.Relay, f serveFlags) {
	if r.Ready(ctx) != nil {
		return
	}
	out.Result(relayRecord{r.Link(), r.ID(), r.Endpoint()}, r.Link())
	if !out.JSON && f.registration.Value != "closed" {
		out.Advise("Serving at %s. To open an account here, run `godwit LINK` with the link above.", r.Endpoint())
	}
	for _, warning := range r.AddressWarnings(ctx) {
		if ctx.Err() == nil {
			f.Logger.Warn(warning)
		}
	}
}

// resolve completes the options.
func (f *serveFlags) resolve(ctx context.Context) (err error) {
	f.Registration, f.Retention = f.registration.Value, time.Duration(f.retention)
	f.Torrc = cmp.Or(f.Torrc, os.Getenv("GODWIT_TORRC"))
	if f.network != "" {
		f.Network, err = protocol.NetworkByName(f.network)
		if err != nil {
			return &client.Error{Code: client.CodeBadInput, Message: fmt.Sprintf("%.60q is not a network", f.network), Hint: "`--network` takes open, public or neo:MAGIC:0xREGISTRY"}
		}
	}
	restricted := f.Allow != nil
	for _, list := range []*[]string{&f.Peers, &f.Allow, &f.Deny} {
		*list, err = input.List(ctx, *list)
		if err != nil {
			return err
		}
	}
	if restricted && len(f.Allow) == 0 {
		// To the relay an empty list means everybody, the opposite of what was asked.
		return &client.Error{Code: client.CodeBadInput, Message: "the allow list names no relay", Hint: "add one, or leave `--allow` out to allow them all"}
	}
	return nil
}

func newLogger(out *output.Printer, levelName string) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(levelName)) // the flag takes only valid names
	options := &slog.HandlerOptions{Level: level}
	if out.JSON {
		return slog.New(slog.NewJSONHandler(out.Err, options))
	}
	return slog.New(slog.NewTextHandler(out.Err, options))
}
