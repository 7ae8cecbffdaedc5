package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/build"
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
	owner, err := control.Call[greeting](ctx, dir, helloOp.name, hello{operations()})
	return owner.Process, err == nil
}

// hello and greeting pass between any two builds, so they may only gain fields.
type hello struct{ Operations string }

// greeting is how the owner of a profile introduces itself.
type greeting struct {
	Process
	// Instance tells a client from all others, and from itself after a restart.
	Instance string
	// Operations is the socket's version, and Built the time of the program's file.
	Operations string
	Built      int64
	// Brief is set for a process that was not opened to stay, such as a short command.
	Brief bool
	Proxy way.Proxy
}

var helloOp = define("hello", func(o *owner, _ context.Context, guest hello) (greeting, error) {
	if guest.Operations == "" { // it would not look at ours
		return greeting{}, &Error{Code: CodeProfileLocked, Hint: "start the installed Godwit instead of this one",
			Message: fmt.Sprintf("this profile is open in a newer Godwit (%s), in process %d", o.greeting.Version, o.greeting.PID)}
	}
	return o.greeting, nil
})

func (options Options) greeting() greeting {
	this := build.This()
	return greeting{
		Process:  Process{os.Getpid(), cmp.Or(options.Hooks.Version, this.Version), options.Screen, options.Restart != nil},
		Instance: rand.Text(), Operations: cmp.Or(options.Hooks.Operations, operations()), Built: this.Time,
		Brief: options.Offline && !options.standby(), Proxy: options.proxy(),
	}
}

func (g greeting) build() build.Build { return build.Build{Version: g.Version, Time: g.Built} }

func (options Options) standby() bool { return options.Standby || options.Screen }

// StaysOn reports whether another process will keep the profile online once this client has closed:
// a screen, or any other client that is not [Options.Offline].
func (c *Client) StaysOn(ctx context.Context) (bool, error) {
	return call(ctx, c, staysOnOp, c.greeting.Instance)
}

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
