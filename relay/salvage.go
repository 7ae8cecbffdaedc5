package relay

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/internal/embedding"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// Salvage makes the stopped relay in dir again from what its folder still holds, after
// [ErrJournalLost]. It returns what was lost. If nothing was, that is "" and nothing changes.
//
// The remains are loaded as in [Restore], since clients are ahead of them just as they are
// of a backup. If it fails, the folder is as it was. An embedded relay's client must be open in this process.
func Salvage(ctx context.Context, dir string) (lost string, err error) {
	path := filepath.Join(dir, storeFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s: %w", dir, ErrNoRelay)
	}
	keys := embedding.KeysOf(dir)
	remains, err := relaystore.Salvage(path, keys)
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
	restored := filepath.Join(work, storeFile)
	store, err := relaystore.Open(restored, relaystore.Options{Sealer: keys})
	if err != nil {
		return "", err
	}
	if err := errors.Join(loadRemains(ctx, remains.Store, store), store.Close()); err != nil {
		return "", err
	}
	return remains.Loss.Error(), remains.Replace(restored)
}

// loadRemains passes a backup's lines through memory, as no file may show a sealed store's content.
func loadRemains(ctx context.Context, from, to relaystore.Store) error {
	in, out := io.Pipe()
	dumped := make(chan error, 1)
	go func() {
		lines := jsontext.NewEncoder(out)
		err := relaystore.Dump(ctx, from, func(item relaystore.Item) error { return json.MarshalEncode(lines, item) })
		dumped <- err
		out.CloseWithError(err)
	}()
	err := loadBackup(ctx, to, jsontext.NewDecoder(in), time.Now())
	in.CloseWithError(err)
	if err := protocol.First(<-dumped, err); err != nil {
		return err
	}
	// A relay that may be in a database by now must not be served from its file too.
	finished, marked, err := readCopyMark(ctx, from)
	if err != nil || !marked {
		return err
	}
	return to.Update(ctx, nil, func(tx relaystore.Tx) error { return copyMarks.Put(tx, copyKey, finished) })
}
