package relay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// copyMarks holds one record in a bbolt file that is being copied, or has been:
// whether the copy is finished. Such a file is never served again, because two
// stores of one relay would give out the same sequence numbers.
const (
	copyMarks = relaystore.Table[bool]("copied")
	copyKey   = "finished"
)

// Copy moves the stopped relay in dir, with its keys and all that it holds, into
// the empty PostgreSQL database at url. From then on it is served only from
// there. If Copy fails, the relay is as it was; if it is killed, call it again.
func Copy(ctx context.Context, dir, url string) error {
	path := filepath.Join(dir, storeFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w", dir, ErrNoRelay)
	}
	file, err := relaystore.Open(path, relaystore.Options{})
	if err != nil {
		return err
	}
	defer file.Close()
	id, found, err := loadIdentity(ctx, file)
	if err != nil {
		return err
	} else if !found {
		return fmt.Errorf("%s: %w", dir, ErrNoRelay)
	}
	finished, resuming, err := readCopyMark(ctx, file)
	if err != nil {
		return err
	} else if finished {
		return badOption("this relay is in a database already; back it up and restore it to move it again")
	}
	database, err := openDatabase(ctx, url)
	if err != nil {
		return err
	}
	defer database.Close()

	mark := func(fn func(relaystore.Tx) error) error { return file.Update(context.WithoutCancel(ctx), nil, fn) }
	if err := mark(func(tx relaystore.Tx) error { return copyMarks.Put(tx, copyKey, false) }); err != nil {
		return err
	}
	err = copyContent(ctx, file, database)
	if errors.Is(err, relaystore.ErrNotEmpty) {
		if there, _, _ := loadIdentity(ctx, database); resuming && bytes.Equal(there.Key, id.Key) {
			err = nil // the copy that was killed had been committed
		} else {
			err = badOption("the database holds a relay already; copy into an empty one")
		}
	}
	switch {
	case err == nil:
		return mark(func(tx relaystore.Tx) error { return copyMarks.Put(tx, copyKey, true) })
	case resuming: // the first copy may be whole, somewhere
		return err
	}
	return errors.Join(err, mark(func(tx relaystore.Tx) error { return copyMarks.Delete(tx, copyKey) }))
}

func copyContent(ctx context.Context, from, to relaystore.Store) error {
	return relaystore.Load(ctx, to, func(yield func(relaystore.Item, error) bool) {
		for item, err := range relaystore.Items(ctx, from) {
			if isMark := item.Kind == relaystore.ItemRecord && item.Name == string(copyMarks); !isMark && !yield(item, err) {
				return
			}
		}
	})
}

func readCopyMark(ctx context.Context, store relaystore.Store) (finished, marked bool, err error) {
	finished, err = core.View(ctx, store, func(r relaystore.Reader) (finished bool, err error) {
		finished, marked, err = copyMarks.Get(r, copyKey)
		return finished, err
	})
	return finished, marked, err
}

// refuseIfCopied refuses a bbolt store that [Copy] has left behind.
func refuseIfCopied(ctx context.Context, store relaystore.Store) error {
	switch finished, marked, err := readCopyMark(ctx, store); {
	case err != nil || !marked:
		return err
	case finished:
		return badOption("this relay was copied to PostgreSQL, and must be given that database's address")
	}
	return badOption("copying this relay to PostgreSQL was cut short; copy it again")
}
