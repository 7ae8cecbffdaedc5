package client

import (
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/godwit-im/godwit/client/internal/backup"
	"github.com/godwit-im/godwit/client/internal/snapshot"
	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/crypto/phrase"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/internal/wholefile"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// The caller holds the file, and the owner reads or merges one page at a time. So a guest's backup
// goes on when the profile changes hands.

// BackupOptions shapes [Client.Backup] and [Client.Restore].
type BackupOptions struct {
	// Passphrase must be the profile's, if it has one, even while the profile is open.
	Passphrase string
	// Phrase is the account's recovery phrase. Only a linked device needs it, and says so with
	// [CodePhraseNeeded].
	Phrase string
	// Overwrite lets a backup replace a file.
	Overwrite bool
	// Progress, if set, is called after every few hundred messages, on the caller's goroutine.
	Progress func(BackupProgress)
}

// CodePhraseNeeded refuses a backup or restore on a device that does not hold the recovery phrase.
const CodePhraseNeeded = fault.PhraseNeeded

// BackupProgress says how far a backup or restore has got.
type BackupProgress struct {
	// Checking is set while a file is read through for damage, before anything is restored.
	Checking bool
	// Done counts messages, out of Total.
	Done, Total int
}

// BackupSummary describes a backup that was written or restored.
type BackupSummary struct {
	MadeAt time.Time
	// Messages counts those in the file, and Added those that a restore found to be missing.
	Messages, Added int
}

func (options BackupOptions) report(checking bool, p snapshot.Progress) {
	if options.Progress != nil {
		options.Progress(BackupProgress{checking, p.Messages, p.Total})
	}
}

// Backup writes the contacts, groups, channels and history to one file, which only the recovery
// phrase opens. The file appears whole or not at all. Chatting goes on meanwhile.
func (c *Client) Backup(ctx context.Context, path string, options BackupOptions) (BackupSummary, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return BackupSummary{}, &Error{Code: CodeBadInput, Message: path + " is not a file", Hint: "give the name of a new file"}
	} else if err == nil && !options.Overwrite {
		return BackupSummary{}, &Error{Code: CodeBadInput, Message: path + " exists already", Hint: "choose another name, or say that it may be replaced"}
	}
	access, err := call(ctx, c, backupAccessOp, backupAccessParams{options.Passphrase, options.Phrase})
	if err != nil {
		return BackupSummary{}, err
	}
	var summary BackupSummary
	var began bool
	err = wholefile.Replace(path, func(file io.Writer) (err error) {
		began = true
		summary, err = c.writeBackup(ctx, file, access, options)
		return err
	})
	if !began {
		return summary, fileError("written", path, err)
	}
	return summary, public(err)
}

var backupAccessOp = define("backup.access", func(o *owner, _ context.Context, p backupAccessParams) (backupAccess, error) {
	if err := o.Store.CheckPassphrase(p.Passphrase); err != nil {
		return backupAccess{}, err
	}
	key, words := o.Held()
	if !protocol.Blank(p.Phrase) {
		given, err := phrase.Parse(p.Phrase)
		if err != nil {
			return backupAccess{}, &Error{Code: CodeBadPhrase, Message: err.Error()}
		}
		words, key = string(given), given.Key()
		if o.Network.Account(key.Public().ScriptHash()) != o.Account {
			return backupAccess{}, &Error{Code: CodeBadPhrase, Message: "that is the recovery phrase of another account"}
		}
	}
	if key == nil {
		return backupAccess{}, &Error{Code: CodePhraseNeeded, Message: "backups are encrypted to the recovery phrase, which this device does not hold",
			Hint: "give the phrase, or use the device that created the account"}
	}
	return backupAccess{o.Store.Ticket(), backupSecrets(words, key)}, nil
})

