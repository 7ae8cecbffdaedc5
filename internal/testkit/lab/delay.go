//go:build linux

package lab

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Delay adds to every round trip over the host's link, handshakes included, for good. It
// needs no netem: this process carries the frames between two tap devices.
func (h *Host) Delay(roundTrip time.Duration) {
	h.lab.t.Helper()
	gateway, number := h.upstream(), h.lab.next(&h.lab.ports)
	near, far := gateway.tap(fmt.Sprint("near", number)), gateway.tap(fmt.Sprint("far", number))
	gateway.ip(`link add late%[1]d up type bridge mcast_snooping 0
link set near%[1]d master late%[1]d up
link set far%[1]d master br0 up
link set %[2]s master late%[1]d`, number, h.port)
	go carry(near, far, roundTrip/2)
	go carry(far, near, roundTrip/2)
}

func (h *Host) tap(name string) (device *os.File) {
	h.lab.t.Helper()
	h.Do(func() error {
		request, err := unix.NewIfreq(name)
		if err != nil {
			return err
		}
		request.SetUint16(unix.IFF_TAP | unix.IFF_NO_PI)
		fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			return fmt.Errorf("opening /dev/net/tun: %w", err)
		}
		err = unix.IoctlIfreq(fd, unix.TUNSETIFF, request) // it cannot be polled before this
		device = os.NewFile(uintptr(fd), name)
		return err
	})
	h.lab.cleanup(func() { device.Close() })
	return device
}

// carry copies frames, each of them late, until from is closed.
func carry(from, to *os.File, delay time.Duration) {
	type frame struct {
		data []byte
		due  time.Time
	}
	line := make(chan frame, 8192)
	defer close(line)
	go func() {
		for f := range line {
			time.Sleep(time.Until(f.due))
			_, _ = to.Write(f.data)
		}
	}()
	for {
		data := make([]byte, 1600)
		size, err := from.Read(data)
		if err != nil {
			return
		}
		line <- frame{data[:size], time.Now().Add(delay)}
	}
}
