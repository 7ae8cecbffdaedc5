package kv

import (
	"os"
	"syscall"
)

// syncData makes a file's content durable, without waiting for its times.
func syncData(file *os.File) error {
	for {
		if err := syscall.Fdatasync(int(file.Fd())); err != syscall.EINTR { //nolint:errorlint // straight from the system
			return err
		}
	}
}
