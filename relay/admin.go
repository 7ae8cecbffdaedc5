package relay

import (
	"context"
	"errors"
	"time"

	"github.com/godwit-im/godwit/crypto/nep6"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/relay/internal/accounts"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/mail"
	"github.com/godwit-im/godwit/relay/internal/modules/channelhost"
	"github.com/godwit-im/godwit/relay/internal/modules/grouphost"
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
	// Registration is as in [Options].
	Registration string

	// Accounts counts those that live on the relay.
	Accounts int
	// Groups and Channels count those that are open.
	Groups, Channels int
	// Connections counts clients on WebSocket to this folder's process, and Peers connected relays.
	Connections, Peers int
	// Pending counts messages not yet delivered and routes not yet acknowledged.
	Pending int
	// RetiringTo is the link to which users are asked to move, if there is one.
	RetiringTo    string
	RetiringSince time.Time
	// Moved counts the accounts that have left since then.
	Moved int
}

// SafeToSwitchOff reports whether the relay is retiring, nothing lives on it, and it owes no other relay anything.
func (s Status) SafeToSwitchOff() bool {
	return s.RetiringTo != "" && s.Accounts+s.Groups+s.Channels+s.Pending == 0
}

// SwitchOffCaveat says what still ends with a relay that is safe to switch off.
const SwitchOffCaveat = "Old channel links lead on only while it runs, and messages and files that a device has yet to fetch go with it."

// The commands of the control socket.
const (
	commandStatus = "status"
	commandRetire = "retire"
	commandWallet = "wallet"
)

// ReadStatus describes the relay in dir.
func ReadStatus(ctx context.Context, dir string) (Status, error) {
	return command(ctx, dir, commandStatus, protocol.None{}, folder.status)
}

// Retire makes the relay in dir stop taking accounts, groups and channels, and shows its users a
// signed notice that asks them to move to the relay link to. Visitors get one without the link.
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
	_, err := command(ctx, dir, commandRetire, to, folder.retire)
	return err
}

// ExportWallet returns the key of the relay in dir as a NEP-6 wallet, with which
// its operator registers it in a Neo network's registry.
func ExportWallet(ctx context.Context, dir, password string) ([]byte, error) {
	return command(ctx, dir, commandWallet, password, folder.wallet)
}

func (f folder) status(ctx context.Context, none protocol.None) (Status, error) {
	peers, _ := f.connected(ctx, none) // while no process is elected, there are none
	return core.View(ctx, f.store, func(r relaystore.Reader) (Status, error) {
		residents, err1 := accounts.Count(r)
		deliveries, err2 := mail.Pending(r)
		pushes, err3 := pins.Pending(r)
		notice, err4 := accounts.Retirement(r)
		moved, err5 := accounts.Moved(r)
		token, err6 := accounts.MainToken(r, f.identity.Token)
		groups, err7 := grouphost.CountOpen(r)
		channels, err8 := channelhost.CountOpen(r)
		var since time.Time
		if !notice.IsZero() {
			since = time.Unix(notice.CreatedAt, 0)
		}
		return Status{
			ID: protocol.RelayIDOf(f.key.Public()), Endpoint: f.identity.Endpoint, Link: f.linkWith(token),
			Running: f.running, Registration: f.identity.Registration, Connections: f.connections, Peers: len(peers),
			Accounts: residents, Pending: deliveries + pushes, RetiringTo: notice.To, Moved: moved,
			Groups: groups, Channels: channels, RetiringSince: since,
		}, errors.Join(err1, err2, err3, err4, err5, err6, err7, err8)
	})
}

func (f folder) retire(ctx context.Context, to string) (none protocol.None, err error) {
	var notice protocol.Retirement
	if to != "" {
		notice, err = protocol.NewRetirement(f.identity.Network, f.key, to, f.now())
		if err != nil {
			return none, err
		}
	}
	return none, accounts.Retire(ctx, f.store, notice)
}

func (f folder) wallet(_ context.Context, password string) ([]byte, error) {
	return nep6.Export(f.key, password)
}
