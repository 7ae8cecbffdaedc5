//go:build unix

package control

import (
	"fmt"
	"os"
	"syscall"
)

func shortFolder() string { return fmt.Sprintf("/tmp/godwit-%d", os.Getuid()) }

// checkPrivate refuses a folder in which somebody else could have put, or could reach, a socket.
func checkPrivate(folder string) error {
	info, err := os.Lstat(folder)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || !info.IsDir() || int(stat.Uid) != os.Getuid() {
		return fmt.Errorf("%s is not a folder of yours, so it cannot hold the control socket", folder)
	}
	if info.Mode().Perm() != 0o700 { // a copy or a restore may have loosened it
		return os.Chmod(folder, 0o700)
	}
	return nil
}
