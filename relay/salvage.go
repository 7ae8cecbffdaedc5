package relay

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/godwit-im/godwit/storage/relaystore"
)

// Salvage makes the stopped relay in dir again from what its folder still holds, after
// [ErrJournalLost]. It returns what was lost. If nothing was, that is "" and nothing changes.
//
// The remains go through a backup and [Restore], since clients are ahead of them just as they are
// of a backup. If it fails, the folder is as it was.
func Salvage(ctx context.Context, dir string) (lost string, err error) {
	path := filepath.Join(dir, storeFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s: %w", dir, ErrNoRelay)
	}
	remains, err := relaystore.Salvage(path)
	if err != nil {
		return "", err
	}
	defer remains.Close()
	if remains.Loss == nil {
		return "", nil
	}
	removePartials(dir)
	work := filepath.Join(dir, partialPrefix+rand.Text())
	if err := os.Mkdir(work, 0o700); err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(work) }()
	const name = "remains"
	if _, err := (folder{dir: work, store: remains.Store, now: time.Now}).backup(ctx, name); err != nil {
		return "", err
	}
	if err := Restore(ctx, work, filepath.Join(work, partialPrefix+name), ""); err != nil {
		return "", err
	}
	restored := filepath.Join(work, storeFile)
	if err := keepCopyMark(ctx, remains, restored); err != nil {
		return "", err
	}
	return remains.Loss.Error(), remains.Replace(restored)
}

// keepCopyMark keeps a relay that may be in a database by now from being served from its file too.
func keepCopyMark(ctx context.Context, from relaystore.Store, path string) error {
	finished, marked, err := readCopyMark(ctx, from)
	if err != nil || !marked {
		return err
	}
	to, err := relaystore.Open(path, relaystore.Options{})
	if err != nil {
		return err
	}
	err = to.Update(ctx, nil, func(tx relaystore.Tx) error { return copyMarks.Put(tx, copyKey, finished) })
	return errors.Join(err, to.Close())
}
