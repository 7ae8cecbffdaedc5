//go:build unix

package tor

import "syscall"

// ownGroup keeps the terminal's Ctrl+C from reaching the child.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
