package files_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

const (
	linkDelay = 50 * time.Millisecond // each way
	linkQueue = 2 * time.Second
)

// wire is one direction of a slow link: a queue that all connections share, drained at a rate.
type wire struct {
	rate int // in bytes a second

	mu     sync.Mutex
	freeAt time.Time
}

// enqueue returns when so many bytes are through.
func (w *wire) enqueue(size int) time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.freeAt = time.Now().Add(max(time.Until(w.freeAt), 0) + time.Duration(size)*time.Second/time.Duration(w.rate))
	return w.freeAt
}

func (w *wire) carry(to, from net.Conn) {
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, 1<<14)
	go func() {
		defer to.Close()
		for p := range packets {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data) // if that side has gone, reading from it says so
		}
	}()
	defer close(packets)
	for buffer := make([]byte, 4<<10); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		through := w.enqueue(n)
		packets <- packet{bytes.Clone(buffer[:n]), through.Add(linkDelay)}
		time.Sleep(time.Until(through) - linkQueue)
	}
}

func behindLink(rate int) testclient.Option {
	up, down := &wire{rate: rate}, &wire{rate: rate}
	return func(o *client.Options) {
		o.FetchOnRequest = true
		o.Hooks.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			time.Sleep(2 * linkDelay)
			far, err := new(net.Dialer).DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			own, near := net.Pipe()
			go up.carry(far, near)
			go down.carry(near, far)
			return own, nil
		}
	}
}

// BenchmarkTextBesideAFile sends texts over a slow link with a deep queue, while a file of the same chat
// takes about ten seconds to go up or down. It reports their time as a multiple of that on the idle link,
// and the share of the link that the file has had, handshakes included.
func BenchmarkTextBesideAFile(b *testing.B) {
	for _, megabits := range []int{1, 10, 50} {
		b.Run(fmt.Sprint(megabits, "Mbit"), func(b *testing.B) {
			rate, ctx, server := megabits*1e6/8, b.Context(), testnet.Relay(b)
			alice := testclient.New(b, "Alice", server.Link())
			bob := testclient.New(b, "Bob", server.Link(), func(o *client.Options) { o.FetchOnRequest = true })
			alice.Befriend(bob)
			alice.Open(behindLink(rate))
			text := func() float64 {
				time.Sleep(170 * time.Millisecond)
				start := time.Now()
				must(alice.Wait(ctx, must(alice.Send(ctx, bob.ID, client.Outgoing{Text: "hello"})).ID, client.TargetAccepted))
				return time.Since(start).Seconds()
			}
			text()
			alone := slices.Sorted(slices.Values([]float64{text(), text(), text(), text(), text()}))[2]
			beside := func(name string, transfer func()) {
				took := make(chan time.Duration, 1)
				go func(start time.Time) {
					transfer()
					took <- time.Since(start)
				}(time.Now())
				var times []float64
				for len(took) == 0 {
					times = append(times, text())
				}
				slices.Sort(times)
				b.ReportMetric(times[len(times)/2]/alone, name+"-median")
				b.ReportMetric(times[len(times)-1]/alone, name+"-worst")
				b.ReportMetric(10/(<-took).Seconds(), name+"-share")
			}
			path := write(b, "large", protocol.Random(10*rate))
			for b.Loop() {
				sent := must(alice.SendFiles(ctx, bob.ID, client.Outgoing{}, path))
				beside("up", func() { must(alice.Wait(ctx, sent.ID, client.TargetAccepted)) })
				must(bob.Wait(ctx, must(bob.SendFiles(ctx, alice.ID, client.Outgoing{Text: "back"}, path)).ID, client.TargetAccepted))
				must(alice.Sync(ctx))
				history := alice.History(bob.ID)
				beside("down", func() { must(alice.ReadFile(ctx, history[len(history)-1].ID, 0)) })
			}
		})
	}
}
