package files

import (
	"bufio"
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
	opened, err := s.Open()
	if err != nil {
		return err
	}
	return opened.Close()
}

// Opened is what the readers of a [Source] will get.
type Opened struct {
	*scrub.Copy
	io.Closer
}

// Open opens the file, if it is one that can be sent.
func (s Source) Open() (Opened, error) {
	if err := checkFile(s.Path); err != nil {
		return Opened{}, err
	}
	file, err := os.Open(s.Path)
	if err != nil {
		return Opened{}, unreadable(s.Path, err)
	}
	content, err := s.content(file)
	if kind, ok := errors.AsType[scrub.Unable](err); ok {
		err = fault.New(fault.CannotClean, "%s is %v, which may tell where and when it was made, and Godwit cannot remove that", s.Path, kind)
	} else if err != nil {
		err = unreadable(s.Path, err)
	} else if content.Size() > MaxSize { // it has grown
		err = tooLarge(s.Path, content.Size())
	}
	if err != nil {
		_ = file.Close() // it was only read
	}
	return Opened{content, file}, err
}

func (s Source) content(file *os.File) (*scrub.Copy, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if s.Original {
		return scrub.Whole(file, info.Size()), nil
	}
	head := make([]byte, sniffSize)
	n, _ := file.ReadAt(head, 0) // cleaning meets any failure again
	if scrub.IsPicture(head[:n]) {
		return scrub.Clean(unchanged{file, info}, info.Size())
	}
	return scrub.Clean(file, info.Size())
}

// unchanged reads a picture only while it is as it was, since its metadata is left out by position.
type unchanged struct {
	file *os.File
	was  fs.FileInfo
}

func (u unchanged) ReadAt(p []byte, offset int64) (int, error) {
	n, err := u.file.ReadAt(p, offset)
	if is, _ := u.file.Stat(); is == nil || !is.ModTime().Equal(u.was.ModTime()) || is.Size() != u.was.Size() {
		return 0, &fs.PathError{Op: "read", Path: u.file.Name(), Err: errors.New("it is being changed")}
	}
	return n, err
}

// Sending is a file that its sender has opened, maybe in another process. Its path only names it.
type Sending struct {
	Path    string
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
		d, err := source.encrypt(folder(f.dir))
		if err != nil {
			return err
		}
		defer d.discard()
		ref := d.ref
		ref.URI = unsent
		if slices.ContainsFunc(refs, func(other protocol.ContentReference) bool { return other.Hash == ref.Hash }) {
			return fault.New(fault.BadInput, "%s has the same content as another of these files", source.Path).Try("attach it once")
		}
		s, err := f.slotOf(ref)
		if err == nil {
			err = d.moveTo(s.path)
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

// sniffSize is how much of a file tells its kind.
const sniffSize = 512

func (s Sending) encrypt(dir folder) (draft, error) {
	rest := &io.LimitedReader{R: s.Content, N: s.Size}
	content := bufio.NewReader(readFunc(func(p []byte) (int, error) {
		n, err := rest.Read(p)
		switch {
		case errors.Is(err, io.EOF) && rest.N > 0:
			err = unreadable(s.Path, io.ErrUnexpectedEOF)
		case err != nil && !errors.Is(err, io.EOF) && fault.CodeOf(err) == "":
			err = unreadable(s.Path, err)
		}
		return n, err
	}))
	head, err := content.Peek(sniffSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return draft{}, err
	}
	return dir.encrypt(content, contentType(filepath.Base(s.Path), head))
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
