package syserr

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"syscall"
	"testing"
)

func TestWindowsHasItsOwnNumbers(t *testing.T) {
	full := &fs.PathError{Op: "write", Path: "profile.db", Err: syscall.Errno(112)}
	grown := fmt.Errorf("truncate: %s", full.Error())
	refused := &net.OpError{Op: "dial", Err: os.NewSyscallError("connectex", syscall.Errno(10061))}
	for goos, want := range map[string]bool{"windows": true, "linux": false} {
		n := numbersOf(goos)
		if n.diskFull(full) != want || n.diskFull(grown) != want || among(n.refused, refused) != want || n.diskFull(refused) || n.diskFull(nil) {
			t.Errorf("%s does not judge them as %v", goos, want)
		}
	}
}

func TestThisSystemsRefusal(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener.Close()
	if _, err := net.Dial("tcp", listener.Addr().String()); !Refused(err) || DiskFull(err) {
		t.Errorf("got %v", err)
	}
}
