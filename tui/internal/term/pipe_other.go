//go:build unix && !linux

package term

import "os"

// shrinkPipe does nothing: pipes here are small, and their size cannot be set.
func shrinkPipe(*os.File) {}
