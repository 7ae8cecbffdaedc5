// Package wallet reads and writes the NEP-6 wallet files that commands name.
package wallet

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/crypto/nep6"
)

// Flags name a key in a NEP-6 wallet.
type Flags struct {
	Path     string
	address  string
	password input.Secret
}

// AddTo adds --wallet and the flags that go with it.
func (w *Flags) AddTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&w.Path, "wallet", "", "use the key in this NEP-6 wallet `FILE`")
	cmd.Flags().StringVar(&w.address, "wallet-account", "", "the `ADDRESS` to use, if the wallet has several")
	AddPasswordFlag(cmd, &w.password)
}

// AddPasswordFlag adds --wallet-password-file.
func AddPasswordFlag(cmd *cobra.Command, password *input.Secret) {
	*password = input.Secret{Name: "the wallet's password", Flag: "--wallet-password-file"}
	cmd.Flags().StringVar(&password.File, "wallet-password-file", "", "read the wallet's password from `FILE`")
}

// Key returns the private key, or nil if no wallet was named.
func (w *Flags) Key(ctx context.Context) (key []byte, err error) {
	if w.Path == "" {
		if w.address != "" || w.password.File != "" {
			return nil, &client.Error{Code: client.CodeBadInput, Message: "no wallet is named", Hint: "add `--wallet FILE`"}
		}
		return nil, nil
	}
	text, err := input.File(ctx, w.Path, nep6.MaxSize)
	if err != nil {
		return nil, err
	}
	account, err := nep6.Open([]byte(text), strings.TrimSpace(w.address))
	if err != nil {
		hint := "`--wallet` takes a Neo N3 wallet file (NEP-6)"
		if errors.Is(err, nep6.ErrChooseAccount) {
			hint = "add `--wallet-account ADDRESS`"
		}
		return nil, &client.Error{Code: client.CodeBadInput, Message: fmt.Sprintf("%s: %v", w.Path, err), Hint: hint}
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
			return &client.Error{Code: client.CodeBadInput, Message: fmt.Sprintf("%s: %v", w.Path, err)}
		}
		key = unlocked.Bytes()
		return nil
	})
	return key, err
}

// Write writes a new wallet file, and prints whose key it holds.
func Write(out *output.Printer, path string, content []byte) error {
	account, err := nep6.Open(content, "")
	if err != nil {
		return err
	}
	if err := output.WriteNewFile(path, content); err != nil {
		return err
	}
	address := account.Address()
	out.Resultf(struct {
		Path    string `json:"path"`
		Address string `json:"address"`
	}{path, address}, "Wrote the key of %s to %s.", address, path)
	return nil
}
