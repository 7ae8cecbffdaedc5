package client

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/godwit-im/godwit/client/internal/backup"
	"github.com/godwit-im/godwit/storage/profile"
)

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
		err = &Error{Code: CodeFailed, Message: "the account is recovered, but not all of the backup: " + describe(err), Hint: "restore the backup again"}
	}
	err = cmp.Or(err, late)
	if err != nil {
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

// RestoreUnfinished reports whether the merging of a backup into the profile in dir has begun and
// not ended. [Open] finishes that of a [Recover], if the file is still there.
func RestoreUnfinished(dir string) bool { return Exists(dir) && backup.Unfinished(dir) }

// resumeRecovery merges the backup of a recovery that was cut short. If that fails, the profile is
// still of use, and the doctor says what it lacks.
func (c *Client) resumeRecovery(ctx context.Context) {
	o := c.current()
	if o == nil || c.options.recovering {
		return
	}
	key, words := o.Held()
	path := backup.Recovering(c.options.Dir, key)
	if path == "" {
		return
	}
	_, err := c.restore(ctx, path, backupAccess{o.Store.Ticket(), backupSecrets(words, key)}, BackupOptions{Progress: c.options.RecoveryProgress})
	if err != nil {
		c.options.Logger.Warn("the backup of the recovery could not be restored", "error", err)
	}
}

// examineRestore returns a finding only if a restore is unfinished. Repair gives it up.
func (c *Client) examineRestore(repair bool) []Finding {
	if !backup.Unfinished(c.options.Dir) {
		return nil
	}
	finding := Finding{Check: "restore", Detail: "a backup has not been restored to its end, so contacts, groups or messages may be missing",
		Advice: "restore it again; if it is gone, run the doctor with repair"}
	if repair {
		backup.Unmark(c.options.Dir)
		finding.OK, finding.Repaired, finding.Advice = true, true, "restoring it again still adds what is missing"
	}
	return []Finding{finding}
}
