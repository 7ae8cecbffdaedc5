package client

import (
	"context"
	"errors"
	"sync"

	"github.com/godwit-im/godwit/client/internal/drafts"
	"github.com/godwit-im/godwit/client/internal/engine"
	"github.com/godwit-im/godwit/internal/control"
	"github.com/godwit-im/godwit/storage/profile"
)

// torFolder is where in a profile's folder tor keeps its data.
const torFolder = "tor"

// owner is a profile's running engine, and the socket through which guests reach it.
type owner struct {
	*engine.Engine
	greeting greeting
	staying  stayers
	restart  func()
	drafts   drafts.Journal
	show     presenter

	ctx  context.Context // ends when it starts to close
	stop context.CancelFunc
	// entry keeps a call from entering once close waits for them.
	entry sync.Mutex
	calls sync.WaitGroup
	close func() error
}

// presenter turns what is stored into the types of this package. Its methods change nothing.
type presenter struct{ *engine.Engine }

func startOwner(access *profile.Access, options Options, self greeting) (*owner, error) {
	store, err := access.Open()
	if err != nil {
		return nil, err
	}
	if options.LogFile != nil {
		options.LogFile.follow(store)
	}
	e, err := engine.New(store, options.config())
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	var server *control.Server
	if !options.Hooks.NoSocket {
		server, err = control.Listen(options.Dir)
		if err != nil {
			return nil, errors.Join(err, e.Close())
		}
	}
	e.Start()
	o := &owner{Engine: e, greeting: self, show: presenter{e}}
	if options.Restart != nil {
		o.restart = sync.OnceFunc(options.Restart)
	}
	if !options.Offline {
		o.staying.ids.Store(self.Instance, true)
	}
	o.ctx, o.stop = context.WithCancel(context.Background())
	handlers := make(map[string]control.Handler, len(guestOps))
	for name, serve := range guestOps {
		handlers[name] = serve(o)
	}
	// The socket outlives the calls, so that one that is cut short is handed back, not failed.
	serving, stopServing := context.WithCancel(context.Background())
	var served sync.WaitGroup
	if server != nil {
		server.Version = self.Operations
		served.Go(func() { server.Serve(serving, handlers) })
	}
	o.close = sync.OnceValue(func() error {
		o.entry.Lock()
		o.stop()
		o.entry.Unlock()
		o.calls.Wait()
		stopServing()
		served.Wait()
		return e.Close()
	})
	return o, nil
}

// enter counts a call in, unless the owner is closing.
func (o *owner) enter() bool {
	o.entry.Lock()
	defer o.entry.Unlock()
	if o.ctx.Err() != nil {
		return false
	}
	o.calls.Add(1)
	return true
}
