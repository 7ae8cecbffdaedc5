//go:build unix

package profile

import (
	"path/filepath"

	"golang.org/x/sys/unix"
)

func readStamp(path string) (folderStamp, error) {
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	return folderStamp{filepath.Base(path), stat.Ino, stat.Mtim.Nano(), stat.Ctim.Nano()}, err
}
