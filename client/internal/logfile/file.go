package logfile

import (
	"os"
	"path/filepath"
)

// file appends to the file at Path, which is created by the first write. When that would grow past
// Limit bytes it replaces Path+".old", so the two never hold much more than twice the limit.
//
// Each write opens the file anew, so that no process goes on writing to one that another has retired.
type file struct {
	Path  string
	Limit int64
}

func (f file) Write(p []byte) (int, error) {
	if info, err := os.Stat(f.Path); err != nil {
		if err := os.MkdirAll(filepath.Dir(f.Path), 0o700); err != nil {
			return 0, err
		}
	} else if info.Size()+int64(len(p)) > f.Limit {
		// This fails if another process has just done it, or on Windows is writing; the next write tries again.
		_ = os.Rename(f.Path, f.Path+".old")
	}
	out, err := os.OpenFile(f.Path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	defer out.Close()
	return out.Write(p)
}
