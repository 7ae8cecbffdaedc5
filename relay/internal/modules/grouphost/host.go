// Package grouphost is the relay's side of group.host.v1: private groups, each one log of signed
// administration events and encrypted messages.
//
// Every write locks its group, so roles, the chain's head and the epoch are judged in the
// transaction that appends the event. A message touches only the group's header and its sender's
// records, so its cost does not grow with the number of members.
package grouphost

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/internal/hostwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/hosting"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// limits bounds what a host takes on. Nothing is evicted to stay within them: writes are refused.
type limits struct {
	groups        int   // open ones that one account has created
	members       int64 // of one group
	bans          int
	invites       int // working ones, of one group
	memberInvites int // working ones, of one ordinary member
	applications  int
	subscriptions int   // of one connection
	chainBytes    int64 // of one group's administration events, which are kept for good
	messageBytes  int64 // of one group's retained messages
	senderBytes   int64 // of one member's part of them

	inviteLife, recoveryLife, stagingLife time.Duration
}

var defaultLimits = limits{
	groups:        100,
	members:       1000,
	bans:          5000,
	invites:       1000,
	memberInvites: 50,
	applications:  1000,
	subscriptions: 1000,
	chainBytes:    64 << 20,
	messageBytes:  1 << 30,
	senderBytes:   128 << 20,
	inviteLife:    90 * 24 * time.Hour,
	recoveryLife:  14 * 24 * time.Hour,
	stagingLife:   time.Hour,
}

const (
	// pageBytes keeps an answer, with its envelope, within one WebSocket message.
	pageBytes = protocol.MaxFrameSize - 32<<10
	// maxEventSize leaves a page room for the event's certificate.
	maxEventSize = pageBytes - 16<<10
	// maxPendingSize bounds an invite, an application or a recovery request.
	maxPendingSize = 16 << 10
	// maxPageItems bounds a page of a list or of keys, and maxPageEvents one of the timeline.
	maxPageItems, maxPageEvents = 500, 1024
)

// Capabilities are those that the module adds to the descriptor.
var Capabilities = []string{protocol.CapGroupHost, group.Capability, group.CapReplay, hostwire.CapSurvey, hostwire.CapWindow}

// Accounts is what the module needs of the accounts' directory.
type Accounts interface {
	MayCreate(relaystore.Reader, protocol.AccountID) error
	Devices(relaystore.Reader, protocol.AccountID) (protocol.Devices, error)
}

// Service is the module.
type Service struct {
	core.Env
	accounts Accounts
	embedded bool
	limits   limits
	started  time.Time
	decoded  stateCache
}

// New registers the module's methods. embedded says that the relay starts and stops with a client.
func New(env core.Env, accounts Accounts, embedded bool) *Service {
	return newService(env, accounts, embedded, defaultLimits)
}

func newService(env core.Env, accounts Accounts, embedded bool, l limits) *Service {
	h := &Service{env, accounts, embedded, l, env.Now(), newStateCache()}
	handleWrite(h, group.MethodCreate, h.create)
	handle(h, group.MethodResolve, h.resolve)
	handle(h, group.MethodSync, h.sync)
	handle(h, group.MethodKeySync, h.syncKeys)
	handle(h, group.MethodSend, h.send)
	hosting.ServeWindows(env, hostwire.SendToGroup, h.sendAll)
	handle(h, group.MethodReplay, h.replay)
	handleWrite(h, group.MethodSubscribe, h.subscribe)
	h.serveSurveys()

	handleWrite(h, group.MethodInviteCreate, h.createInvite)
	handle(h, group.MethodInviteResolve, h.resolveInvite)
	handle(h, group.MethodInviteList, h.listInvites)
	handleWrite(h, group.MethodInviteRevoke, h.revokeInvite)

	handleWrite(h, group.MethodApplicationSubmit, h.submitApplication)
	handle(h, group.MethodApplicationList, h.listApplications)
	handleWrite(h, group.MethodApplicationApprove, h.approveApplications)
	handleWrite(h, group.MethodApplicationReject, h.rejectApplications)

	handle(h, group.MethodRecoverySubmit, h.submitRecovery)
	handle(h, group.MethodRecoveryList, h.listRecoveries)
	handleWrite(h, group.MethodRecoveryApprove, h.approveRecoveries)
	handleWrite(h, group.MethodRecoveryReject, h.rejectRecoveries)

	handle(h, group.MethodRotationPrepare, h.prepareRotation)
	handleWrite(h, group.MethodRotationCommit, h.commitRotation)

	for _, method := range []protocol.Method{
		group.MethodUpdate, group.MethodRoleUpdate, group.MethodTransfer, group.MethodClose,
		group.MethodLeave, group.MethodRemove, group.MethodBan, group.MethodUnban,
	} {
		handleWrite(h, method, func(ctx context.Context, call *api.Call, op group.Operation) error {
			return h.administer(ctx, call, method, op, (*change).applyPlain)
		})
	}
	return h
}

// Announce returns l with the limits on groups, for relay.info.
func (h *Service) Announce(l protocol.Limits) protocol.Limits {
	l.GroupMessageRetention = h.RetentionSeconds()
	l.MaxGroupMembers = h.limits.members
	l.MaxGroupSubscriptions = new(int64(h.API.SubscriptionLimit(h.limits.subscriptions)))
	l.MaxGroupInviteTTL = int64(h.limits.inviteLife / time.Second)
	return l
}

func handle[P, R any](h *Service, method protocol.Method, fn func(context.Context, *api.Call, P) (R, error)) {
	api.Handle(h.API, method, api.DeviceSession, fn)
}

func handleWrite[P any](h *Service, method protocol.Method, fn func(context.Context, *api.Call, P) error) {
	handle(h, method, func(ctx context.Context, call *api.Call, p P) (protocol.None, error) {
		return protocol.None{}, fn(ctx, call, p)
	})
}

// checkServable refuses an object, or its signer's certificate, that could be stored but never
// handed out again: one too large for a page, or nested too deeply for its place in an answer.
// Either would stop every member's reading at that point.
func checkServable(call *api.Call, doc protocol.Doc, maxSize int) error {
	if len(doc) > maxSize {
		return protocol.Errorf(protocol.RequestTooLarge, "the object has %d bytes; this relay's limit is %d", len(doc), maxSize)
	}
	for _, stored := range []protocol.Doc{doc, call.Certificate.JSON()} {
		if _, err := protocol.Canonical([]byte("[[[[" + string(stored) + "]]]]")); err != nil {
			return protocol.Errorf(protocol.BadRequest, "the object is nested too deeply to be handed out again")
		}
	}
	return nil
}

func conflict(message string) *protocol.Error {
	return protocol.Errorf(protocol.StateConflict, "%s", message)
}

func overQuota(what string, limit int64) error {
	return protocol.Errorf(protocol.RateLimited, "this relay's limit of %d %s has been reached", limit, what)
}
