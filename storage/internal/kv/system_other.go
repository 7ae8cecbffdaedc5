//go:build !linux

package kv

import (
	"os"

	"go.etcd.io/bbolt"
)

// syncData makes a file's content durable.
func syncData(file *os.File) error { return file.Sync() }

// readAround is left to the system.
func readAround(*bbolt.Tx) (stop func()) { return func() {} }
