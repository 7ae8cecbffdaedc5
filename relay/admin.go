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
	"github.com/godwit-im/godwit/crypto/nep6"
	"github.com/godwit-im/godwit/internal/control"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/relay/internal/accounts"
	"github.com/godwit-im/godwit/relay/internal/mail"
	"github.com/godwit-im/godwit/relay/internal/module"
	"github.com/godwit-im/godwit/relay/internal/pins"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// Status describes the relay of a data folder.
type Status struct {
	ID       protocol.RelayID
	Endpoint string
	// Link is as [Relay.Link] gives it, or gave it at the last start.
	Link    string
	Running bool

	// Accounts counts those that live on the relay.
	Accounts int
	// Connections counts clients on WebSocket, and Peers connected relays.
	Connections, Peers int
	// Pending counts messages not yet delivered and routes not yet acknowledged.
	Pending int
	// RetiringTo is the link to which users are asked to move, if there is one.
	RetiringTo string
}

// The commands of the control socket.
const (
	commandStatus = "status"
	commandRetire = "retire"
	commandWallet = "wallet"
)

// ReadStatus describes the relay in dir.
func ReadStatus(ctx context.Context, dir string) (Status, error) {
	return command(ctx, dir, commandStatus, protocol.None{}, func(f folder) (Status, error) { return f.status(ctx) })
}

// Retire makes the relay in dir stop taking accounts, and shows its users a
// signed notice that asks them to move to the relay link to.
func Retire(ctx context.Context, dir, to string) error {
	status, err := ReadStatus(ctx, dir)
	if err != nil {
		return err
	}
	own, err := link.ParseRelay(status.Link, "")
	if err != nil {
		return err
	}
	target, err := link.ParseRelay(to, own.Network)
	switch {
	case err != nil:
		return optionError{err}
	case target.Key == own.Key:
		return badOption("that is this relay's own link")
	}
	return setRetirement(ctx, dir, target.String())
}

// Unretire withdraws the notice, and lets the relay take accounts again.
func Unretire(ctx context.Context, dir string) error { return setRetirement(ctx, dir, "") }

func setRetirement(ctx context.Context, dir, to string) error {
	_, err := command(ctx, dir, commandRetire, to, func(f folder) (protocol.None, error) { return f.retire(ctx, to) })
	return err
}

// ExportWallet returns the key of the relay in dir as a NEP-6 wallet, with which
// its operator registers it in a Neo network's registry.
func ExportWallet(ctx context.Context, dir, password string) ([]byte, error) {
	return command(ctx, dir, commandWallet, password, func(f folder) ([]byte, error) { return f.wallet(ctx, password) })
}

func (r *Relay) commands() map[string]control.Handler {
	f := r.folder()
	return map[string]control.Handler{
		commandStatus: control.Handle(func(ctx context.Context, _ protocol.None) (Status, error) {
			status, err := f.status(ctx)
			status.Endpoint, status.Link, status.Running = r.Endpoint(), r.Link(), true
			status.Connections, status.Peers = r.host.API.Connections(), len(r.mesh.Peers())
			return status, err
		}),
		commandRetire: control.Handle(f.retire),
		commandWallet: control.Handle(f.wallet),
	}
}

// command runs in the relay that serves dir, or else on its store. Each command
// may safely run twice.
func command[P, R any](ctx context.Context, dir, name string, params P, local func(folder) (R, error)) (result R, err error) {
	path := filepath.Join(dir, storeFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return result, fmt.Errorf("%s: %w", dir, ErrNoRelay)
	}
	// A relay that is starting or stopping holds the store but not the socket.
	for range 25 {
		if result, err = control.Call[R](ctx, dir, name, params); !errors.Is(err, control.ErrNoOwner) {
			return result, err
		}
		if result, err = onStopped(ctx, path, local); !errors.Is(err, ErrRunning) {
			break
		}
	}
	return result, err
}

func onStopped[R any](ctx context.Context, path string, fn func(folder) (R, error)) (result R, err error) {
	f := folder{now: time.Now}
	if f.store, err = relaystore.Open(path, relaystore.Options{}); err != nil {
		return result, err
	}
	defer f.store.Close()
	var found bool
	if f.identity, found, err = loadIdentity(ctx, f.store); !found {
		return result, protocol.First(err, fmt.Errorf("%s: %w", filepath.Dir(path), ErrNoRelay))
	}
	if f.key, err = f.identity.key(); err != nil {
		return result, err
	}
	return fn(f)
}

// folder is what commands need of a relay, running or not.
type folder struct {
	store    relaystore.Store
	identity identity
	key      *neo.Key
	now      func() time.Time
}

func (r *Relay) folder() folder { return folder{r.host.Store, r.identity, r.host.Key, r.host.Now} }

func (f folder) status(ctx context.Context) (Status, error) {
	return module.View(ctx, f.store, func(r relaystore.Reader) (Status, error) {
		residents, err1 := accounts.Count(r)
		deliveries, err2 := mail.Pending(r)
		pushes, err3 := pins.Pending(r)
		notice, err4 := accounts.Retirement(r)
		return Status{
			ID: protocol.RelayIDOf(f.key.Public()), Endpoint: f.identity.Endpoint, Link: f.identity.link(f.key, f.identity.Endpoint),
			Accounts: residents, Pending: deliveries + pushes, RetiringTo: notice.To,
		}, errors.Join(err1, err2, err3, err4)
	})
}

func (f folder) retire(ctx context.Context, to string) (none protocol.None, err error) {
	var notice protocol.Retirement
	if to != "" {
		if notice, err = protocol.NewRetirement(f.identity.Network, f.key, to, f.now()); err != nil {
			return none, err
		}
	}
	return none, accounts.Retire(ctx, f.store, notice)
}

func (f folder) wallet(_ context.Context, password string) ([]byte, error) {
	return nep6.Export(f.key, password)
}
