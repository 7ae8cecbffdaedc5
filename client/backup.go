package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/godwit-im/godwit/client/internal/backup"
	"github.com/godwit-im/godwit/client/internal/snapshot"
	"github.com/godwit-im/godwit/internal/wholefile"
	"github.com/godwit-im/godwit/storage/profile"
)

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
const CodePhraseNeeded = "phrase_needed"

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
		return BackupSummary{}, &Error{CodeBadInput, path + " is not a file", "give the name of a new file"}
	} else if err == nil && !options.Overwrite {
		return BackupSummary{}, &Error{CodeBadInput, path + " exists already", "choose another name, or say that it may be replaced"}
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

func (c *Client) writeBackup(ctx context.Context, file io.Writer, access backupAccess, options BackupOptions) (BackupSummary, error) {
	summary := BackupSummary{MadeAt: c.options.config().Now()}
	w, err := backup.NewWriter(file, access.Secrets[0])
	if err != nil {
		return summary, err
	}
	for at := (snapshot.Cursor{}); !at.Done; {
		read, err := call(ctx, c, readPageOp, readPageParams{access.Ticket, at})
		if err = cmp.Or(err, ctx.Err()); err != nil {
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
		return nil, snapshot.Header{}, &Error{CodeBadInput, path + " is not a file", "give the file that a backup wrote"}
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

// fileError words the failure to open a file that the user named.
func fileError(verb, path string, err error) error {
	failure, ok := errors.AsType[*fs.PathError](err)
	if !ok || diskFull(err) {
		return public(err)
	}
	return &Error{CodeBadInput, fmt.Sprintf("%s cannot be %s: %v", path, verb, failure.Err), "check the path"}
}

// Recovery names the backup that [Recover] restores.
type Recovery struct {
	Path string
	// Timeout, if not 0, bounds the wait for the relay. Restoring takes as long as it takes.
	Timeout time.Duration
	// Progress is as in [BackupOptions].
	Progress func(BackupProgress)
}

// Recover is [Create] with [Setup.Phrase] or [Setup.Key], followed by [Client.Restore]. The name and
// the network default to the backup's. Contacts can be written to at once, and need no new invite.
//
// A backup that is refused leaves nothing behind. With [CodeUnfinished], the backup is restored and
// the next [Open] goes on with the relay. If the process is killed, the next [Open] also goes on with the backup.
func Recover(ctx context.Context, options Options, setup Setup, from Recovery) (*Client, BackupSummary, error) {
	setup.Recover = true
	seed, err := newSeed(setup)
	if err != nil {
		return nil, BackupSummary{}, public(err)
	}
	restoring := BackupOptions{Passphrase: setup.Passphrase, Progress: from.Progress}
	file, header, err := openBackup(ctx, from.Path, backupSecrets(seed.Phrase, seed.Key), restoring)
	if err != nil {
		return nil, BackupSummary{}, err
	}
	defer file.Close()
	setup.Name, setup.NeoRPC = cmp.Or(seed.Name, header.Name), cmp.Or(setup.NeoRPC, header.NeoRPC)
	setup.Network = cmp.Or(setup.Network, string(header.Network))

	if Exists(options.Dir) {
		return nil, BackupSummary{}, public(profile.ErrExists)
	}
	_, missing := os.Stat(options.Dir)
	if err := backup.MarkRecovery(options.Dir, from.Path, seed.Key); err != nil {
		return nil, BackupSummary{}, public(err)
	}
	options.recovering = true
	c, late := createWithin(ctx, options, setup, from.Timeout)
	if c == nil {
		if !Exists(options.Dir) {
			backup.Unmark(options.Dir)
			tidy(options.Dir, missing != nil)
		}
		return nil, BackupSummary{}, late
	}
	var summary BackupSummary
	access, err := call(ctx, c, backupAccessOp, backupAccessParams{Passphrase: setup.Passphrase})
	if err == nil {
		summary, err = c.mergeBackup(ctx, file, header, access, restoring)
	}
	if err != nil {
		err = &Error{CodeFailed, "the account is recovered, but not all of the backup: " + describe(err), "restore the backup again"}
	}
	if err = cmp.Or(err, late); err != nil {
		_ = c.Close() // the error that matters is the one above
		return nil, summary, err
	}
	return c, summary, nil
}

// createWithin is [Create], but with [CodeUnfinished] it also returns the client.
func createWithin(ctx context.Context, options Options, setup Setup, timeout time.Duration) (*Client, error) {
	timed := ctx
	if timeout > 0 {
		var cancel context.CancelFunc
		timed, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	c, err := Create(timed, options, setup)
	if ErrorCode(err) != CodeUnfinished {
		return c, err
	}
	options.Passphrase = func() (string, error) { return setup.Passphrase, nil }
	c, failure := Open(context.WithoutCancel(ctx), options)
	return c, cmp.Or(failure, err)
}
