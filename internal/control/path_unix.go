//go:build unix

package control

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

func shortFolder() string { return fmt.Sprintf("/tmp/godwit-%d", os.Getuid()) }

// checkPrivate refuses a folder in which somebody else could have put, or could reach, a socket.
func checkPrivate(folder string) error {
	info, err := os.Lstat(folder)
	if os.IsPermission(err) {
		if above, failure := os.Stat(filepath.Dir(folder)); failure == nil {
			return cmp.Or(checkOwner(filepath.Dir(folder), above), err)
		}
	}
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return fmt.Errorf("%s is not a folder of yours, so it cannot hold the control socket", folder)
	}
	if err := checkOwner(folder, info); err != nil {
		return err
	}
	if info.Mode().Perm() != 0o700 { // a copy or a restore may have loosened it
		return os.Chmod(folder, 0o700)
	}
	return nil
}

func checkOwner(folder string, info os.FileInfo) error {
	uid := int(info.Sys().(*syscall.Stat_t).Uid)
	if uid == os.Getuid() {
		return nil
	}
	name := fmt.Sprint("#", uid) // as sudo takes it
	if owner, err := user.LookupId(strconv.Itoa(uid)); err == nil {
		name = owner.Username
	}
	return fmt.Errorf("%s belongs to another user; run the command as that one, for instance with `sudo -u '%s'`", folder, name)
}
