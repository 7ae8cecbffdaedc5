package client

import "context"

// Account is the profile's account and this device.
type Account struct {
	ID      string
	Name    string
	Device  string
	Network string
	// Home is the relay that the account lives on. Only its stored fields are set.
	Home Relay
	// Protection says what guards the profile's keys on disk.
	Protection Protection
	// HasPhrase is false for a key from a wallet. PhraseSaved is set by [Client.ConfirmPhrase].
	HasPhrase, PhraseSaved bool
	// Linked is set on every device but the first. It cannot link or remove devices or move the account,
	// and unless it was the first once, it has no phrase. See [Client.PromoteDevice].
	Linked bool
}

// Protection is what guards a profile's keys on disk.
type Protection string

// The kinds of protection.
const (
	ByPassphrase Protection = "passphrase"
	ByKeyring    Protection = "keyring"
	ByFileMode   Protection = "file" // only the key file's permissions
)

// Account returns what is stored about the account.
func (c *Client) Account(ctx context.Context) (Account, error) {
	return call(ctx, c, accountOp, none{})
}

// SetName changes the name that others see.
func (c *Client) SetName(ctx context.Context, name string) error {
	if err := checkText("the name", name); err != nil {
		return err
	}
	return do(ctx, c, setNameOp, name)
}

// Phrase returns the 24 recovery words. passphrase must be the profile's, if it has one, even
// while the profile is open.
func (c *Client) Phrase(ctx context.Context, passphrase string) (string, error) {
	return call(ctx, c, phraseOp, passphrase)
}

// AccountKey returns the account's private key, for export to a wallet. passphrase is as in [Client.Phrase].
func (c *Client) AccountKey(ctx context.Context, passphrase string) ([]byte, error) {
	return call(ctx, c, accountKeyOp, passphrase)
}

// ConfirmPhrase records that the user has written the phrase down.
func (c *Client) ConfirmPhrase(ctx context.Context) error { return do(ctx, c, confirmPhraseOp, none{}) }
