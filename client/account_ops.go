package client

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/storage/profile"
)

var (
	accountOp       = define("account", (*owner).account)
	setNameOp       = defineDo("name", (*owner).setName)
	phraseOp        = define("phrase", (*owner).phrase)
	accountKeyOp    = define("key", (*owner).accountKey)
	confirmPhraseOp = defineDo("phrase.confirm", (*owner).confirmPhrase)
)

func (o *owner) account(context.Context, none) (Account, error) {
	s := o.Standing()
	_, phrase := o.Held()
	return Account{
		ID: string(o.Account), Name: s.Name, Device: string(o.DeviceID), Network: string(o.Network),
		Home: o.relayOf(s.Home), Protection: Protection(o.Store.Protection()),
		HasPhrase: phrase != "", PhraseSaved: s.PhraseSaved, Linked: !o.First(),
	}, nil
}

func (o *owner) setName(_ context.Context, name string) error {
	name, err := cleanName("the name", name)
	if err != nil || name == o.Standing().Name {
		return err
	}
	if name == "" {
		return &Error{CodeBadInput, "the name is empty", "give the name that others should see"}
	}
	return o.Store.Update(func(tx *profile.Tx) error {
		o.SetName(tx, name)
		return nil
	})
}

func (o *owner) phrase(_ context.Context, passphrase string) (string, error) {
	if err := o.Store.CheckPassphrase(passphrase); err != nil {
		return "", err
	}
	key, phrase := o.Held()
	if key == nil {
		return "", account.ErrNoKey
	}
	if phrase == "" {
		return "", &Error{CodeNotAllowed, "this account has no recovery phrase here", "keep the wallet that its key came from"}
	}
	return phrase, nil
}

func (o *owner) accountKey(_ context.Context, passphrase string) ([]byte, error) {
	if err := o.Store.CheckPassphrase(passphrase); err != nil {
		return nil, err
	}
	key := o.HeldKey()
	if key == nil {
		return nil, account.ErrNoKey
	}
	return key.Bytes(), nil
}

func (o *owner) confirmPhrase(context.Context, none) error {
	return o.Update(func(s *account.Standing) { s.PhraseSaved = true })
}
