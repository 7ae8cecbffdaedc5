package client

import (
	"context"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/way"
	"github.com/godwit-im/godwit/internal/control"
)

// Process describes the process that owns a profile.
type Process struct {
	PID     int
	Version string
	// Screen is set if it is a screen, and Service if it has [Options.Restart].
	Screen, Service bool
}

// Running returns the process that owns the profile in dir, if one answers. It needs no passphrase.
func Running(ctx context.Context, dir string) (Process, bool) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	owner, err := control.Call[greeting](ctx, dir, helloOp.name, none{})
	return owner.Process, err == nil
}

// greeting is how the owner of a profile introduces itself.
type greeting struct {
	Process
	// Brief is set for a process that was not opened to stay, such as a short command.
	Brief bool
	Proxy way.Proxy
}

var helloOp = define("hello", func(o *owner, _ context.Context, _ none) (greeting, error) { return o.greeting, nil })

func (options Options) greeting() greeting {
	process := Process{PID: os.Getpid(), Screen: options.Screen, Service: options.Restart != nil}
	if info, ok := debug.ReadBuildInfo(); ok {
		process.Version = info.Main.Version
	}
	return greeting{Process: process, Brief: options.Offline && !options.standby(), Proxy: options.proxy()}
}

func (options Options) standby() bool { return options.Standby || options.Screen }

// StaysOn reports whether another process will keep the profile online once this client has closed:
// a screen, or any other client that is not [Options.Offline].
func (c *Client) StaysOn(ctx context.Context) (bool, error) { return call(ctx, c, staysOnOp, c.id) }

var staysOnOp = define("stays", func(o *owner, _ context.Context, id string) (bool, error) {
	return o.staying.besides(id), nil
})

// stayOp keeps the owner online until it or the caller stops.
var stayOp = defineDo("stay", func(o *owner, ctx context.Context, id string) error {
	o.staying.ids.Store(id, true)
	defer o.staying.ids.Delete(id)
	o.GoOnline()
	<-ctx.Done()
	return ctx.Err()
})

// stayers is the set of clients that keep a profile online.
type stayers struct{ ids sync.Map }

func (s *stayers) besides(id string) bool {
	for other := range s.ids.Range {
		if other != id {
			return true
		}
	}
	return false
}
