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
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/accounts"
	"github.com/godwit-im/godwit/relay/internal/mesh"
	"github.com/godwit-im/godwit/relay/internal/module"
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

func init() { extras = append(extras, (*Relay).openAdmin) }

// openAdmin applies what the operator's commands have stored.
func (r *Relay) openAdmin() (err error) {
	r.leaderPeers = mesh.OnLeader(r.mesh, "peers", r.connectedPeers)
	if r.cfg.embedded() {
		return nil
	}
	ctx := context.Background()
	removePartials(r.cfg.DataDir)
	r.host.Workers = append(r.host.Workers, r.followRules)
	r.identity.Token, err = module.View(ctx, r.host.Store, func(s relaystore.Reader) ([]byte, error) {
		return accounts.MainToken(s, r.identity.Token)
	})
	return errors.Join(err, r.loadRules(ctx))
}

func (r *Relay) folder() folder {
	f := folder{
		dir: r.cfg.DataDir, store: r.host.Store, identity: r.identity, key: r.host.Key, now: r.host.Now,
		running: true, connections: r.host.API.Connections(),
		connected: func(ctx context.Context, none protocol.None) (map[protocol.RelayID]string, error) {
			ctx, cancel := context.WithTimeout(ctx, leaderWait)
			defer cancel()
			return r.leaderPeers(ctx, none)
		},
	}
	f.identity.setEndpoints(r.descriptor().Hint())
	return f
}

func (r *Relay) commands() map[string]control.Handler {
	return map[string]control.Handler{
		commandStatus:     handle(r, folder.status),
		commandRetire:     handle(r, folder.retire),
		commandWallet:     handle(r, folder.wallet),
		commandAccounts:   handle(r, folder.accounts),
		commandSuspend:    handle(r, folder.suspend),
		commandReports:    handle(r, folder.reports),
		commandDismiss:    handle(r, folder.dismiss),
		commandLinks:      handle(r, folder.links),
		commandMakeLink:   handle(r, folder.makeLink),
		commandLimitLink:  handle(r, folder.limitLink),
		commandRevokeLink: handle(r, folder.revokeLink),
		commandPeers:      handle(r, folder.peers),
		commandRule:       handle(r, folder.setRule),
		commandBackup:     handle(r, folder.backup),
	}
}

func handle[P, R any](r *Relay, do func(folder, context.Context, P) (R, error)) control.Handler {
	return control.Handle(func(ctx context.Context, params P) (R, error) {
		result, err := do(r.folder(), ctx, params)
		if errors.Is(err, ErrOptions) {
			err = &control.Error{Code: codeOptions, Message: err.Error()}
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
		if refusal, ok := errors.AsType[*control.Error](err); ok && refusal.Code == codeOptions {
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
	if f.store, err = relaystore.Open(filepath.Join(dir, storeFile), relaystore.Options{}); err != nil {
		return result, err
	}
	defer f.store.Close()
	var found bool
	if f.identity, found, err = loadIdentity(ctx, f.store); !found {
		return result, protocol.First(err, fmt.Errorf("%s: %w", dir, ErrNoRelay))
	}
	if finished, _, _ := readCopyMark(ctx, f.store); finished {
		return result, errInDatabase
	}
	if err := refuseIfCopied(ctx, f.store); err != nil {
		return result, err
	}
	if f.key, err = f.identity.key(); err != nil {
		return result, err
	}
	return fn(f)
}
