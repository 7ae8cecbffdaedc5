//go:build linux

package rows

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sync/errgroup"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/proc"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/report"
)

// What lies between Enter and the other screen. The commits are the sender's queueing and sealing,
// the relay's and the recipient's. The round trip is the send and the notification, which brings the message.
const commitsOnPath, roundTripsOnPath = 4, 1

// pathTime returns the milliseconds of a message's commits, cryptography and round trips, each timed alone.
func (b *Bench) pathTime(p primitives) (float64, error) {
	commit, err1 := commitTime(b.Temp, b.Enters)
	trip, err2 := roundTripTime(b.Enters)
	crypto, err3 := medianOf(b.Enters, timed(func() error { return errors.Join(p.seal(), p.verify(), p.open()) }))
	b.say("  a commit takes %.3f ms, a round trip %.3f ms, the cryptography %.3f ms", commit, trip, crypto)
	return commitsOnPath*commit + roundTripsOnPath*trip + crypto, errors.Join(err1, err2, err3)
}

// enter times messages from a friend's screen to Alice's.
func (b *Bench) enter(ctx context.Context) ([]report.Line, error) {
	p, err := newPrimitives()
	if err != nil {
		return nil, err
	}
	c, err := b.openFixture(ctx, filepath.Join(b.Temp, "pair"), func(c *fixture) error { return c.converse(ctx) })
	if err != nil {
		return nil, err
	}
	defer c.close()
	c.closeFriends()
	var screens []*proc.Screen
	for _, pair := range [][2]string{{friendName(0), aliceName}, {aliceName, friendName(0)}} {
		s, _, err := proc.Open(b.godwit(ctx, c.home(pair[0])), proc.Showing(online, "Message "+pair[1], line(screenful-1)))
		if err != nil {
			return nil, err
		}
		defer s.Close()
		screens = append(screens, s)
	}
	from, to, n := screens[0], screens[1], screenful
	send := func(int) (time.Duration, error) {
		n++
		if _, err := from.Press(ansi.BracketedPasteStart+line(n)+ansi.BracketedPasteEnd, from, proc.Showing(line(n))); err != nil {
			return 0, err
		}
		pause(ctx, 50*time.Millisecond+rand.N(20*time.Millisecond))
		return from.Press("\r", to, proc.Showing(line(n)))
	}
	pause(ctx, b.Rest)
	l := report.Line{Work: "Enter to text on the other screen", Beside: "its parts alone", Unit: " ms", Target: 2}
	err = b.takeTurns(
		turn{&l.Godwit, func() (float64, error) { defer pause(ctx, b.Rest/10); return medianOf(b.Enters, send) }},
		turn{&l.Peer, func() (float64, error) { return b.pathTime(p) }},
	)
	return []report.Line{l}, err
}

// catchUp times "godwit sync", from start to exit, on fresh copies of a profile for which messages wait.
func (b *Bench) catchUp(ctx context.Context) ([]report.Line, error) {
	p, err := newPrimitives()
	if err != nil {
		return nil, err
	}
	c, err := b.openFixture(ctx, filepath.Join(b.Keep, fmt.Sprint("backlog-", b.Backlog)), func(c *fixture) error {
		b.say("sending %d messages", b.Backlog)
		var group errgroup.Group
		for friend := range friendCount {
			group.Go(func() error { return c.write(ctx, friend, b.Backlog/friendCount) })
		}
		return group.Wait()
	})
	if err != nil {
		return nil, err
	}
	defer c.close()
	c.closeFriends()
	l := report.Line{Work: fmt.Sprintf("Catching up on %d messages", b.Backlog), Beside: "their cryptography", Unit: " ms", Target: 3}
	err = b.takeTurns(
		turn{&l.Godwit, func() (float64, error) { return b.syncCopy(ctx, c) }},
		turn{&l.Peer, func() (float64, error) { return p.openAll(b.Backlog) }},
	)
	return []report.Line{l}, err
}

func (b *Bench) syncCopy(ctx context.Context, c *fixture) (float64, error) {
	home, err := b.folder()
	if err == nil {
		err = os.CopyFS(home, os.DirFS(c.home(aliceName)))
	}
	if err == nil { // the copy would be open to others, which Godwit refuses
		err = os.RemoveAll(filepath.Join(profileIn(home), "run"))
	}
	if err != nil {
		return 0, err
	}
	syscall.Sync()
	took, err := medianOf(1, timed(func() error { return proc.Run(b.godwit(ctx, home, "sync", "--timeout", "10m")) }))
	if err != nil {
		return 0, err
	}
	return took, inProfile(ctx, home, func(alice *client.Client) error {
		unread, err := alice.Unread(ctx)
		if err == nil && unread.Total != b.Backlog {
			err = fmt.Errorf("%d of %d messages have arrived", unread.Total, b.Backlog)
		}
		return err
	})
}
