package term

import (
	"os"

	"golang.org/x/sys/unix"
)

// shrinkPipe gives a pipe the least capacity that the system allows.
func shrinkPipe(pipe *os.File) { _, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, 1) }
