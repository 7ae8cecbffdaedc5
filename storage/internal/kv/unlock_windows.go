package kv

import "os"

// unlock releases a file that bbolt left locked.
func unlock(file *os.File) { _ = file.Close() }
