package client

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/engine"
	"github.com/godwit-im/godwit/client/internal/files"
	"github.com/godwit-im/godwit/client/internal/way"
	"github.com/godwit-im/godwit/internal/control"
	"github.com/godwit-im/godwit/internal/tor"
	"github.com/godwit-im/godwit/storage/profile"
)

// Where in a profile's folder the embedded relay and tor keep their data.
const relayFolder, torFolder = "relay", "tor"

// modules holds a function for each kind of hosted chat, which registers it with a new engine.
var modules []func(*engine.Engine)

// owner is a profile's running engine, and the socket through which guests reach it.
type owner struct {
	*engine.Engine
	screen bool
	files  *files.Files

	ctx  context.Context // ends when it starts to close
	stop context.CancelFunc
	// entry keeps a call from entering once close waits for them.
	entry sync.Mutex
	calls sync.WaitGroup
	close func() error
}

func (options Options) proxy() way.Proxy {
	if options.Hooks.Dial != nil { // that network has no environment
		return way.Proxy{Address: strings.TrimSpace(options.Proxy)}
	}
	return way.ProxyOf(options.Proxy)
}

func (options Options) config() engine.Config {
	config := engine.Config{Now: options.Hooks.Now, Log: options.Logger, Hooks: options.Hooks, Way: way.Config{
		Proxy: options.proxy(), Dial: options.Hooks.Dial, Log: options.Logger,
		TorDir: filepath.Join(options.Dir, torFolder), Torrc: cmp.Or(options.Torrc, os.Getenv("GODWIT_TORRC")),
	}}
	if options.TorProgress != nil {
		config.Way.TorChanged = func(state tor.State) {
			if state.Started && (state.Percent < 100 || state.Err != nil) {
				options.TorProgress(state.String())
			}
		}
	}
	config.RelayDir = filepath.Join(options.Dir, relayFolder)
	if config.Now == nil {
		config.Now = time.Now
	}
	if options.StartRelay != nil {
		config.StartRelay = func(lan bool) (EmbeddedRelay, error) {
			return options.StartRelay(config.RelayDir, lan)
		}
	}
	return config
}

func startOwner(access *profile.Access, options Options) (*owner, error) {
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
	e.SealFolders()
	for _, register := range modules {
		register(e)
	}
	var server *control.Server
	if !options.Hooks.NoSocket {
		if server, err = control.Listen(options.Dir); err != nil {
			return nil, errors.Join(err, e.Close())
		}
	}
	o := &owner{Engine: e, screen: options.Screen, files: files.New(e, options.Dir)}
	e.NoticeCopy()
	// Only now is it known what else must be scrubbed, and resealed before a key is destroyed.
	e.StartUpkeep()
	e.StartRekeying()
	o.ctx, o.stop = context.WithCancel(context.Background())
	handlers := make(map[string]control.Handler, len(guestOps))
	for name, serve := range guestOps {
		handlers[name] = serve(o)
	}
	// The socket outlives the calls, so that one that is cut short is handed back, not failed.
	serving, stopServing := context.WithCancel(context.Background())
	var served sync.WaitGroup
	if server != nil {
		served.Go(func() { server.Serve(serving, handlers) })
	}
	o.close = sync.OnceValue(func() error {
		o.entry.Lock()
		o.stop()
		o.entry.Unlock()
		o.calls.Wait()
		stopServing()
		served.Wait()
		o.files.Finish()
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

// view runs a read that returns a value, and write a change that does.
func view[T any](o *owner, fn func(*profile.Tx) (T, error)) (T, error) {
	return within(o.Store.View, fn)
}

func write[T any](o *owner, fn func(*profile.Tx) (T, error)) (T, error) {
	return within(o.Store.Update, fn)
}

func within[T any](transact func(func(*profile.Tx) error) error, fn func(*profile.Tx) (T, error)) (value T, err error) {
	err = transact(func(tx *profile.Tx) (err error) {
		value, err = fn(tx)
		return err
	})
	return value, err
}
