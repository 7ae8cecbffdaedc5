package logfile

import (
	"bytes"
	"io"
	"os"

	"github.com/godwit-im/godwit/internal/wholefile"
)

// hasPlain looks at both ends of a file, where an earlier version's lines would be.
func hasPlain(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	sample := make([]byte, 4096)
	size, _ := f.Seek(0, io.SeekEnd)
	for _, at := range []int64{0, max(size-int64(len(sample)), 0)} {
		if n, _ := f.ReadAt(sample, at); isPlain(sample[:n]) {
			return true
		}
	}
	return false
}

// sealPlain seals the lines that an earlier version wrote, many to a record.
func sealPlain(path string, public *[32]byte) error {
	data, err := wholefile.Read(path, maxSize)
	if err != nil {
		return err
	}
	var out, run []byte
	flush := func() {
		if len(run) > 0 {
			out, run = append(out, seal(public, run)...), nil
		}
	}
	for line := range bytes.Lines(data) {
		if isPlain(line) {
			run = append(run, line...)
		} else if record := bytes.TrimSpace(line); len(record) > 0 {
			flush()
			out = append(append(out, '\n'), record...)
		}
		if len(run) > 16<<10 {
			flush()
		}
	}
	flush()
	return wholefile.Replace(path, func(w io.Writer) error {
		_, err := w.Write(out)
		return err
	})
}
