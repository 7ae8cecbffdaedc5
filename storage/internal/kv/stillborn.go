package kv

import (
	"encoding/binary"
	"io"
	"os"
)

// Stillborn reports whether path has only a part of the four pages that bbolt starts a file with, as
// a full disk leaves it. Such a file has never held anything.
func Stillborn(path string) bool {
	const magic, magicAt, transactionAt = 0xED0CDAED, 16, 64 // in bbolt's first page
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	whole := 4 * os.Getpagesize()
	start, err := io.ReadAll(io.LimitReader(file, int64(whole)))
	return err == nil && len(start) < whole && len(start) >= transactionAt+8 &&
		binary.NativeEndian.Uint32(start[magicAt:]) == magic &&
		binary.NativeEndian.Uint64(start[transactionAt:]) == 0 // the first commit changes that
}
