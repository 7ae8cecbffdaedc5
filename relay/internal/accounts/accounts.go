// Package accounts serves the accounts that live on a relay, and answers for
// those that live elsewhere by asking their homes: admission, sign-in, device
// state, profiles and route publication.
package accounts

import (
	"context"
	"crypto/sha256"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/mesh"
	"github.com/godwit-im/godwit/relay/internal/module"
	"github.com/godwit-im/godwit/relay/internal/routes"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// The tables, all by account.
const (
	accounts = relaystore.Table[Account]("accounts")
	states   = relaystore.Table[protocol.DeviceState]("device states")
	staged   = relaystore.Table[stagedState]("staged device states")
	profiles = relaystore.Table[storedProfile]("profiles")
)

// Account is what each request needs of an account that lives or lived here.
type Account struct {
	// Resident says that the account's highest route names this relay.
	Resident bool                                           `json:"resident"`
	Revision int64                                          `json:"revision"`
	Devices  map[protocol.DeviceID]protocol.CertificateBody `json:"devices"`
	// Discoverable is its profile's public_discovery.
	Discoverable bool `json:"discoverable,omitzero"`
}

// Current returns the devices that are valid at now. Their certificates have
// their fields but not their JSON.
func (a Account) Current(now time.Time) protocol.Devices {
	devices := make(protocol.Devices, len(a.Devices))
	for id, body := range a.Devices {
		if cert := (protocol.Certificate{CertificateBody: body}); cert.ValidAt(now) {
			devices[id] = cert
		}
	}
	return devices
}

// IsCurrent reports whether a device is among [Account.Current].
func (a Account) IsCurrent(device protocol.DeviceID, now time.Time) bool {
	body, known := a.Devices[device]
	return known && protocol.Certificate{CertificateBody: body}.ValidAt(now)
}

type stagedState struct {
	State protocol.DeviceState `json:"state"`
	Until int64                `json:"until"`
}

type storedProfile struct {
	UpdatedAt int64          `json:"updated_at"`
	Result    jsontext.Value `json:"result"` // a protocol.ProfileResult
}

// Config is the operator's policy.
type Config struct {
	// Registration is one of protocol's Registration constants.
	Registration string
	// Token is the one in the relay's own link. It admits any number of accounts.
	Token []byte
	// MaxAccounts is 0 for no limit.
	MaxAccounts int
	// VisitorsCreate lets accounts that live elsewhere create groups and channels.
	VisitorsCreate bool
	// Shared keeps challenges in the store, for the other processes that serve the relay.
	Shared bool
}

// Service is safe for concurrent use.
type Service struct {
	module.Env
	cfg    Config
	mesh   *mesh.Mesh
	routes *routes.Table

	call func(context.Context, homeCall) (jsontext.Value, error)

	homes module.Memo[Account]
	// endorsers holds, by the hash of a grant, a device whose signature on it has verified.
	endorsers *lru.Cache[[sha256.Size]byte, protocol.DeviceID]

	challenges *lru.Cache[string, challenge]
	// seen holds the newest device state that other relays gave for an account.
	seen   *lru.Cache[protocol.AccountID, stateMark]
	seenMu sync.Mutex
	// askers holds the relays that lately asked whether a device is current.
	askers   *lru.Cache[deviceParams, []asker]
	askersMu sync.Mutex
	// changes counts the hints that some device may have been removed.
	changes atomic.Int64
}

const maxCached = 1 << 16

// New registers the account methods, for clients and for other relays.
func New(env module.Env, m *mesh.Mesh, table *routes.Table, cfg Config) *Service {
	s := &Service{Env: env, cfg: cfg, mesh: m, routes: table, homes: module.NewMemo(accounts)}
	s.call = mesh.OnLeader(m, "home.call", s.callRelay)
	// A cache fails only without a size.
	s.endorsers, _ = lru.New[[sha256.Size]byte, protocol.DeviceID](maxCached)
	s.challenges, _ = lru.New[string, challenge](maxCached)
	s.seen, _ = lru.New[protocol.AccountID, stateMark](maxCached)
	s.askers, _ = lru.New[deviceParams, []asker](maxCached)

	api.Handle(env.API, protocol.AuthChallenge, api.Public, s.challenge)
	api.Handle(env.API, protocol.AuthDeviceVerify, api.Public, s.verifyDevice)
	api.Handle(env.API, protocol.AuthAccountVerify, api.Public, s.verifyAccount)
	api.Handle(env.API, protocol.AccountAdmit, api.AccountSession, s.admit)
	api.Handle(env.API, protocol.AccountInvite, api.DeviceSession, s.invite)
	api.Handle(env.API, protocol.DeviceStatePublish, api.AnySession, s.publishState)
	api.Handle(env.API, protocol.DeviceStateResolve, api.AnySession, s.resolveState)
	api.Handle(env.API, protocol.DeviceStateQuery, api.DeviceSession, s.queryState)
	env.API.Forms(protocol.DeviceStateResolve.Name, stateForm)
	api.Handle(env.API, protocol.ProfilePublish, api.DeviceSession, s.publishProfile)
	api.Handle(env.API, protocol.ProfileResolve, api.DeviceSession, s.resolveProfile)
	api.Handle(env.API, protocol.RoutePublish, api.AccountSession, s.publishRoute)
	api.Handle(env.API, protocol.RouteResolve, api.Public, s.resolveRoute)

	mesh.Handle(m, protocol.DeviceStateResolve.Name, s.serveState)
	mesh.Handle(m, protocol.ProfileResolve.Name, s.serveProfile)
	mesh.Handle(m, methodDeviceStatus, s.serveDeviceStatus)
	mesh.Listen(m, notifyDeviceStatus, s.deviceStatusChanged)
	table.OnChange(s.routeChanged)
	return s
}

// Home returns an account of which this relay is the current home. Otherwise it
// refuses with route_stale, target_not_local or invalid_state.
func (s *Service) Home(r relaystore.Reader, id protocol.AccountID) (Account, error) {
	known, err := s.routes.Known(r, id)
	if err != nil {
		return Account{}, err
	}
	account, err := s.homes.Get(r, string(id))
	home, unusable := known.Home(s.Now())
	switch {
	case err != nil:
		return Account{}, err
	case known.Conflict:
		return Account{}, unusable
	case unusable == nil && home != s.ID:
		return Account{}, protocol.Errorf(protocol.RouteStale, "the account lives on another relay")
	case unusable != nil || !account.Resident:
		return Account{}, protocol.Errorf(protocol.TargetNotLocal, "this relay is not known to be the account's home")
	}
	return account, nil
}

// Sender is [Service.Home] for the caller of a write, whose device must still
// be current inside the transaction.
func (s *Service) Sender(r relaystore.Reader, caller api.Session) (Account, error) {
	account, err := s.Home(r, caller.Account)
	if err == nil && !account.IsCurrent(caller.Device, s.Now()) {
		err = protocol.Errorf(protocol.Unauthorized, "the device is no longer one of the account's")
	}
	return account, err
}

// RequireHome refuses, as forbidden, an account that does not live here.
func (s *Service) RequireHome(r relaystore.Reader, id protocol.AccountID) error {
	_, err := s.Home(r, id)
	if protocol.CodeOf(err).Routing() {
		return protocol.Errorf(protocol.Forbidden, "only accounts that live on this relay may do this").Because(protocol.ReasonNotHome)
	}
	return err
}

// MayCreate refuses an account that may not create a group or channel here.
func (s *Service) MayCreate(r relaystore.Reader, id protocol.AccountID) error {
	if s.cfg.VisitorsCreate {
		return nil
	}
	return s.RequireHome(r, id)
}

// MayMessage is [module.Host.MayMessage].
func (s *Service) MayMessage(r relaystore.Reader, from, to protocol.AccountID, auth protocol.Authorization) error {
	account, err := s.Home(r, to)
	if err != nil || from == to {
		return err
	}
	return s.Authorize(auth, from, to, account)
}

// Devices is [module.Host.Devices].
func (s *Service) Devices(r relaystore.Reader, id protocol.AccountID) (protocol.Devices, error) {
	account, err := s.Home(r, id)
	return account.Current(s.Now()), err
}

// EverLivedHere reports whether this relay is or was the account's home.
func EverLivedHere(r relaystore.Reader, id protocol.AccountID) (bool, error) {
	_, found, err := accounts.Get(r, string(id))
	return found, err
}

// atHome reads something of an account of which this relay must be the home.
func atHome[T any](ctx context.Context, s *Service, id protocol.AccountID, fn func(relaystore.Reader, Account) (T, error)) (T, error) {
	return module.View(ctx, s.Store, func(r relaystore.Reader) (none T, _ error) {
		if err := s.Network.CheckAccount(id); err != nil {
			return none, err
		}
		account, err := s.Home(r, id)
		if err != nil {
			return none, err
		}
		return fn(r, account)
	})
}