func (c *Client) writeBackup(ctx context.Context, file io.Writer, access backupAccess, options BackupOptions) (BackupSummary, error) {
	summary := BackupSummary{MadeAt: c.options.config().Now()}
	w, err := backup.NewWriter(file, access.Secrets[0])
	if err != nil {
		return summary, err
	}
	for at := (snapshot.Cursor{}); !at.Done; {
		read, err := call(ctx, c, readPageOp, readPageParams{access.Ticket, at})
		err = cmp.Or(err, ctx.Err())
		if err != nil {
			return summary, err
		}
		if err := w.Add(read.Page); err != nil {
			return summary, err
		}
		at, summary.Messages = read.Next, read.Next.Messages
		options.report(false, at.Progress)
	}
	return summary, w.Close()
}

var readPageOp = define("backup.read", func(o *owner, _ context.Context, p readPageParams) (read pageRead, err error) {
	err = o.checkTicket(p.Ticket)
	if err == nil {
		read.Page, read.Next, err = o.Snapshots.Read(p.At)
	}
	return read, err
})

// Restore merges a backup of this account into the profile. It adds what is missing and undoes no
// removal, so it is safe to repeat, and to run again after an interruption. A file that is cut off
// or altered is refused before anything has changed.
func (c *Client) Restore(ctx context.Context, path string, options BackupOptions) (BackupSummary, error) {
	access, err := call(ctx, c, backupAccessOp, backupAccessParams{options.Passphrase, options.Phrase})
	if err != nil {
		return BackupSummary{}, err
	}
	return c.restore(ctx, path, access, options)
}

func (c *Client) restore(ctx context.Context, path string, access backupAccess, options BackupOptions) (BackupSummary, error) {
	file, header, err := openBackup(ctx, path, access.Secrets, options)
	if err != nil {
		return BackupSummary{}, err
	}
	defer file.Close()
	return c.mergeBackup(ctx, file, header, access, options)
}

// openBackup returns a file that has been found sound, ready to be read again.
func openBackup(ctx context.Context, path string, secrets []string, options BackupOptions) (*os.File, snapshot.Header, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, snapshot.Header{}, &Error{Code: CodeBadInput, Message: path + " is not a file", Hint: "give the file that a backup wrote"}
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, snapshot.Header{}, fileError("read", path, err)
	}
	header, err := backup.Check(file, secrets, func(p snapshot.Progress) error {
		options.report(true, p)
		return ctx.Err()
	})
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		_ = file.Close() // it was only read
		return nil, header, public(err)
	}
	return file, header, nil
}

func (c *Client) mergeBackup(ctx context.Context, file io.Reader, header snapshot.Header, access backupAccess, options BackupOptions) (BackupSummary, error) {
	summary := BackupSummary{MadeAt: time.Unix(header.MadeAt, 0)}
	if err := backup.MarkRestore(c.options.Dir); err != nil {
		return summary, public(err)
	}
	err := backup.Read(file, access.Secrets, func(page []byte) error {
		merged, err := call(ctx, c, mergePageOp, mergePageParams{access.Ticket, page})
		if err != nil {
			return err
		}
		summary.Messages, summary.Added = merged.Messages, summary.Added+merged.Added
		options.report(false, merged.Progress)
		return ctx.Err()
	})
	if err == nil {
		backup.Unmark(c.options.Dir)
	}
	return summary, public(err)
}

var mergePageOp = define("backup.merge", func(o *owner, _ context.Context, p mergePageParams) (snapshot.Result, error) {
	if err := o.checkTicket(p.Ticket); err != nil {
		return snapshot.Result{}, err
	}
	return o.Snapshots.Merge(p.Page)
})

// fileError words the failure to open a file that the user named.
func fileError(verb, path string, err error) error {
	failure, ok := errors.AsType[*fs.PathError](err)
	if !ok || diskFull(err) {
		return public(err)
	}
	return &Error{Code: CodeBadInput, Message: fmt.Sprintf("%s cannot be %s: %v", path, verb, failure.Err), Hint: "check the path"}
}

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

func (o *owner) checkTicket(ticket []byte) error {
	if subtle.ConstantTimeCompare(ticket, o.Store.Ticket()) != 1 {
		return profile.ErrPassphraseNeeded
	}
	return nil
}
