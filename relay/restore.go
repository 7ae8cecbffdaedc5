package relay

import (
	"compress/gzip"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/accounts"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/mail"
	"github.com/godwit-im/godwit/relay/internal/modules/blocklist"
	"github.com/godwit-im/godwit/relay/internal/modules/grouphost"
	"github.com/godwit-im/godwit/relay/internal/modules/keypackages"
	"github.com/godwit-im/godwit/storage/relaystore"
	"github.com/godwit-im/godwit/storage/relaystore/postgres"
)

// notRestored are tables whose records may have been ended since the backup.
var notRestored = []string{"sessions", "session index", string(copyMarks), blocklist.Table}

var errDamagedBackup = badOption("the backup is damaged or cut off")

// Restore makes the relay of a backup file again: in dir, which must hold none,
// or else in the empty PostgreSQL database at url. If it fails, nothing is made.
//
// Clients have seen sequence numbers and epochs that the backup has not. So all
// of them go on from the time in microseconds, which no log keeps up with, and
// which is further on each time that the same backup is restored.
func Restore(ctx context.Context, dir, path, url string) error {
	final := filepath.Join(dir, storeFile)
	if _, err := os.Stat(final); err == nil && url == "" {
		return badOption("%s holds a relay already; restore into an empty folder", dir)
	}
	file, err := os.Open(path)
	if err != nil {
		return optionError{err}
	}
	defer file.Close()
	now := time.Now()
	lines, err := openBackup(file, now)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	partial := filepath.Join(dir, partialPrefix+rand.Text())
	defer func() { _ = os.Remove(partial) }()
	store, err := relaystore.Open(partial, relaystore.Options{})
	if err != nil {
		return err
	}
	defer store.Close()
	if err := loadBackup(ctx, store, lines, now); err != nil {
		return err
	}
	if url != "" {
		return restoreInto(ctx, store, url)
	}
	if err := store.Close(); err != nil {
		return err
	}
	return os.Rename(partial, final)
}

func openBackup(file io.Reader, now time.Time) (*jsontext.Decoder, error) {
	var header backupHeader
	var lines *jsontext.Decoder
	unpacked, err := gzip.NewReader(file)
	if err == nil {
		lines = jsontext.NewDecoder(unpacked)
		err = json.UnmarshalDecode(lines, &header)
	}
	switch {
	case err != nil || header.Format < 1:
		return nil, badOption("that file is not a relay's backup")
	case header.Format > backupFormat:
		return nil, badOption("a newer Godwit made that backup")
	case now.Before(header.Made):
		return nil, badOption("this machine's clock is behind the time of the backup, %s; set it first", header.Made.Format(time.RFC3339))
	}
	return lines, nil
}

func loadBackup(ctx context.Context, store relaystore.Store, lines *jsontext.Decoder, now time.Time) error {
	floor := now.UnixMicro()
	err := relaystore.Load(ctx, store, func(yield func(relaystore.Item, error) bool) {
		// gzip checks its length and checksum at the end, so a clean end means a whole file.
		for {
			var item relaystore.Item
			if err := json.UnmarshalDecode(lines, &item); err == io.EOF { //nolint:errorlint // A wrapped one is a cut.
				return
			} else if err != nil {
				yield(item, errDamagedBackup)
				return
			}
			if item.Kind == relaystore.ItemHead {
				item.Seq = max(item.Seq, floor)
			}
			if skip := item.Kind == relaystore.ItemRecord && slices.Contains(notRestored, item.Name); !skip && !yield(keypackages.Restored(item)) {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	if _, found, err := loadIdentity(ctx, store); !found {
		return protocol.First(err, errDamagedBackup)
	}
	return skipAhead(ctx, store, now)
}

func skipAhead(ctx context.Context, store relaystore.Store, now time.Time) error {
	return errors.Join(advanceMailboxes(ctx, store, now.UnixMicro()), grouphost.AdvanceEpochs(ctx, store, now.UnixMicro(), now))
}

// advanceMailboxes has every device told that messages may be missing. It also covers the accounts
// that had no message yet when the backup was made.
func advanceMailboxes(ctx context.Context, store relaystore.Store, head int64) error {
	for keys := (relaystore.Keys{Limit: core.SweepSize}); ; {
		last, err := core.Update(ctx, store, nil, func(tx relaystore.Tx) (last string, _ error) {
			page, err := accounts.List(tx, keys)
			for _, a := range page {
				last, err = a.Key, errors.Join(err, mail.AdvanceTimeline(tx, protocol.AccountID(a.Key), head))
				for device := range a.Value.Devices {
					err = errors.Join(err, mail.NoteLoss(tx, protocol.AccountID(a.Key), device, head))
				}
			}
			return last, err
		})
		keys.After = last
		if last == "" || err != nil {
			return err
		}
	}
}

func restoreInto(ctx context.Context, from relaystore.Store, url string) error {
	database, err := openDatabase(ctx, url)
	if err != nil {
		return err
	}
	defer database.Close()
	err = copyContent(ctx, from, database)
	if errors.Is(err, relaystore.ErrNotEmpty) {
		return badOption("the database holds a relay already; restore into an empty one")
	}
	return err
}

func openDatabase(ctx context.Context, url string) (*postgres.Store, error) {
	database, err := postgres.Open(ctx, url, relaystore.Options{})
	if errors.Is(err, postgres.ErrURL) {
		err = optionError{err}
	}
	return database, err
}
