// Package gaps has an account's devices fill each other's gaps, whatever has made them.
//
// Each device tells the others what its ledger has gained: IDs, and no text. Whoever lacks one of
// those messages asks for it, and whoever has missed a stretch of a ledger asks for that. So the
// cost is that of the gap, and not of the history.
package gaps

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/snapshot"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// The $type values.
const (
	typeIndex  = "godwit.history.index"
	typeWanted = "godwit.history.wanted"
	typePage   = "godwit.history.page"
)

// batch is the most marks in an index, and the most IDs in a request.
const batch = 500

// index is a stretch of its sender's ledger: the marks above After, up to Through, of Head in all.
type index struct {
	// For is set on an answer, to the device that asked.
	For     protocol.DeviceID `json:"for,omitzero"`
	After   int64             `json:"after"`
	Through int64             `json:"through"`
	Head    int64             `json:"head"`
	Marks   []history.Mark    `json:"marks"`
}

// Check implements [protocol.Checker].
func (i index) Check() error {
	return protocol.Require(0 <= i.After && i.After <= i.Through && i.Through <= i.Head && len(i.Marks) <= batch, "the index's numbers are out of range")
}

// wanted asks a device for messages, and for its ledger above After.
type wanted struct {
	Device protocol.DeviceID `json:"device_id"`
	After  int64             `json:"after"`
	IDs    []string          `json:"ids"`
	// All asks also for the contacts, the groups' keys and the shared values, which no ledger lists.
	All bool `json:"all,omitzero"`
	// Since, with All, asks also for every message that was written after that time.
	Since int64 `json:"since,omitzero"`
}

// Check implements [protocol.Checker].
func (w wanted) Check() error {
	return protocol.Require(w.After >= 0 && len(w.IDs) <= batch, "the request's numbers are out of range")
}

type page struct {
	Page protocol.Bytes `json:"page"`
}

// Redactors covers the pages that wait in the outbox.
func Redactors() outbox.Redactors { return outbox.Redactors{typePage: redactPage} }

func redactPage(tx *profile.Tx, _ string, content protocol.Doc) protocol.Doc {
	var p page
	_ = protocol.Decode(content, &p) // what is stored is valid
	p.Page = snapshot.Redact(tx, p.Page)
	if p.Page == nil {
		return nil
	}
	return content.With("page", protocol.MustEncode(p.Page))
}

// Filler fills one device's gaps, and answers the others.
type Filler struct {
	*core.Core
	book      *contacts.Book
	snapshots *snapshot.Snapshots
	// arriving reports whether the device's first copy of the history is still to come.
	arriving func(*profile.Tx) bool
}

// New registers with the inbox. It starts nothing.
func New(c *core.Core, book *contacts.Book, snapshots *snapshot.Snapshots, arriving func(*profile.Tx) bool) *Filler {
	f := &Filler{c, book, snapshots, arriving}
	c.Inbox.Handle(typeIndex, inbox.FromOwnDevice(f.onIndex))
	c.Inbox.Handle(typeWanted, inbox.FromOwnDevice(f.onWanted))
	c.Inbox.Handle(typePage, inbox.FromOwnDevice(f.onPage))
	c.Inbox.OnGap(func(tx *profile.Tx) { f.askAll(tx, true) })
	c.OnDevices(f.onDevices)
	c.Outbox.Observe(f.onOutbox)
	if c.HasOtherDevices() { // a profile from before there were ledgers starts its own here
		if err := c.Store.Update(func(tx *profile.Tx) error {
			history.KeepLedger(tx, true)
			return nil
		}); err != nil {
			c.Log.Error("the ledger could not be started", "error", err)
		}
	}
	return f
}

func send[T any](tx *profile.Tx, f *Filler, typ string, body T) error {
	_, err := contacts.Send(tx, f.book, f.Account, "", typ, body)
	return err
}

func (f *Filler) onDevices(tx *profile.Tx, change account.DeviceChange) {
	alone := len(change.State.Certificates) < 2
	for _, id := range change.Removed {
		if s := siblingOf(tx, id); alone && s.forgetFound(tx) > 0 {
			history.AddNotice(tx, string(f.Account), history.NoticeGap, "Some messages that the removed device had never reached this one.", f.Now())
		}
		siblings.Delete(tx, tx.Blind(string(id)))
	}
	for _, id := range change.Added {
		if !siblings.Has(tx, tx.Blind(string(id))) && id != f.DeviceID {
			Begin(tx, id)
			if f.First() { // so it was linked by a later state of this profile
				s := siblingOf(tx, id)
				s.Behind, s.AfterGap, s.Since = true, true, history.CompleteUntil(tx)
				s.save(tx)
			}
		}
	}
	history.KeepLedger(tx, !alone)
	announced.Edit(tx, func(a *announcement) { a.HurryUntil = f.Now().Add(unsettled) })
}

// Run announces and asks, each when it is due, until ctx ends.
func (f *Filler) Run(ctx context.Context) {
	const pause = 200 * time.Millisecond // a stream of commits must not cost a look each
	for ctx.Err() == nil {
		committed := f.Committed.C()
		next, err := f.step(false)
		if err != nil {
			f.Log.Error("the account's devices could not compare their histories", "error", err)
			next = wake.MaxBackoff
		}
		_ = wake.Sleep(ctx, next, committed) && wake.Sleep(ctx, pause, nil)
	}
}

// Sync does at once what Run would do soon.
func (f *Filler) Sync() error {
	_, err := f.step(true)
	return err
}

func (f *Filler) step(hurry bool) (next time.Duration, err error) {
	next = wake.Forever
	if !f.HasOtherDevices() {
		return next, nil
	}
	err = f.Store.Update(func(tx *profile.Tx) (err error) {
		next, err = f.announce(tx, hurry)
		if err != nil || f.arriving(tx) {
			return err
		}
		for id := range f.Devices() {
			if id != f.DeviceID && err == nil {
				var wait time.Duration
				wait, err = f.ask(tx, siblingOf(tx, id), hurry)
				next = min(next, wait)
			}
		}
		return err
	})
	return next, err
}
