// Package backup reads and writes backup files: the pages of a snapshot, one to a line, compressed
// with gzip and encrypted with age. The age passphrase is the recovery phrase, so a file that
// decrypts was also written by somebody who has that.
package backup

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"

	"filippo.io/age"

	"github.com/godwit-im/godwit/client/internal/snapshot"
	"github.com/godwit-im/godwit/internal/fault"
)

const (
	// The secret has 256 random bits, so stretching it adds nothing. A file that asks for far more
	// work than this is not ours, and is refused before it takes the memory.
	workFactor, maxWorkFactor = 10, 18
	// maxLine bounds a page. Only one with a single huge record is above a few hundred KiB.
	maxLine = 64 << 20
	// magic starts every age file.
	magic = "age-encryption.org/v1\n"
)

// The refusals of a file.
var (
	errNotBackup = fault.New(fault.BadInput, "this file is not a Godwit backup").Try("give the file that a backup wrote")
	errOthers    = fault.New(fault.BadInput, "this backup does not open with this recovery phrase: it is another account's, or its start is damaged").
			Try("use the phrase of the account that made it")
	errDamaged = fault.New(fault.BadInput, "this backup is cut off or altered").Try("copy it again, whole, or use an earlier one")
)

// Writer writes one backup.
type Writer struct {
	sealed io.WriteCloser
	packed *gzip.Writer
}

// NewWriter starts a backup that secret opens.
func NewWriter(w io.Writer, secret string) (*Writer, error) {
	recipient, err := age.NewScryptRecipient(secret)
	if err != nil {
		return nil, err
	}
	recipient.SetWorkFactor(workFactor)
	sealed, err := age.Encrypt(w, recipient)
	if err != nil {
		return nil, err
	}
	packed, err := gzip.NewWriterLevel(sealed, gzip.BestSpeed)
	return &Writer{sealed, packed}, err
}

// Add writes a page.
func (w *Writer) Add(page []byte) error {
	_, err := w.packed.Write(append(page, '\n'))
	return err
}

// Close ends the backup. Without it, the file is one that is cut off.
func (w *Writer) Close() error {
	if err := w.packed.Close(); err != nil {
		return err
	}
	return w.sealed.Close()
}

// Read calls each with every page of a backup that one of secrets opens. A page is valid only
// during the call. Damage shows only once it is reached, so [Check] comes first.
func Read(r io.Reader, secrets []string, each func(page []byte) error) error {
	source := bufio.NewReader(r)
	start, err := source.Peek(len(magic))
	if string(start) != magic {
		return unless(err, errNotBackup)
	}
	var identities []age.Identity
	for _, secret := range secrets {
		identity, err := age.NewScryptIdentity(secret)
		if err != nil {
			return err
		}
		identity.SetMaxWorkFactor(maxWorkFactor)
		identities = append(identities, identity)
	}
	packed, err := age.Decrypt(source, identities...)
	if _, wrongKey := errors.AsType[*age.NoIdentityMatchError](err); wrongKey {
		return errOthers
	} else if err != nil {
		return unless(err, errDamaged)
	}
	plain, err := gzip.NewReader(packed)
	if errors.Is(err, gzip.ErrHeader) {
		return errNotBackup
	} else if err != nil {
		return unless(err, errDamaged)
	}
	lines := bufio.NewScanner(plain)
	lines.Buffer(nil, maxLine)
	for lines.Scan() && lines.Err() == nil { // a failed read also ends a line
		if err := each(lines.Bytes()); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return unless(err, errDamaged)
	}
	return nil
}

// unless returns refusal, unless err says that the file could not be read at all.
func unless(err, refusal error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure
	}
	return refusal
}

// Check reads a backup to its end, and returns its header if all of it is sound. each is told how
// far it has got, and can stop it.
func Check(r io.Reader, secrets []string, each func(snapshot.Progress) error) (snapshot.Header, error) {
	var first *snapshot.Header
	var last snapshot.Progress
	err := Read(r, secrets, func(page []byte) error {
		header, progress, err := snapshot.Inspect(page)
		switch {
		case err != nil:
			return err
		case (first == nil) != (header != nil), last.Done:
			return errDamaged
		case first == nil:
			first = header
		}
		last = progress
		return each(progress)
	})
	if err == nil && !last.Done {
		err = errDamaged
	}
	if err != nil {
		return snapshot.Header{}, err
	}
	return *first, nil
}
