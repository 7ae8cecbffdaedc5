//go:build unix

package command

import "unsafe"

// wipe zeroes part of an argument of the process. Go does not copy those, so this is the memory that ps reads.
func wipe(arg string) { clear(unsafe.Slice(unsafe.StringData(arg), len(arg))) }
