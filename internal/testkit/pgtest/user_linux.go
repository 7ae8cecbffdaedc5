package pgtest

import (
	"errors"
	"os"
	"syscall"
)

// nobody runs the server for a test that runs as root, which PostgreSQL refuses to be.
const nobody = 65534

// attributes also end the server if the test binary dies.
func attributes() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	if os.Geteuid() == 0 {
		attr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return attr
}

func handOver(paths ...string) (err error) {
	if os.Geteuid() == 0 {
		for _, path := range paths {
			err = errors.Join(err, os.Chown(path, nobody, nobody))
		}
	}
	return err
}
