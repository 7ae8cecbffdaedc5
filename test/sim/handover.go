package sim

import (
	"context"
	"net"
	"time"

	"github.com/godwit-im/godwit/client"
)

// socket is a device's control socket, as a port on its loopback.
type socket struct{ *host }

const socketAddress = "127.0.0.1:1"

func (s socket) Listen() (net.Listener, error)              { return s.listen("", socketAddress) }
func (s socket) Dial(ctx context.Context) (net.Conn, error) { return s.dial(ctx, "", socketAddress) }

// handOver has a command write through a profile's owner, which exits meanwhile. The command takes
// over, sends for a while, and exits too. Then the first process is started again.
func (w *world) handOver(d *dice) {
	on, exitIn, stays := w.someDevice(d), time.Duration(d.IntN(1500))*time.Microsecond, d.span(time.Second)
	chats := on.chats(writable)
	if len(chats) == 0 {
		return
	}
	chat := pick(d, chats)
	on.write(chat)
	on.inTurn(func() {
		if on.stop == nil {
			return
		}
		ctx, cancel := context.WithTimeout(w.ctx, stays)
		defer cancel()
		options := on.options()
		options.Offline = true
		guest, err := client.Open(ctx, options)
		if !on.did("guests attached", "", err) {
			return
		}
		exited := make(chan struct{})
		time.AfterFunc(exitIn, func() {
			defer close(exited)
			on.halt()
		})
		for range 3 {
			on.writeThrough(guest, chat, nil)
		}
		<-exited
		_, _ = guest.Sync(ctx) // what it leaves undone is the next owner's
		if err := guest.Close(); !on.did("profiles handed over", "", err) && !isFault(err) {
			w.fail("a command on %s stopped with an error: %v", on.name, err)
		}
		on.boot()
	})
}
