package doctor

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// openAcceptingLoss runs use on the chosen profile even if that, or its embedded relay, has lost its
// journal. It returns a finding for each such loss.
func openAcceptingLoss(ctx context.Context, env *cli.Env, use func(*client.Client) error) (findings []client.Finding, err error) {
	goOn := func(lost string) {
		findings = append(findings, client.Finding{Check: "journal", OK: true, Repaired: true, Detail: lost + "; going on without it"})
	}
	err = env.WithOptions(ctx, cli.Offline, func(options client.Options) error {
		c, err := client.Open(ctx, options)
		if refusal := err; client.ErrorCode(err) == client.CodeJournalLost {
			options.AcceptLoss = true
			c, err = client.Open(ctx, options)
			if err == nil {
				goOn(refusal.Error())
			}
		}
		if err != nil {
			return err
		}
		defer env.Close(c)
		switch lost, err := relay.Salvage(ctx, filepath.Join(options.Dir, "relay")); {
		case errors.Is(err, relay.ErrNoRelay), errors.Is(err, relay.ErrRunning):
		case errors.Is(err, relaystore.ErrSealed): // another process has the profile, and its keys
			if errors.Is(err, relay.ErrJournalLost) {
				findings = append(findings, client.Finding{
					Check: "journal", Detail: "the embedded relay has lost its journal", Advice: "quit the Godwit that has this profile open, and repair again",
				})
			}
		case err != nil:
			findings = append(findings, client.Finding{Check: "journal", Detail: "the embedded relay could not be repaired: " + err.Error()})
		case lost != "":
			goOn(lost)
		}
		return use(c)
	})
	return findings, err
}
