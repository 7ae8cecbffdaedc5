package sim

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/client"
)

// handOver has a second process open a profile, whose owner exits while messages are on their way.
func (w *world) handOver(d *dice) {
	on, exitIn := w.someDevice(d), d.span(200*time.Millisecond)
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
		exited := make(chan struct{})
		time.AfterFunc(exitIn, func() {
			defer close(exited)
			on.halt()
		})
		ctx, cancel := context.WithTimeout(w.ctx, patience)
		defer cancel()
		next, err := client.Open(ctx, on.options())
		if <-exited; on.did("profiles handed over", "", err) {
			on.client.Store(next)
			on.stop = next.Close
		} else {
			on.failedToStart(err)
		}
	})
	on.write(chat)
}
