//go:build unix

package kv

import (
	"os"
	"syscall"
)

// unlock releases a file that bbolt left locked. Closing is not enough while it is still mapped.
func unlock(file *os.File) {
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
	_ = file.Close()
}
