// Package account holds the user's own keys and state, and the machine that establishes, moves,
// recovers and renews the account.
package account

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/reach"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/internal/tor"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Secrets is the part of an account that nothing but a promotion changes on this device.
type Secrets struct {
	Network protocol.Network
	NeoRPC  string `json:",omitzero"`
	Account protocol.AccountID
	// Phrase is empty if the key came from a wallet.
	Phrase        string `json:",omitzero"`
	AccountKey    []byte `json:",omitzero"`
	SigningSeed   protocol.Key32
	EncryptionKey protocol.Key32
}

// NewDevice returns the device that has these secrets.
func (s Secrets) NewDevice() *protocol.Device {
	return protocol.NewDevice(s.SigningSeed, s.EncryptionKey)
}

// State is the part that does change.
type State struct {
	Version uint64
	// Name is what the user goes by, and Published what the home relay was last told.
	Name, Published string
	PhraseSaved     bool `json:",omitzero"`

	// Home is zero until the account is established, and so are the three after it.
	Home        Home                 `json:",omitzero"`
	Route       protocol.Route       `json:",omitzero"`
	Devices     protocol.DeviceState `json:",omitzero"`
	Certificate protocol.Certificate `json:",omitzero"`
	// Removing lists the devices whose removal the home relay may have carried out unheard.
	Removing []protocol.DeviceID `json:",omitzero"`
	// Revision is the highest of any route or device state that was signed here or seen.
	Revision int64

	// Former lists the earlier homes.
	Former []Former `json:",omitzero"`
	// EmbeddedID is the embedded relay's, from when it is a home until it stops for good.
	EmbeddedID protocol.RelayID `json:",omitzero"`
	// StoppedRelays lists the embedded relays that have. The last one's store holds files until KeepStoreUntil.
	StoppedRelays  []protocol.RelayID `json:",omitempty"`
	KeepStoreUntil time.Time          `json:",omitzero"`
	// Reach is how far the embedded relay is to be reached. Formats 1 and 2 have LAN instead.
	Reach reach.Choice `json:",omitzero"`
	LAN   bool         `json:",omitzero"`
	// OnionKey is the embedded relay's onion service, once one has been wanted.
	OnionKey protocol.Key32 `json:",omitzero"`
	// InvitesUntil is when the last invite that names the embedded relay expires.
	InvitesUntil time.Time `json:",omitzero"`
	// RetireTo is the link in the home relay's retirement notice.
	RetireTo string `json:",omitzero"`

	// AwaitsContacts is set on a newly linked device until its contacts have come. It fetches
	// nothing meanwhile, as it would take everybody for a stranger.
	AwaitsContacts bool `json:",omitzero"`
	// Removed is set while the home relay says that this device is not one of the account's.
	Removed bool `json:",omitzero"`
	// Dropped is set with Removed if the relay has a newer device state. Then only a newer one undoes it.
	Dropped bool `json:",omitzero"`
	// Promoted is set from a promotion until a device state that this device heads is published.
	Promoted bool `json:",omitzero"`
	// HomeUnchecked is set from when the profile may have gone back, until a relay has said where the account lives.
	HomeUnchecked bool `json:",omitzero"`
	// Elsewhere is the revision of the latest route that named a relay which this device could not find.
	Elsewhere int64 `json:",omitzero"`
	// Republish is set when the published profile may be an old one, or signed by a removed device.
	Republish bool `json:",omitzero"`
}

// Misplaced reports whether the account lives on another relay than Home.
func (s State) Misplaced() bool { return s.Elsewhere > s.Route.Revision }

// StopEmbedded notes that the embedded relay stops for good. Only a move back starts one again.
func (s *State) StopEmbedded(id protocol.RelayID, keepStoreUntil time.Time) {
	if s.EmbeddedID == id {
		s.StoppedRelays, s.EmbeddedID, s.KeepStoreUntil = append(s.StoppedRelays, id), "", keepStoreUntil
	}
}

// Stopped reports whether a relay is an embedded one that has stopped for good.
func (s State) Stopped(id protocol.RelayID) bool {
	return id != s.EmbeddedID && slices.Contains(s.StoppedRelays, id)
}

// Chosen returns how far the embedded relay is to be reached.
func (s State) Chosen() reach.Choice {
	if s.Reach == "" && s.LAN {
		return reach.LAN
	}
	return cmp.Or(s.Reach, reach.Loopback)
}

// Choose sets how far the embedded relay is to be reached.
func (s *State) Choose(choice reach.Choice) {
	s.Reach, s.LAN = choice, false
	if s.OnionKey == (protocol.Key32{}) && (choice == reach.Public || choice == reach.Onion) {
		s.OnionKey = protocol.Key32(tor.NewKey())
	}
}

