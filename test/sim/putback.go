package sim

import (
	"errors"
	"os"
	"time"
)

// putBack copies a profile's folder, and later puts the copy in its place.
func (w *world) putBack(d *dice) {
	on := w.someDevice(d)
	saved := on.copyFolder()
	time.Sleep(d.span(time.Second))
	w.meanwhile(d, on.account)
	on.putBack(saved)
	w.meanwhile(d, on.account)
}

func (d *device) copyFolder() (saved string) {
	d.park()
	defer d.unpark()
	d.linksAtCopy = d.account.links
	saved, err := os.MkdirTemp(d.w.dir, "copy")
	if err == nil {
		err = os.CopyFS(saved, os.DirFS(d.dir()))
	}
	if !d.did("folders copied", "", err) {
		d.w.fail("copying %s: %v", d.name, err)
	}
	return saved
}

func (d *device) putBack(saved string) {
	d.w.awaitErrands()
	d.w.forget(d)
	d.w.shaken = true
	d.w.strainAskings()
	d.account.putBack, d.forgotLink = true, d.forgotLink || d.account.links > d.linksAtCopy
	d.account.forgetful = d.account.forgetful || d.w.startedEmbedded(d.account) && d == d.w.first(d.account)
	d.park()
	defer d.unpark()
	if err := errors.Join(os.RemoveAll(d.dir()), os.Rename(saved, d.dir())); !d.did("folders put back", "", err) {
		d.w.fail("putting %s back: %v", d.name, err)
	}
}
