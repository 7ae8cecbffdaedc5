package hosting

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/relay"
)

func backupCommand(env *cli.Env) *cobra.Command {
	return dataCommand("backup FILE", `Write a snapshot of the relay to a new file, while it runs.

The file holds the relay's private keys, and is not encrypted.`, "godwit relay backup relay.backup --data /var/lib/godwit",
		func(ctx context.Context, dir string, args []string) error {
			err := relay.Backup(ctx, dir, args[0])
			if err == nil {
				env.Out.Resultf(struct {
					Path string `json:"path"`
				}{args[0]}, "Backed up to %s.", args[0])
			}
			return err
		})
}

type folderRecord struct {
	Data string `json:"data"`
}

func restoreCommand(env *cli.Env) *cobra.Command {
	var url string
	cmd := dataCommand("restore [FILE]", `Make a relay again from its backup, in an empty folder or database.

Stop the old relay for good first: two relays with one ID lose messages.
Without FILE, a relay that has lost its journal goes on from what its folder still holds.`,
		"godwit relay restore relay.backup --data /var/lib/godwit\ngodwit relay restore --data /var/lib/godwit",
		func(ctx context.Context, dir string, args []string) error {
			if len(args) == 0 {
				return restoreWithoutBackup(ctx, env.Out, dir, url)
			}
			err := relay.Restore(ctx, dir, args[0], url)
			if err == nil {
				env.Out.Result(folderRecord{dir}, "Restored. Start the relay at its old address.")
			}
			return err
		})
	addDatabaseFlag(cmd, &url)
	return cmd
}

func copyCommand(env *cli.Env) *cobra.Command {
	var url string
	cmd := dataCommand("copy", `Move a stopped relay into an empty PostgreSQL database.

It keeps its ID and all that it holds. From then on, serve it with the database's address.`,
		"godwit relay copy --data /var/lib/godwit --database postgres://godwit@localhost/godwit",
		func(ctx context.Context, dir string, _ []string) error {
			err := relay.Copy(ctx, dir, url)
			if errors.Is(err, relay.ErrRunning) {
				return &client.Error{Code: output.CodeRelayRunning, Message: "the relay is running", Hint: "stop it for the copy"}
			} else if err == nil {
				env.Out.Result(folderRecord{dir}, "Copied. Start the relay with the database's address.")
			}
			return err
		})
	addDatabaseFlag(cmd, &url)
	cli.RequireFlag(cmd, "database")
	return cmd
}

// restoreWithoutBackup is "relay restore" without a backup.
func restoreWithoutBackup(ctx context.Context, out *output.Printer, dir, database string) (err error) {
	var lost string
	if database == "" {
		lost, err = relay.Salvage(ctx, dir)
	}
	if errors.Is(err, relay.ErrNoRelay) || err == nil && lost == "" {
		return &client.Error{Code: output.CodeUsage, Message: "restore needs FILE, but for a relay in a folder that has lost its journal"}
	} else if err != nil {
		return err
	}
	out.Advise("%s", lost)
	out.Result(folderRecord{dir}, "Restored from what was left. Start the relay as before.")
	return nil
}