// Home is a relay that the account lives on, lived on, or is moving to.
type Home struct {
	session.Target
	Name     string `json:",omitzero"`
	Embedded bool   `json:",omitzero"`
	// Retention is how long it keeps messages, in seconds.
	Retention int64 `json:",omitzero"`
}

// Former is an earlier home. It is asked for messages until its retention has passed.
type Former struct {
	Home
	Until time.Time
}

const (
	secrets     = profile.Cell[Secrets]("secrets")
	storedState = profile.Cell[State]("standing")
)

// Self is the user's account, as the rest of the engine uses it.
type Self struct {
	Secrets
	DeviceID protocol.DeviceID
	Device   *protocol.Device
	// Key is the account key, if this device has it. A promotion sets it and Phrase, so outside a
	// transaction that writes, read them with [Self.Held].
	Key *neo.Key

	Store *profile.Store
	Now   func() time.Time
	// Dialer and Pool are set by the engine before anything connects.
	Dialer *session.Dialer
	Pool   *session.Pool
	// Changed fires when the state or the plan has changed.
	Changed wake.Signal

	onDevices []func(*profile.Tx, DeviceChange)
	onUpgrade []func(*profile.Tx, Upgrade)
	onRepeat  []func(*profile.Tx)
	onRewind  []func(*profile.Tx)

	mu     sync.Mutex
	latest State
}

// Load reads the account from its profile.
func Load(store *profile.Store, now func() time.Time) (*Self, error) {
	s := &Self{Store: store, Now: now}
	err := store.View(func(tx *profile.Tx) error {
		var ok bool
		s.Secrets, ok = secrets.Get(tx)
		if !ok {
			return fmt.Errorf("%w: it holds no account", profile.ErrDamaged)
		}
		s.latest, _ = storedState.Get(tx)
		return nil
	})
	if err != nil {
		return nil, err
	}
	s.Device = s.NewDevice()
	s.DeviceID = s.Device.Identity(s.Account).ID(s.Network)
	if s.AccountKey != nil {
		s.Key, err = neo.NewKey(s.AccountKey)
	}
	return s, err
}

// State returns the state as last committed.
func (s *Self) State() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.latest
}

// Edit changes the state.
func (s *Self) Edit(tx *profile.Tx, edit func(*State)) {
	storedState.Edit(tx, func(next *State) {
		edit(next)
		next.Version++
		tx.OnCommit(func() {
			s.mu.Lock()
			if next.Version > s.latest.Version {
				s.latest = *next
			}
			s.mu.Unlock()
			s.Changed.Fire()
		})
	})
	history.Log(tx, history.Change{Type: history.AccountChanged})
}

// Update is [Self.Edit] in a transaction of its own.
func (s *Self) Update(edit func(*State)) error {
	return s.Store.Update(func(tx *profile.Tx) error {
		s.Edit(tx, edit)
		return nil
	})
}

// Devices returns the account's current devices.
func (s *Self) Devices() protocol.Devices { return s.State().Devices.Current(s.Network, s.Now()) }

// HasOtherDevices reports whether there is anyone to keep in step with.
func (s *Self) HasOtherDevices() bool { return len(s.State().Devices.Certificates) > 1 }

// RefreshDevices reads the account's own device state from its home relay. The newer of that and the
// stored one wins, on both sides.
func (s *Self) RefreshDevices(ctx context.Context) error {
	conn, err := s.HomeConn(ctx)
	if err != nil {
		return err
	}
	asked := s.State()
	state, err := session.Call[protocol.DeviceState](ctx, conn, protocol.DeviceStateResolve, protocol.AccountParams{Account: s.Account})
	if err != nil {
		return err
	}
	known := s.State().Devices
	if state.JSON().Equal(known.JSON()) {
		return s.dropRemoving(asked)
	}
	err = protocol.First(protocol.Require(state.Account == s.Account, "it is another account's"), state.Verify(s.Network), state.Follows(known))
	switch {
	case protocol.CodeOf(err) == protocol.StaleState && state.Revision >= asked.Devices.Revision: // a change overtook the answer
		return nil
	case protocol.CodeOf(err) == protocol.StaleState:
		return s.restoreDevices(ctx, conn)
	case err != nil:
		return session.InvalidAnswer(protocol.DeviceStateResolve, err)
	}
	return s.Store.Update(func(tx *profile.Tx) error {
		s.adopt(tx, state)
		return nil
	})
}
