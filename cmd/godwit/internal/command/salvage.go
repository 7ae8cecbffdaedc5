package command

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// startEmbedded names the way on, as the client cannot.
func startEmbedded(dir string, lan bool) (client.EmbeddedRelay, error) {
	embedded, err := relay.Embed(dir, lan)
	if errors.Is(err, relay.ErrJournalLost) {
		err = fmt.Errorf("%w; put it back, or go on without it with `godwit doctor --repair`", err)
	}
	if err != nil {
		return nil, err
	}
	return embedded, nil
}

// openAnyway runs use on the chosen profile even if that, or its embedded relay, has lost its
// journal. It returns a finding for each such loss.
func (a *app) openAnyway(ctx context.Context, use func(*client.Client) error) (findings []client.Finding, err error) {
	goOn := func(lost string) {
		findings = append(findings, client.Finding{Check: "journal", OK: true, Repaired: true, Detail: lost + "; going on without it"})
	}
	err = a.withOptions(ctx, offline, func(options client.Options) error {
		c, err := client.Open(ctx, options)
		if refusal := err; client.ErrorCode(err) == client.CodeJournalLost {
			options.AcceptLoss = true
			if c, err = client.Open(ctx, options); err == nil {
				goOn(refusal.Error())
			}
		}
		if err != nil {
			return err
		}
		defer a.close(c)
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

// salvageRelay is "relay restore" without a backup.
func (a *app) salvageRelay(ctx context.Context, dir, database string) (err error) {
	var lost string
	if database == "" {
		lost, err = relay.Salvage(ctx, dir)
	}
	if errors.Is(err, relay.ErrNoRelay) || err == nil && lost == "" {
		return &client.Error{Code: output.CodeUsage, Message: "restore needs FILE, but for a relay in a folder that has lost its journal"}
	} else if err != nil {
		return err
	}
	a.out.Advise("%s", lost)
	a.out.Result(folderRecord{dir}, "Restored from what was left. Start the relay as before.")
	return nil
}
