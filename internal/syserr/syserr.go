// Package syserr recognizes the system's errors. Windows has numbers of its own for them, which the
// constants of package syscall never match.
package syserr

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// numbers are one system's errors.
type numbers struct{ full, refused []syscall.Errno }

func numbersOf(goos string) numbers {
	n := numbers{[]syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG}, []syscall.Errno{syscall.ECONNREFUSED}}
	if goos == "windows" {
		// ERROR_HANDLE_DISK_FULL, ERROR_DISK_FULL, ERROR_FILE_TOO_LARGE and ERROR_DISK_QUOTA_EXCEEDED
		n.full = append(n.full, 39, 112, 223, 1295)
		// WSAECONNREFUSED and ERROR_CONNECTION_REFUSED
		n.refused = append(n.refused, 10061, 1225)
	}
	return n
}

var system = numbersOf(runtime.GOOS)

// DiskFull reports whether err says that there is no room for a file.
func DiskFull(err error) bool { return system.diskFull(err) }

// Refused reports whether err says that nothing listens at an address.
func Refused(err error) bool { return among(system.refused, err) }

// diskFull also reads the text, as bbolt does not wrap the error of growing its file.
func (n numbers) diskFull(err error) bool {
	return among(n.full, err) || err != nil && slices.ContainsFunc(n.full, func(errno syscall.Errno) bool {
		return strings.HasSuffix(err.Error(), ": "+errno.Error())
	})
}

func among(list []syscall.Errno, err error) bool {
	return slices.ContainsFunc(list, func(errno syscall.Errno) bool { return errors.Is(err, errno) })
}
