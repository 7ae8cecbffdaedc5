package command

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/crypto/nep6"
)

// walletFlags name a key in a NEP-6 wallet.
type walletFlags struct {
	path, address string
	password      input.Secret
}

func (w *walletFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&w.path, "wallet", "", "use the key in this NEP-6 wallet `FILE`")
	cmd.Flags().StringVar(&w.address, "wallet-account", "", "the `ADDRESS` to use, if the wallet has several")
	addWalletPassword(cmd, &w.password)
}

func addWalletPassword(cmd *cobra.Command, password *input.Secret) {
	*password = input.Secret{Name: "the wallet's password", Flag: "--wallet-password-file"}
	cmd.Flags().StringVar(&password.File, "wallet-password-file", "", "read the wallet's password from `FILE`")
}

// key returns the private key, or nil if no wallet was named.
func (w *walletFlags) key(ctx context.Context) (key []byte, err error) {
	if w.path == "" {
		if w.address != "" || w.password.File != "" {
			return nil, &client.Error{Code: client.CodeBadInput, Message: "no wallet is named", Hint: "add `--wallet FILE`"}
		}
		return nil, nil
	}
	text, err := input.File(ctx, w.path, nep6.MaxSize)
	if err != nil {
		return nil, err
	}
	account, err := nep6.Open([]byte(text), strings.TrimSpace(w.address))
	if err != nil {
		hint := "`--wallet` takes a Neo N3 wallet file (NEP-6)"
		if errors.Is(err, nep6.ErrChooseAccount) {
			hint = "add `--wallet-account ADDRESS`"
		}
		return nil, &client.Error{Code: client.CodeBadInput, Message: fmt.Sprintf("%s: %v", w.path, err), Hint: hint}
	}
	err = w.password.Try(ctx, func(ask func() (string, error)) error {
		password, err := ask()
		if err != nil {
			return err
		}
		unlocked, err := account.Unlock(password)
		if errors.Is(err, nep6.ErrWrongPassword) {
			return &client.Error{Code: client.CodeWrongPassphrase, Message: err.Error(), Hint: "type it again, or check `--wallet-password-file`"}
		} else if err != nil {
			return &client.Error{Code: client.CodeBadInput, Message: fmt.Sprintf("%s: %v", w.path, err)}
		}
		key = unlocked.Bytes()
		return nil
	})
	return key, err
}

func (a *app) wallet() *cobra.Command {
	const example = "godwit wallet export account.json"
	var password input.Secret
	export := define("export FILE", `Write the account's key to a new NEP-6 wallet file.

Other Meshline clients and Neo wallets read it. It gets a password of its own.`, example,
		func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			var key []byte
			err := a.withPassphrase(ctx, func(c *client.Client, passphrase string) (err error) {
				key, err = c.AccountKey(ctx, passphrase)
				return err
			})
			if err != nil {
				return err
			}
			return a.exportWallet(ctx, args[0], key, &password)
		})
	addWalletPassword(export, &password)
	return family("wallet", "Take the account's key to another Meshline client.", example, export)
}

func (a *app) exportWallet(ctx context.Context, path string, scalar []byte, secret *input.Secret) error {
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
	return a.writeWallet(path, file)
}

func (a *app) writeWallet(path string, wallet []byte) error {
	account, err := nep6.Open(wallet, "")
	if err != nil {
		return err
	}
	if err := writeNew(path, wallet); err != nil {
		return err
	}
	address := account.Address()
	a.out.Resultf(struct {
		Path    string `json:"path"`
		Address string `json:"address"`
	}{path, address}, "Wrote the key of %s to %s.", address, path)
	return nil
}
