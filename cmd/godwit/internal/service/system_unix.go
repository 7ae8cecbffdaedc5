//go:build unix

package service

import (
	"os"
	"syscall"
)

func tryLock(file *os.File) bool {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}

func withoutTerminal() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// Become runs program in this process's place, with the same arguments. It returns only if that fails.
func Become(program string) error { return syscall.Exec(program, os.Args, os.Environ()) }
