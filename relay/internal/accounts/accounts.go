// Package accounts serves the accounts that live on a relay, and answers for those that live
// elsewhere by asking their homes.
//
// [Directory] reads who lives here, [Forwarder] asks other homes, [DeviceChecker] follows the removal
// of devices, [ServeSignIn] starts sessions, and [Service] admits accounts and keeps what they publish.
package accounts

import (
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/godwit-im/godwit/internal/devicewire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/mesh"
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
}

// Capabilities are those that [Service] and signing in add to the descriptor.
var Capabilities = []string{devicewire.CapRestore, protocol.CapSharedToken, protocol.CapPipeline}

// Service admits accounts, and keeps their device states, profiles and routes. It is safe for concurrent use.
type Service struct {
	core.Env
	cfg       Config
	mesh      *mesh.Mesh
	routes    *routes.Table
	directory *Directory
	forwarder *Forwarder

	// seen holds the newest device state that other relays gave for an account.
	seen   *lru.Cache[protocol.AccountID, stateMark]
	seenMu sync.Mutex
}

func newCache[K comparable, V any]() *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](1 << 16) // fails only without a size
	return cache
}

// New registers the account methods, for clients and for other relays.
func New(env core.Env, m *mesh.Mesh, table *routes.Table, directory *Directory, forwarder *Forwarder, cfg Config) *Service {
	s := &Service{
		Env: env, cfg: cfg, mesh: m, routes: table, directory: directory, forwarder: forwarder,
		seen: newCache[protocol.AccountID, stateMark](),
	}
	api.Handle(env.API, protocol.AccountAdmit, api.AccountSession, s.admit)
	api.Handle(env.API, protocol.AccountInvite, api.DeviceSession, s.invite)
	api.Handle(env.API, protocol.TokenShare, api.DeviceSession, s.shareToken)
	api.Handle(env.API, protocol.TokenEnd, api.Public, s.endSharedToken)
	api.Handle(env.API, protocol.DeviceStatePublish, api.AnySession, s.publishState)
	api.Handle(env.API, protocol.DeviceStateResolve, api.AnySession, s.resolveState)
	api.Handle(env.API, protocol.DeviceStateQuery, api.DeviceSession, s.queryState)
	env.API.Forms(protocol.DeviceStateResolve.Name, stateForm)
	api.Handle(env.API, protocol.ProfilePublish, api.DeviceSession, s.publishProfile)
	api.Handle(env.API, protocol.ProfileResolve, api.DeviceSession, s.resolveProfile)
	api.Handle(env.API, protocol.RoutePublish, api.AccountSession, s.publishRoute)
	api.Handle(env.API, protocol.RouteResolve, api.Public, s.resolveRoute)
	// By these two, an account's devices give back what a restore has lost.
	api.Handle(env.API, devicewire.AccountOffer, api.Public, s.takeOffer)
	api.Handle(env.API, devicewire.AccountReturn, api.AccountSession, s.readmit)

	mesh.Handle(m, protocol.DeviceStateResolve.Name, s.serveState)
	mesh.Handle(m, protocol.ProfileResolve.Name, s.serveProfile)
	table.OnChange(s.routeChanged)
	return s
}

// EverLivedHere reports whether this relay is or was the account's home.
func EverLivedHere(r relaystore.Reader, id protocol.AccountID) (bool, error) {
	_, found, err := accounts.Get(r, string(id))
	return found, err
}
