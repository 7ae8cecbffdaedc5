package files

import (
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/godwit-im/godwit/protocol"
)

// folder is where the files lie, always encrypted. It holds none of them in memory.
type folder string

// draft is encrypted content that has no place in the folder yet. One that a kill leaves is tidied away.
type draft struct {
	path string
	// ref has no address.
	ref protocol.ContentReference
}

// encrypt stores all of content, durably, under a key of its own.
func (dir folder) encrypt(content io.Reader, contentType string) (d draft, err error) {
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return d, err
	}
	file, err := os.CreateTemp(string(dir), "draft-")
	if err != nil {
		return d, err
	}
	d = draft{file.Name(), protocol.ContentReference{ContentType: contentType, Encryption: protocol.NewContentEncryption()}}
	err = protocol.First(d.fill(file, content), file.Sync(), file.Close())
	if err != nil {
		d.discard()
	}
	return d, err
}

func (d *draft) fill(file *os.File, content io.Reader) error {
	hash := sha256.New()
	ciphertext, err := d.ref.Encryption.Crypt(io.TeeReader(content, hash), 0)
	if err == nil {
		d.ref.Size, err = io.Copy(file, ciphertext)
	}
	if err != nil {
		return err
	}
	d.ref.Hash = protocol.Digest(hash.Sum(nil))
	tag, err := d.ref.Tag(io.NewSectionReader(file, 0, d.ref.Size))
	if err == nil {
		_, err = file.Write(tag)
	}
	return err
}

// moveTo gives the draft its place, durably.
func (d draft) moveTo(path string) error {
	if err := os.Rename(d.path, path); err != nil {
		return err
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_, _ = dir.Sync(), dir.Close() // not every system can sync a folder
	}
	return nil
}

// discard removes the draft, unless it has been moved to its place.
func (d draft) discard() { _ = os.Remove(d.path) } // or it is tidied away later

// verify returns [errAltered] unless the file at path is what ref describes.
func verify(path string, ref protocol.ContentReference) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	err = ref.Verify(file)
	if errors.Is(err, protocol.ErrWrongContent) {
		return errAltered
	}
	return err
}

// asKept returns an attachment with the key under which it lies in the folder.
func (r record) asKept(ref protocol.ContentReference) protocol.ContentReference {
	if r.Own != nil {
		ref.Encryption = r.Own
	}
	return ref
}

// decryptPart returns up to [partSize] bytes of the content at path, unchecked.
func decryptPart(path string, ref protocol.ContentReference, offset int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	part := make([]byte, min(partSize, ref.Size-offset))
	content, err := ref.Encryption.Crypt(io.NewSectionReader(file, offset, int64(len(part))), offset)
	if err == nil {
		_, err = io.ReadFull(content, part)
	}
	return part, err
}
