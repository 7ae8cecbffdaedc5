package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/internal/wholefile"
	"github.com/godwit-im/godwit/protocol"
)

const maxNameSize = 200

var (
	// forbidden is what some system does not allow in a name, or gives a meaning.
	forbidden = regexp.MustCompile(`[<>:"|?*\x{FFFD}]`)
	// device matches the names that Windows takes for devices, whatever their extension.
	device = regexp.MustCompile(`(?i)^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)`)

	extensions = map[string]string{
		"image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/webp": ".webp", "audio/ogg": ".ogg",
		"audio/mpeg": ".mp3", "video/mp4": ".mp4", "application/pdf": ".pdf", "application/zip": ".zip", "text/plain": ".txt",
	}
)

// Name returns an attachment's name as one that is safe to show and to save under on any system:
// no folder, nothing hidden, nothing that looks like a flag.
func Name(ref protocol.ContentReference) string {
	kind, name := ref.Media()
	name = inert.Line(name[strings.LastIndexAny(name, `/\`)+1:])
	name = strings.TrimRight(strings.TrimLeft(forbidden.ReplaceAllString(name, "_"), ".-~ "), ". ")
	if name == "" {
		return "file" + extensions[kind]
	}
	if device.MatchString(name) {
		name = "_" + name
	}
	stem, extension := split(name)
	if len(name) > maxNameSize {
		cut := maxNameSize - len(extension)
		for !utf8.RuneStart(stem[cut]) {
			cut--
		}
		stem = stem[:cut]
	}
	return stem + extension
}

func split(name string) (stem, extension string) {
	extension = path.Ext(name)
	if len(extension) > 16 {
		extension = ""
	}
	return strings.TrimSuffix(name, extension), extension
}

// saving keeps two saves under one name from removing each other's drafts.
var saving sync.Mutex

// Save writes what [Checked.Reader] reads into a folder under its [Name], whole or not at all, and returns its path.
// It overwrites nothing: if the name is taken by other content, it gets a number.
func (c Checked) Save(dir string, part func(offset int64) ([]byte, error)) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", unwritable(dir, err)
	}
	saving.Lock()
	defer saving.Unlock()
	stem, extension := split(c.Name)
	for n := 1; ; n++ {
		target := filepath.Join(dir, stem+extension)
		if n > 1 {
			target = filepath.Join(dir, fmt.Sprintf("%s (%d)%s", stem, n, extension))
		}
		var began bool
		err := wholefile.Create(target, func(w io.Writer) error {
			began = true
			_, err := io.Copy(w, c.Reader(part))
			return err
		})
		switch {
		case err == nil:
			return target, nil
		case began && !errors.Is(err, fs.ErrExist):
			return "", err
		case !errors.Is(err, fs.ErrExist):
			return "", unwritable(dir, err)
		case c.isAt(target):
			return target, nil
		}
	}
}

// isAt reports whether an ordinary file has the content already.
func (c Checked) isAt(path string) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() != c.Size {
		return false
	}
	return verify(path, protocol.ContentReference{Size: c.Size, Hash: c.Hash}) == nil
}

func unwritable(dir string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fault.New(fault.BadInput, "nothing can be saved in %s: %w", dir, err).Try("choose another folder")
}
