package profile

import (
	"os"
	"syscall"
)

// readStamp takes a file's time of creation for its number.
func readStamp(path string) (folderStamp, error) {
	info, err := os.Stat(path)
	if err != nil {
		return folderStamp{}, err
	}
	created := info.Sys().(*syscall.Win32FileAttributeData).CreationTime.Nanoseconds()
	return folderStamp{Name: info.Name(), Number: uint64(created), Modified: info.ModTime().UnixNano()}, nil
}
