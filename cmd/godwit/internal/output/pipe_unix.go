//go:build unix

package output

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func closedPipe(err error) bool { return errors.Is(err, unix.EPIPE) }

// OnHangUp calls gone when out is a pipe and its reader closes it, without waiting for a write to fail.
func OnHangUp(out *os.File, gone func()) {
	if info, err := out.Stat(); err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return
	}
	watched := []unix.PollFd{{Fd: int32(out.Fd())}}
	go func() {
		for {
			if _, err := unix.Poll(watched, -1); !errors.Is(err, unix.EINTR) {
				break
			}
		}
		if watched[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0 {
			gone()
		}
	}()
}
