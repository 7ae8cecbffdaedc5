//go:build linux

package rows

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/proc"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/report"
)

// screenful is more messages than a screen shows.
const screenful = 50

// online is how the status line says that Godwit is connected.
const online = "● online"

// app is a full-screen program, and what its first frame shows.
type app struct {
	command func() *exec.Cmd
	first   proc.Sight
}

// converse puts a full chat with her first friend at the top of Alice's list, all read.
func (c *fixture) converse(ctx context.Context) error {
	if err := c.write(ctx, 0, screenful); err != nil {
		return err
	}
	return inProfile(ctx, c.home(aliceName), func(alice *client.Client) error {
		if err := syncAll(ctx, alice); err != nil {
			return err
		}
		chats, err := alice.Chats(ctx, 1)
		if err != nil {
			return err
		}
		return errors.Join(alice.MarkRead(ctx, chats[0].Last.ID), alice.SaveDraft(ctx, chats[0].ID, client.Draft{}))
	})
}

// largeFixture returns a fixture in which Alice has the large profile. Her screen opens on a full
// chat with her first friend.
func (b *Bench) largeFixture(ctx context.Context) (*fixture, app, error) {
	c, err := b.openFixture(ctx, filepath.Join(b.Keep, fmt.Sprint("history-", b.History)), func(c *fixture) error {
		b.say("filling a profile with %d messages", b.History)
		fill, err := b.benchfill(ctx, "-messages", strconv.Itoa(b.History), "fill", profileIn(c.home(aliceName)))
		if err != nil {
			return err
		}
		return proc.Run(fill)
	})
	if err != nil {
		return nil, app{}, err
	}
	if err := c.converse(ctx); err != nil {
		c.close()
		return nil, app{}, err
	}
	// The chat list, the newest message in the timeline, and the composer.
	first := proc.Showing("Friend 999", line(screenful-1), "Message "+friendName(0))
	return c, app{func() *exec.Cmd { return b.godwit(ctx, c.home(aliceName)) }, first}, nil
}

// corePlugins are those of Debian's weechat-core. Any others that are installed stay out: the Perl, Python
// and Ruby that apt recommends double WeeChat's start and its memory.
const corePlugins = "alias,buflist,charset,fset,irc,logger,xfer"

// emptyWeeChat returns WeeChat with no server and no history, after a first run has written its settings.
func (b *Bench) emptyWeeChat(ctx context.Context) (app, error) {
	home, err := b.folder()
	if err != nil {
		return app{}, err
	}
	start := func() *exec.Cmd { return proc.Command(ctx, home, b.weechat, "--dir", home, "--plugins", corePlugins) }
	a := app{start, proc.Showing("1:weechat")}
	_, err = a.timeStart(0)
	return a, err
}

// contenders returns Godwit on the large profile, and WeeChat if it is installed.
func (b *Bench) contenders(ctx context.Context) (*fixture, []app, error) {
	c, godwit, err := b.largeFixture(ctx)
	if err != nil || b.weechat == "" {
		return c, []app{godwit}, err
	}
	weechat, err := b.emptyWeeChat(ctx)
	if err != nil {
		c.close()
	}
	return c, []app{godwit, weechat}, err
}

func (a app) timeStart(int) (time.Duration, error) {
	s, shown, err := proc.Open(a.command(), a.first)
	if err != nil {
		return 0, err
	}
	s.Close()
	return shown.Sub(s.Started), nil
}

func (b *Bench) start(ctx context.Context) ([]report.Line, error) {
	c, apps, err := b.contenders(ctx)
	if err != nil {
		return nil, err
	}
	defer c.close()
	c.closeFriends()
	var times [2][]float64
	var turns []turn
	for i, a := range apps {
		turns = append(turns, turn{&times[i], func() (float64, error) { return medianOf(b.Starts, a.timeStart) }})
	}
	err = b.takeTurns(turns...)
	return []report.Line{{Work: "Start to first frame", Beside: "WeeChat", Unit: " ms", Target: 1.5, Godwit: times[0], Peer: times[1]}}, err
}

// onScreens runs use once all contenders are open and at rest, and Godwit, the first, is connected.
func (b *Bench) onScreens(ctx context.Context, use func(*fixture, []*proc.Screen) error) error {
	c, apps, err := b.contenders(ctx)
	if err != nil {
		return err
	}
	defer c.close()
	c.closeFriends()
	// Reading a terminal must not wait for a turn behind the emulators.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), 8)))
	var screens []*proc.Screen
	for _, a := range apps {
		s, _, err := proc.Open(a.command(), a.first)
		if err != nil {
			return err
		}
		defer s.Close()
		screens = append(screens, s)
	}
	if err := screens[0].Await(proc.Showing(online)); err != nil {
		return err
	}
	pause(ctx, b.Rest)
	return use(c, screens)
}

// idle watches both programs over the same stretches of time.
func (b *Bench) idle(ctx context.Context) ([]report.Line, error) {
	var cpu, memory [2][]float64
	err := b.onScreens(ctx, func(_ *fixture, screens []*proc.Screen) (err error) {
		var used [2]time.Duration
		for round := -1; round < b.Rounds && err == nil; round++ {
			if round >= 0 {
				pause(ctx, b.Idle)
			}
			for i, s := range screens {
				total, err1 := s.CPU()
				resident, err2 := s.Resident("/profile.db")
				err = errors.Join(err, err1, err2)
				if round >= 0 {
					cpu[i] = append(cpu[i], 100*(total-used[i]).Seconds()/b.Idle.Seconds())
					memory[i] = append(memory[i], float64(resident)/(1<<20))
				}
				used[i] = total
			}
		}
		return errors.Join(err, screens[0].Await(proc.Showing(online)))
	})
	return []report.Line{
		{Work: "Idle CPU", Beside: "WeeChat", Unit: "%", Target: 2, Mean: true, Godwit: cpu[0], Peer: cpu[1]},
		{Work: "Idle memory", Beside: "WeeChat", Unit: " MiB", Target: 4, Godwit: memory[0], Peer: memory[1]},
	}, err
}
