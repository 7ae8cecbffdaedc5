package client

import (
	"context"
	"fmt"
	"unicode/utf8"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/storage/profile"
)

// ChangePassphrase sets, changes or removes the profile's passphrase. old must be the present one,
// if there is one. With next empty, the keys go to the OS keyring if [Options.Keyring] allows, and
// are otherwise guarded by their file's mode alone.
//
// What is written from then on is under a new key, which no earlier key file has. The rest is
// re-encrypted in the background: see [Status.Reencryption] and [Client.Reencrypt]. Copies of the
// profile's folder that were made earlier still open with the passphrase of their time.
func (c *Client) ChangePassphrase(ctx context.Context, old, next string) error {
	if !utf8.ValidString(old) || !utf8.ValidString(next) {
		return &Error{Code: CodeBadInput, Message: "the passphrase is not UTF-8"}
	}
	if err := do(ctx, c, passphraseOp, passphraseParams{old, next, c.options.Keyring}); err != nil {
		return err
	}
	if c.options.standby() && c.current() == nil { // it must still be able to take over
		access, _ := profile.UnlockContext(ctx, c.options.Dir, func() (string, error) { return next, nil }) // or taking over says why not
		c.attaching.Lock()
		defer c.attaching.Unlock()
		c.access = access
	}
	return nil
}

// Reencryption is how far the profile has been brought under a new key, after [Client.ChangePassphrase].
type Reencryption struct {
	Percent int
	// Problem says why it is held up, if it is. It is tried again.
	Problem string
}

// String is the progress as a sentence for the user.
func (r Reencryption) String() string {
	if r.Problem != "" {
		return fmt.Sprintf("Re-encrypting under a new key is held up at %d%%: %s", r.Percent, r.Problem)
	}
	return fmt.Sprintf("Re-encrypting under a new key: %d%%", r.Percent)
}

// Reencrypt returns when all of the profile is under its present key, and the old ones are gone.
// If ctx ends first, the work goes on whenever the profile is open.
func (c *Client) Reencrypt(ctx context.Context) error { return do(ctx, c, reencryptOp, none{}) }

var reencryptOp = defineDo("reencrypt", func(o *owner, ctx context.Context, _ none) error { return o.Upkeep.Rekey(ctx) })

func (pr presenter) reencryption(tx *profile.Tx) *Reencryption {
	state := pr.Store.Rekeying(tx)
	if state == nil {
		return nil
	}
	return &Reencryption{state.Percent, describe(state.Err)}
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
	return o.Update(func(*account.State) {}) // so that an open screen shows the new protection
})

// OnKeyringWait has fn called whenever the OS keyring has not answered for a second, as a locked one
// does not until its prompt is dealt with. The wait lasts until the context that fn returns ends, or
// without this for two minutes. It holds for the whole process: call it before any profile is used.
func OnKeyringWait(fn func() (context.Context, context.CancelFunc)) { profile.KeyringWait = fn }
