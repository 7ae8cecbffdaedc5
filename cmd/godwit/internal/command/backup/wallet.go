package backup

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/cmd/godwit/internal/wallet"
	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/crypto/nep6"
)

// Wallet returns "godwit wallet" and the commands under it.
func Wallet(env *cli.Env) *cobra.Command {
	const example = "godwit wallet export account.json"
	var password input.Secret
	export := cli.Define("export FILE", `Write the account's key to a new NEP-6 wallet file.

Other Meshline clients and Neo wallets read it. It gets a password of its own.`, example,
		func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			var key []byte
			err := env.WithPassphrase(ctx, func(c *client.Client, passphrase string) (err error) {
				key, err = c.AccountKey(ctx, passphrase)
				return err
			})
			if err != nil {
				return err
			}
			return exportWallet(ctx, env.Out, args[0], key, &password)
		})
	wallet.AddPasswordFlag(export, &password)
	return cli.Parent("wallet", "Take the account's key to another Meshline client.", example, export)
}

func exportWallet(ctx context.Context, out *output.Printer, path string, scalar []byte, secret *input.Secret) error {
	key, err := neo.NewKey(scalar)
	if err != nil {
		return err
	}
	password, err := secret.New(ctx)
	if err != nil {
		return err
	}
	file, err := nep6.Export(key, password)
	if err != nil {
		return err
	}
	return wallet.Write(out, path, file)
}
