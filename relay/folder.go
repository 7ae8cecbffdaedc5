package relay

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/internal/control"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/mesh"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// codeOptions carries [ErrOptions] through the control socket.
const codeOptions = "options"

// leaderWait is how long a command waits for word from the elected process.
const leaderWait = 2 * time.Second

// folder is what the operator's commands need of a relay, running or not.
type folder struct {
	dir      string
	store    relaystore.Store
	identity identity
	key      *neo.Key
	now      func() time.Time

	running     bool
	connections int
	// connected gives the endpoints of the relays that have a connection.
	connected func(context.Context, protocol.None) (map[protocol.RelayID]string, error)
}

// admin runs the operator's commands in a relay that is running.
type admin struct {
	env        core.Env
	dir        string
	identity   identity
	descriptor func() protocol.Descriptor
	// leaderPeers asks the elected process for the endpoint of each relay that it has a connection to.
	leaderPeers func(context.Context, protocol.None) (map[protocol.RelayID]string, error)
}

func newAdmin(env core.Env, relays *mesh.Mesh, dir string, id identity, descriptor func() protocol.Descriptor) *admin {
	return &admin{env, dir, id, descriptor, mesh.OnLeader(relays, "peers", func(context.Context, protocol.None) (map[protocol.RelayID]string, error) {
		endpoints := map[protocol.RelayID]string{}
		for _, id := range relays.Peers() {
			endpoints[id] = endpointOf(relays.Contact(id))
		}
		return endpoints, nil
	})}
}

func (a *admin) folder() folder {
	f := folder{
		dir: a.dir, store: a.env.Store, identity: a.identity, key: a.env.Key, now: a.env.Now,
		running: true, connections: a.env.API.Connections(),
		connected: func(ctx context.Context, none protocol.None) (map[protocol.RelayID]string, error) {
			ctx, cancel := context.WithTimeout(ctx, leaderWait)
			defer cancel()
			return a.leaderPeers(ctx, none)
		},
	}
	f.identity.setEndpoints(a.descriptor().Hint())
	return f
}

// commands are the handlers of the control socket.
func (a *admin) commands() map[string]control.Handler {
	return map[string]control.Handler{
		commandStatus:     handle(a, folder.status),
		commandRetire:     handle(a, folder.retire),
		commandWallet:     handle(a, folder.wallet),
		commandAccounts:   handle(a, folder.accounts),
		commandSuspend:    handle(a, folder.suspend),
		commandReports:    handle(a, folder.reports),
		commandGroups:     handle(a, folder.groups),
		commandChannels:   handle(a, folder.channels),
		commandDismiss:    handle(a, folder.dismiss),
		commandLinks:      handle(a, folder.links),
		commandMakeLink:   handle(a, folder.makeLink),
		commandLimitLink:  handle(a, folder.limitLink),
		commandRevokeLink: handle(a, folder.revokeLink),
		commandPeers:      handle(a, folder.peers),
		commandRule:       handle(a, folder.setRule),
		commandBackup:     handle(a, folder.backup),
	}
}

func handle[P, R any](a *admin, do func(folder, context.Context, P) (R, error)) control.Handler {
	return control.Handle(func(ctx context.Context, params P) (R, error) {
		result, err := do(a.folder(), ctx, params)
		if errors.Is(err, ErrOptions) {
			err = &fault.Error{Code: codeOptions, Message: err.Error()}
		}
		return result, err
	})
}

// command runs in the relay that serves dir, or else on its store. Each command
// may safely run twice.
func command[P, R any](ctx context.Context, dir, name string, params P, do func(folder, context.Context, P) (R, error)) (result R, err error) {
	exists := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return !errors.Is(err, fs.ErrNotExist)
	}
	if !exists(storeFile) && !exists(lockFile) {
		return result, fmt.Errorf("%s: %w", dir, ErrNoRelay)
	}
	// A relay that is starting or stopping holds the store but not the socket.
	for range 25 {
		result, err = control.Call[R](ctx, dir, name, params)
		if refusal, ok := errors.AsType[*fault.Error](err); ok && refusal.Code == codeOptions {
			return result, optionError{errors.New(refusal.Message)}
		} else if !errors.Is(err, control.ErrNoOwner) {
			return result, err
		}
		if !exists(storeFile) {
			return result, errInDatabase
		}
		result, err = onStopped(ctx, dir, func(f folder) (R, error) { return do(f, ctx, params) })
		if !errors.Is(err, ErrRunning) {
			break
		}
	}
	return result, err
}

var errInDatabase = badOption("this relay's data is in PostgreSQL, so it must be running for that")

func onStopped[R any](ctx context.Context, dir string, fn func(folder) (R, error)) (result R, err error) {
	f := folder{dir: dir, now: time.Now}
	f.connected = func(context.Context, protocol.None) (map[protocol.RelayID]string, error) { return nil, nil }
	f.store, err = relaystore.Open(filepath.Join(dir, storeFile), relaystore.Options{})
	if err != nil {
		return result, err
	}
	defer f.store.Close()
	var found bool
	f.identity, found, err = loadIdentity(ctx, f.store)
	if !found {
		return result, protocol.First(err, fmt.Errorf("%s: %w", dir, ErrNoRelay))
	}
	if finished, _, _ := readCopyMark(ctx, f.store); finished {
		return result, errInDatabase
	}
	if err := refuseIfCopied(ctx, f.store); err != nil {
		return result, err
	}
	f.key, err = f.identity.key()
	if err != nil {
		return result, err
	}
	return fn(f)
}
