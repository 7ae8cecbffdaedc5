package wholefile

import (
	"fmt"
	"io"
	"os"
	"syscall"
)

// Read returns a file of at most limit bytes. It reads no further into a larger one, and takes a
// named pipe that nobody writes to as empty.
func Read(path string, limit int) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("%s is too large: it is over %d KiB", path, limit>>10)
	}
	return data, err
}
