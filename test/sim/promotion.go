package sim

import (
	"context"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client"
)

// promote loses an account's first device. A linked one takes its place, and removes it.
func (w *world) promote(d *dice) {
	w.awaitErrands()
	a := w.someDevice(d).account
	list := w.devicesOf(a)
	if len(list) < 2 || w.startedEmbedded(a) { // what its relay hosts would end with it
		return
	}
	old, heir := list[0], pick(d, list[1:])
	phrase, err := old.api().Phrase(w.ctx, "")
	if err != nil || heir.doubted.Load() || slices.ContainsFunc(list, (*device).isBusy) {
		return
	}
	w.lose(old)
	w.setClocksRight()
	if !heir.insist("devices promoted", func(ctx context.Context) error { return heir.api().PromoteDevice(ctx, phrase) }) {
		return
	}
	old.removed.Store(true)
	w.locked(func() {
		a.devices = slices.Insert(slices.DeleteFunc(a.devices, func(other *device) bool { return other == heir }), 0, heir)
	})
	heir.insist("lost devices removed", func(ctx context.Context) error {
		if err := heir.api().RemoveDevice(ctx, old.name); client.ErrorCode(err) != client.CodeNotFound {
			return err
		}
		return nil // an earlier try was carried out
	})
}

// isBusy reports whether a device is down, or in the middle of a move or of a history's transfer.
func (d *device) isBusy() bool {
	s, err := d.api().Status(d.w.ctx)
	return err != nil || s.Transfer != nil || s.Move != nil && !s.Move.Done()
}

// insist tries something until the faults that are under way have run out.
func (d *device) insist(what string, do func(context.Context) error) bool {
	var err error
	for range 20 {
		ctx, cancel := context.WithTimeout(d.w.ctx, patience)
		err = do(ctx)
		cancel()
		if d.did(what, "", err) {
			return true
		}
		time.Sleep(15 * time.Second)
	}
	d.w.fail("stuck: %s is not one of the %s: %v", d.name, what, err)
	return false
}
