package sim

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/godwit-im/godwit/client"
)

// backUp returns the file's path, or "" if there is none.
func (d *device) backUp() string {
	path := filepath.Join(d.w.dir, d.name+".age")
	if _, err := d.api().Backup(d.w.ctx, path, client.BackupOptions{Overwrite: true}); !d.did("backups made", "", err) {
		return ""
	}
	return path
}

// takeBack tries until the account is recovered. That removes all of its other devices.
func (w *world) takeBack(a *account, phrase, backup string, home int) {
	w.shaken = true
	w.setClocksRight()
	former := w.devicesOf(a)
	for range 10 {
		d := w.newDevice(a)
		if c, err := d.recover(client.Setup{Name: a.name, Phrase: phrase, Link: w.linkTo(home)}, backup); d.did("accounts recovered", fmt.Sprint("on ", w.relays[home].name, ", from a backup: ", backup != ""), err) {
			w.adopt(d, c)
			for _, old := range former {
				old.removed.Store(true)
			}
			for _, other := range w.accounts { // a contact may be newer than the backup
				if other != a {
					w.strain(a, other)
				}
			}
			return
		}
		time.Sleep(15 * time.Second)
	}
	w.fail("stuck: %s cannot be recovered", a.name)
}

func (d *device) recover(setup client.Setup, backup string) (c *client.Client, err error) {
	ctx, cancel := context.WithTimeout(d.w.ctx, 5*longestFault)
	defer cancel()
	if backup == "" {
		return client.Create(ctx, d.options(), setup)
	}
	c, _, err = client.Recover(ctx, d.options(), setup, client.Recovery{Path: backup})
	return c, err
}
