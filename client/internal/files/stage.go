package files

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/scrub"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Source is a file to send. Unless Original is set, a picture loses its metadata.
type Source struct {
	Path     string
	Original bool
}

// Check returns the reason for which the file would be refused, if any.
func (s Source) Check() error {
	err := checkFile(s.Path)
	if err != nil || s.Original {
		return err
	}
	file, size, err := s.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = Sending{s, size, file}.read()
	return err
}

// Open returns the file and its size, if it is one that can be sent.
func (s Source) Open() (*os.File, int64, error) {
	if err := checkFile(s.Path); err != nil {
		return nil, 0, err
	}
	file, err := os.Open(s.Path)
	if err != nil {
		return nil, 0, unreadable(s.Path, err)
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(unreadable(s.Path, err), file.Close())
	}
	return file, info.Size(), nil
}

// Sending is a [Source] that its sender has opened, maybe in another process. Its path only names it.
type Sending struct {
	Source
	Size    int64
	Content io.Reader
}

// CheckCount refuses more files than a message holds.
func CheckCount(n int) error {
	if n > MaxCount {
		return fault.New(fault.BadInput, "a message has at most %d files, and these are %d", MaxCount, n).Try("send them in several messages")
	}
	return nil
}

// Attach encrypts files, in order, into the profile, and has queue store a message with them. queue returns
// the ID of the message that stands, which may be an earlier one; then nothing of these remains.
func (f *Files) Attach(sources []Sending, queue func(*profile.Tx, []protocol.ContentReference) (string, error)) (err error) {
	var refs []protocol.ContentReference
	var slots []slot
	var used bool
	defer func() {
		for _, s := range slots {
			if err != nil || !used {
				_ = os.Remove(s.path) // or it is tidied away later
			}
		}
		f.tidy(cacheSize)
	}()
	for _, source := range sources {
		ref, sealed, err := source.encrypt()
		if err != nil {
			return err
		}
		if slices.ContainsFunc(refs, func(other protocol.ContentReference) bool { return other.Hash == ref.Hash }) {
			return fault.New(fault.BadInput, "%s has the same content as another of these files", source.Path).Try("attach it once")
		}
		s, err := f.slotOf(ref)
		if err == nil {
			err = f.write(s.path, sealed)
		}
		if err != nil {
			return err
		}
		refs, slots = append(refs, ref), append(slots, s)
	}
	return f.Store.Update(func(tx *profile.Tx) error {
		id, err := queue(tx, refs)
		m, _ := history.Get(tx, id)
		used = len(refs) > 0 && len(m.Attachments) > 0 && slices.Equal(keyOf(tx, m.Attachments[0]), slots[0].key)
		if used {
			for i, s := range slots {
				records.Put(tx, s.key, record{Message: id, Size: refs[i].Size, UsedAt: f.Now()})
			}
		}
		return err
	})
}

func checkFile(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return unreadable(path, err)
	case info.IsDir():
		return fault.New(fault.BadInput, "%s is a folder", path).Try("pack it into one file first")
	case !info.Mode().IsRegular():
		return fault.New(fault.BadInput, "%s is not an ordinary file", path)
	case info.Size() > MaxSize:
		return tooLarge(path, info.Size())
	}
	return nil
}

func unreadable(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fault.New(fault.BadInput, "there is no file %s", path)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fault.New(fault.BadInput, "%s cannot be read: %v", path, err)
}

func tooLarge(name string, size int64) error {
	return fault.New(fault.TooLong, "%s has %d bytes, and the limit for a file is %d MiB", name, size, MaxSize>>20)
}

func (s Sending) encrypt() (protocol.ContentReference, []byte, error) {
	content, err := s.read()
	if err != nil {
		return protocol.ContentReference{}, nil, err
	}
	ref, sealed, err := protocol.NewContent(content, contentType(filepath.Base(s.Path), content))
	ref.URI = unsent
	return ref, sealed, err
}

// read returns what the file's readers will get.
func (s Sending) read() ([]byte, error) {
	content := make([]byte, min(s.Size, MaxSize+1))
	_, err := io.ReadFull(s.Content, content)
	if err != nil {
		return nil, unreadable(s.Path, err)
	}
	if !s.Original && len(content) <= MaxSize {
		content, err = scrub.Clean(content)
		if err != nil {
			return nil, fault.New(fault.CannotClean, "%s is %v, which may tell where and when it was made, and Godwit cannot remove that", s.Path, err)
		}
	}
	if len(content) > MaxSize { // it has grown meanwhile
		return nil, tooLarge(s.Path, int64(len(content)))
	}
	return content, nil
}

// contentType names the kind of content, and carries the file's name. A picture is known by its
// bytes; for much else only the extension tells.
func contentType(name string, content []byte) string {
	kind := http.DetectContentType(content)
	if !strings.HasPrefix(kind, "image/") {
		kind = cmp.Or(mime.TypeByExtension(filepath.Ext(name)), kind)
	}
	kind, _, _ = strings.Cut(kind, ";")
	return cmp.Or(mime.FormatMediaType(kind, map[string]string{"name": strings.ToValidUTF8(name, "_")}), "application/octet-stream")
}
