package client

import (
	"context"
	"unicode/utf8"

	"github.com/godwit-im/godwit/client/internal/account"
)

// ChangePassphrase sets, changes or removes the profile's passphrase. old must be the present one,
// if there is one. With next empty, the keys go to the OS keyring if [Options.Keyring] allows, and
// are otherwise guarded by their file's mode alone. Copies of the profile's folder that were made
// earlier still open with the passphrase of their time.
func (c *Client) ChangePassphrase(ctx context.Context, old, next string) error {
	if !utf8.ValidString(old) || !utf8.ValidString(next) {
		return &Error{Code: CodeBadInput, Message: "the passphrase is not UTF-8"}
	}
	return do(ctx, c, passphraseOp, passphraseParams{old, next, c.options.Keyring})
}

type passphraseParams struct {
	Old, Next string
	Keyring   bool
}

var passphraseOp = defineDo("passphrase", func(o *owner, _ context.Context, p passphraseParams) error {
	if err := o.Store.CheckPassphrase(p.Old); err != nil {
		return err
	}
	if err := o.Store.SetPassphrase(p.Next, p.Keyring); err != nil {
		return err
	}
	return o.Update(func(*account.Standing) {}) // so that an open screen shows the new protection
})
