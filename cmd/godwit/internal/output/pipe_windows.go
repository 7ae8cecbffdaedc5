package output

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

func closedPipe(err error) bool {
	return errors.Is(err, windows.ERROR_BROKEN_PIPE) || errors.Is(err, windows.ERROR_NO_DATA)
}

// OnHangUp does nothing here: a closed pipe is noticed at the next write.
func OnHangUp(*os.File, func()) {}
