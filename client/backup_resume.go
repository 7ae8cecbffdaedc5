package client

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/backup"
)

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
