package client

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/storage/profile"
)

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
type Protection = profile.Protection

// The kinds of protection.
const (
	ByPassphrase = profile.ByPassphrase // "passphrase"
	ByKeyring    = profile.ByKeyring    // "keyring"
	ByFileMode   = profile.ByFileMode   // "file": only the key file's permissions
)

// Account returns what is stored about the account.
func (c *Client) Account(ctx context.Context) (Account, error) {
	return call(ctx, c, accountOp, none{})
}

var accountOp = define("account", func(o *owner, _ context.Context, _ none) (Account, error) {
	s := o.State()
	_, phrase := o.Held()
	return Account{
		ID: string(o.Account), Name: s.Name, Device: string(o.DeviceID), Network: string(o.Network),
		Home: o.show.relayOf(s.Home), Protection: o.Store.Protection(),
		HasPhrase: phrase != "", PhraseSaved: s.PhraseSaved, Linked: !o.First(),
	}, nil
})

// SetName changes the name that others see.
func (c *Client) SetName(ctx context.Context, name string) error {
	if err := checkText("the name", name); err != nil {
		return err
	}
	return do(ctx, c, setNameOp, name)
}

var setNameOp = defineDo("name", func(o *owner, _ context.Context, name string) error {
	name, err := cleanName("the name", name)
	if err != nil || name == o.State().Name {
		return err
	}
	if name == "" {
		return &Error{Code: CodeBadInput, Message: "the name is empty", Hint: "give the name that others should see"}
	}
	return o.Store.Update(func(tx *profile.Tx) error {
		o.Settings.SetName(tx, name)
		return nil
	})
})

// Phrase returns the 24 recovery words. passphrase must be the profile's, if it has one, even
// while the profile is open.
func (c *Client) Phrase(ctx context.Context, passphrase string) (string, error) {
	return call(ctx, c, phraseOp, passphrase)
}

var phraseOp = define("phrase", func(o *owner, _ context.Context, passphrase string) (string, error) {
	if err := o.Store.CheckPassphrase(passphrase); err != nil {
		return "", err
	}
	key, phrase := o.Held()
	if key == nil {
		return "", account.ErrNoKey
	}
	if phrase == "" {
		return "", &Error{Code: CodeNotAllowed, Message: "this account has no recovery phrase here", Hint: "keep the wallet that its key came from"}
	}
	return phrase, nil
})

// AccountKey returns the account's private key, for export to a wallet. passphrase is as in [Client.Phrase].
func (c *Client) AccountKey(ctx context.Context, passphrase string) ([]byte, error) {
	return call(ctx, c, accountKeyOp, passphrase)
}

var accountKeyOp = define("key", func(o *owner, _ context.Context, passphrase string) ([]byte, error) {
	if err := o.Store.CheckPassphrase(passphrase); err != nil {
		return nil, err
	}
	key := o.HeldKey()
	if key == nil {
		return nil, account.ErrNoKey
	}
	return key.Bytes(), nil
})

// ConfirmPhrase records that the user has written the phrase down.
func (c *Client) ConfirmPhrase(ctx context.Context) error { return do(ctx, c, confirmPhraseOp, none{}) }

var confirmPhraseOp = defineDo("phrase.confirm", func(o *owner, _ context.Context, _ none) error {
	return o.Update(func(s *account.State) { s.PhraseSaved = true })
})
