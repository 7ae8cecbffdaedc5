// Package mail carries messages between accounts: it takes them from senders,
// delivers them durably and in order to their recipients' homes, and keeps each
// account's timeline.
package mail

import (
	"crypto/sha256"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/accounts"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/mesh"
	"github.com/godwit-im/godwit/relay/internal/routes"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	methodDeliver = "message.deliver"

	// resultGrace keeps a result a little past its retention, so that it outlives
	// both the delivery deadline and any replay that the age limit would let in.
	resultGrace = 24 * time.Hour
)

// Blocks decides whether a message is dropped because its recipient has blocked the sender. current
// tells which devices are the recipient's.
type Blocks interface {
	Drops(tx relaystore.Tx, owner, sender protocol.AccountID, current func(protocol.DeviceID) bool, now time.Time) (bool, error)
}

// Service is safe for concurrent use.
type Service struct {
	core.Env
	quotas   Quotas
	mesh     *mesh.Mesh
	routes   *routes.Table
	accounts *accounts.Directory
	blocks   Blocks
	appended core.Appended

	// signers holds the hashes of certificates that have been verified.
	signers *lru.Cache[[sha256.Size]byte, struct{}]
	// reservations holds each [attempt.Reservation] that was never acted on.
	reservations sync.Map
	probes       probes
}

// New registers the message methods, for clients and for other relays. appended is told of each timeline entry.
func New(env core.Env, m *mesh.Mesh, table *routes.Table, directory *accounts.Directory, blocks Blocks, appended core.Appended, quotas Quotas) *Service {
	s := &Service{Env: env, quotas: quotas, mesh: m, routes: table, accounts: directory, blocks: blocks, appended: appended}
	s.signers, _ = lru.New[[sha256.Size]byte, struct{}](1 << 14) // fails only without a size
	s.probes.running = map[protocol.RelayID]*probe{}

	api.Handle(env.API, protocol.MessageSend, api.DeviceSession, s.send)
	api.Handle(env.API, protocol.MessageBatch, api.DeviceSession, s.sendBatch)
	api.Handle(env.API, protocol.MessageStatus, api.DeviceSession, s.status)
	api.Handle(env.API, protocol.TimelineSync, api.DeviceSession, s.sync)
	env.API.Details(protocol.NotifyTimeline, s.stream)
	mesh.Handle(m, methodDeliver, s.serveDeliver)
	mesh.Handle(m, protocol.LaneDeliver, s.serveLane)
	m.OnConnected(s.probes.nudge)
	table.OnChange(s.routeChanged)
	return s
}

// messageKey is the logical key of a message, by which repeats are known.
func messageKey(from protocol.AccountID, id protocol.MessageID) string {
	return string(from) + "/" + string(id)
}

// checkAge refuses an envelope from the future, or one past the delivery age
// limit, which is the retention.
func (s *Service) checkAge(e protocol.Envelope, now time.Time) error {
	switch {
	case e.CreatedAt > now.Add(protocol.ClockTolerance).Unix():
		return protocol.Errorf(protocol.ClockSkew, "the message is dated in the future")
	case e.CreatedAt <= now.Add(-s.Retention).Unix():
		return protocol.Errorf(protocol.MessageExpired, "the message is too old to be delivered")
	}
	return nil
}

var errConflict = protocol.Errorf(protocol.StateConflict, "this message ID was already used for another request")
