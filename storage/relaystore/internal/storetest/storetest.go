// Package storetest is the contract of [relaystore.Store], as tests that every
// back end runs unchanged.
package storetest

import (
	"errors"
	"reflect"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godwit-im/godwit/storage/relaystore"
)

// Opener opens one place of storage. It is called again after Close, and must
// then find what was stored.
type Opener func(relaystore.Options) (relaystore.Store, error)

// Run checks a back end. fresh makes an empty place of storage for each test.
func Run(t *testing.T, fresh func(*testing.T) Opener) {
	for name, test := range map[string]func(*fixture){
		"Records":             records,
		"RecordOrder":         recordOrder,
		"RecordExpiry":        recordExpiry,
		"TakeOnce":            takeOnce,
		"LogSpans":            logSpans,
		"LogHead":             logHead,
		"LogExpiry":           logExpiry,
		"LogAfterMassRemoval": logAfterMassRemoval,
		"Lanes":               lanes,
		"Leases":              leases,
		"OneWorkerPerTask":    oneWorkerPerTask,
		"Refusal":             refusal,
		"FailedCommit":        failedCommit,
		"Panic":               panicking,
		"Scopes":              scopes,
		"Wakeups":             wakeups,
		"Reopen":              reopen,
	} {
		t.Run(name, func(t *testing.T) {
			f := &fixture{T: t, opener: fresh(t)}
			f.clock.Store(start.UnixMilli())
			f.open()
			test(f)
		})
	}
}

var (
	start     = time.UnixMilli(1_800_000_000_000)
	errRefuse = errors.New("refused")
	errDisk   = errors.New("disk full")
)

type fixture struct {
	*testing.T
	opener   Opener
	store    relaystore.Store
	clock    atomic.Int64
	diskFull atomic.Bool
}

func (f *fixture) open() {
	store, err := f.opener(relaystore.Options{
		Now: func() time.Time { return time.UnixMilli(f.clock.Load()) },
		BeforeCommit: func() error {
			if f.diskFull.Load() {
				return errDisk
			}
			return nil
		},
	})
	if err != nil {
		f.Fatal(err)
	}
	f.store = store
	f.Cleanup(func() { store.Close() })
}

func (f *fixture) pass(d time.Duration) { f.clock.Add(d.Milliseconds()) }

func (f *fixture) try(fn func(relaystore.Tx) error) error {
	return f.store.Update(f.Context(), []string{"scope"}, fn)
}

func (f *fixture) update(fn func(relaystore.Tx) error) {
	f.Helper()
	if err := f.try(fn); err != nil {
		f.Fatal(err)
	}
}

func read[T any](f *fixture, fn func(relaystore.Reader) (T, error)) (v T) {
	f.Helper()
	err := f.store.View(f.Context(), func(r relaystore.Reader) (err error) {
		v, err = fn(r)
		return err
	})
	if err != nil {
		f.Fatal(err)
	}
	return v
}

func equal[T any](f *fixture, what string, got, want T) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		f.Errorf("%s = %v, want %v", what, got, want)
	}
}

func (f *fixture) fails(what string, got, want error) {
	f.Helper()
	if !errors.Is(got, want) {
		f.Errorf("%s: got %v, want %v", what, got, want)
	}
}
