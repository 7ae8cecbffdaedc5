package sim

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client"
)

// recover loses an account's first device, and takes the account back on a new one.
func (w *world) recover(d *dice) {
	a := w.someDevice(d).account
	if w.startedEmbedded(a) { // what its relay hosts would end with it
		return
	}
	old, backup := w.first(a), ""
	phrase, err := old.api().Phrase(w.ctx, "")
	if err != nil {
		return
	}
	if d.IntN(4) > 0 {
		backup = old.backUp()
	}
	if d.heads() {
		w.meanwhile(d, a)
	}
	w.awaitErrands()
	stored, err := old.api().Account(w.ctx)
	if err != nil {
		return
	}
	home := slices.IndexFunc(w.relays, func(s *server) bool { return s.name == stored.Home.Name })
	if backup != "" && d.heads() {
		home = d.IntN(len(w.relays))
	}
	w.lose(old)
	for _, other := range w.accounts {
		if other != a && d.heads() {
			pick(d, w.devicesOf(other)).writeTo(a)
		}
	}
	time.Sleep(d.span(3 * time.Second))
	w.takeBack(a, phrase, backup, home)
}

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
			a.recovered = true
			if backup == "" {
				a.emptiedAt = time.Now()
			}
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
