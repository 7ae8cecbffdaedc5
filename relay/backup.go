package relay

import (
	"bufio"
	"compress/gzip"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/internal/embedding"
	"github.com/godwit-im/godwit/internal/wholefile"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	commandBackup = "backup"
	backupFormat  = 1
	// partialPrefix starts the name of a backup or a restored store that is still being written.
	partialPrefix = embedding.PartialPrefix
)

// A backup is gzipped JSON, a value a line: this header, and then every item of the store.
type backupHeader struct {
	Format int       `json:"godwit_relay_backup"`
	Made   time.Time `json:"made"`
}

// Backup writes one snapshot of the relay in dir, running or not, to a new file.
// That holds the relay's private keys, and only its owner may read it. It
// appears whole or not at all.
func Backup(ctx context.Context, dir, path string) error {
	var began bool
	err := wholefile.Create(path, func(out io.Writer) error {
		began = true
		return backUpTo(ctx, dir, out)
	})
	switch {
	case errors.Is(err, fs.ErrExist):
		return badOption("%s exists already", path)
	case !began:
		return badOption("%s cannot be written: %w", path, errors.Unwrap(err))
	}
	return err
}

func backUpTo(ctx context.Context, dir string, out io.Writer) error {
	// A confined relay can write only in its own folder, so the backup is made there.
	name := rand.Text()
	partial := filepath.Join(dir, partialPrefix+name)
	defer func() { _ = os.Remove(partial) }()
	if _, err := command(ctx, dir, commandBackup, name, folder.backup); err != nil {
		return err
	}
	in, err := os.Open(partial)
	if err != nil {
		return err
	}
	defer in.Close()
	_, err = io.Copy(out, in)
	return err
}

func (f folder) backup(ctx context.Context, name string) (none protocol.None, err error) {
	path := filepath.Join(f.dir, partialPrefix+filepath.Base(name))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return none, err
	}
	buffer := bufio.NewWriterSize(file, 1<<20)
	packed, _ := gzip.NewWriterLevel(buffer, gzip.BestSpeed) // the level is valid
	lines := jsontext.NewEncoder(packed)
	err = json.MarshalEncode(lines, backupHeader{backupFormat, f.now().UTC()})
	if err == nil {
		err = relaystore.Dump(ctx, f.store, func(item relaystore.Item) error { return json.MarshalEncode(lines, item) })
	}
	err = protocol.First(err, packed.Close(), buffer.Flush(), file.Close())
	if err != nil {
		_ = os.Remove(path)
		return none, fmt.Errorf("writing the backup: %w", err)
	}
	return none, nil
}

// removePartials deletes what a killed backup or restore left in a folder whose lock is held.
func removePartials(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), partialPrefix) {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}
