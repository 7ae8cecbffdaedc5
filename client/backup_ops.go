package client

import (
	"context"
	"crypto/subtle"
	"encoding/hex"

	"github.com/godwit-im/godwit/client/internal/snapshot"
	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/crypto/phrase"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// The caller holds the file, and the owner reads or merges one page at a time. So a guest's backup
// goes on when the profile changes hands.
var (
	backupAccessOp = define("backup.access", (*owner).backupAccess)
	readPageOp     = define("backup.read", (*owner).readPage)
	mergePageOp    = define("backup.merge", (*owner).mergePage)
)

type backupAccessParams struct{ Passphrase, Phrase string }

type backupAccess struct {
	// Ticket stands for the passphrase, which is too slow to check for each page.
	Ticket []byte
	// Secrets open the account's backups. New ones go under the first.
	Secrets []string
}

type readPageParams struct {
	Ticket []byte
	At     snapshot.Cursor
}

type pageRead struct {
	Page []byte
	Next snapshot.Cursor
}

type mergePageParams struct{ Ticket, Page []byte }

// backupSecrets returns the phrase if there is one, and the key, which is all that a wallet has.
func backupSecrets(words string, key *neo.Key) []string {
	secrets := []string{words, hex.EncodeToString(key.Bytes())}
	if words == "" {
		return secrets[1:]
	}
	return secrets
}

func (o *owner) backupAccess(_ context.Context, p backupAccessParams) (backupAccess, error) {
	if err := o.Store.CheckPassphrase(p.Passphrase); err != nil {
		return backupAccess{}, err
	}
	key, words := o.Held()
	if !protocol.Blank(p.Phrase) {
		given, err := phrase.Parse(p.Phrase)
		if err != nil {
			return backupAccess{}, &Error{Code: CodeBadPhrase, Message: err.Error()}
		}
		if words, key = string(given), given.Key(); o.Network.Account(key.Public().ScriptHash()) != o.Account {
			return backupAccess{}, &Error{Code: CodeBadPhrase, Message: "that is the recovery phrase of another account"}
		}
	}
	if key == nil {
		return backupAccess{}, &Error{CodePhraseNeeded, "backups are encrypted to the recovery phrase, which this device does not hold",
			"give the phrase, or use the device that created the account"}
	}
	return backupAccess{o.Store.Ticket(), backupSecrets(words, key)}, nil
}

func (o *owner) checkTicket(ticket []byte) error {
	if subtle.ConstantTimeCompare(ticket, o.Store.Ticket()) != 1 {
		return profile.ErrPassphraseNeeded
	}
	return nil
}

func (o *owner) readPage(_ context.Context, p readPageParams) (read pageRead, err error) {
	if err = o.checkTicket(p.Ticket); err == nil {
		read.Page, read.Next, err = snapshot.Read(o.Engine, p.At)
	}
	return read, err
}

func (o *owner) mergePage(_ context.Context, p mergePageParams) (snapshot.Result, error) {
	if err := o.checkTicket(p.Ticket); err != nil {
		return snapshot.Result{}, err
	}
	return snapshot.Merge(o.Engine, p.Page)
}
