package kv

import (
	"os"
	"syscall"

	"go.etcd.io/bbolt"
)

// syncData makes a file's content durable, without waiting for its times.
func syncData(file *os.File) error {
	for {
		if err := syscall.Fdatasync(int(file.Fd())); err != syscall.EINTR {
			return err
		}
	}
}

// readAround has the system read the neighbours of each page that it fetches for tx, until stop is
// called. bbolt turns that off, and then a table that is not in memory takes a disk access a page.
func readAround(tx *bbolt.Tx) (stop func()) {
	advise := func(advice uintptr) { // which is only that
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, tx.DB().Info().Data, uintptr(tx.Size()), advice)
	}
	advise(syscall.MADV_NORMAL)
	return func() { advise(syscall.MADV_RANDOM) }
}
