package grouphost

import (
	"context"
	"fmt"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	kind       = "group"       // of the timelines, the lock scopes and the topics
	timerKind  = "group.timer" // logs whose entries expire with an application or a recovery request
	classAdmin = 1             // every event but a message
)

// The tables, with their keys.
const (
	headers      relaystore.Table[header]               = "group.header"      // group
	states       relaystore.Table[group.State]          = "group.state"       // group
	members      relaystore.Table[member]               = "group.member"      // group/account
	memberships  relaystore.Table[group.ID]             = "group.membership"  // account/group
	created      relaystore.Table[group.ID]             = "group.created"     // account/group, while it is open
	certificates relaystore.Table[protocol.Certificate] = "group.certificate" // group/device
	secrets      relaystore.Table[epochSecret]          = "group.secret"      // group/epoch
	boxes        relaystore.Table[clientBox]            = "group.box"         // group/account/epoch
	stagings     relaystore.Table[staging]              = "group.staging"     // group
	stagedBoxes  relaystore.Table[group.Box]            = "group.staged"      // group/account
	invites      relaystore.Table[group.InviteStatus]   = "group.invite"      // group/invite, while it works
	inviteEnds   relaystore.Table[inviteEnd]            = "group.invite.end"  // group/invite
	applications relaystore.Table[application]          = "group.application" // group/account
	recoveries   relaystore.Table[recovery]             = "group.recovery"    // group/account
	receipts     relaystore.Table[receipt]              = "group.receipt"     // account/message
	usage        relaystore.Table[int64]                = "group.usage"       // group/account: bytes of retained messages
	wakeRequests relaystore.Table[wakeRequest]          = "group.wake"        // group/account, of members only
)

func key[A, B ~string](a A, b B) string { return string(a) + "/" + string(b) }

func epochKey(prefix string, epoch int64) string { return fmt.Sprintf("%s/%016x", prefix, epoch) }

func under[T ~string](prefix T) relaystore.Keys { return relaystore.Keys{Prefix: string(prefix) + "/"} }

// header is all that a message needs to know of its group.
type header struct {
	Creator protocol.AccountID `json:"creator"`
	Epoch   int64              `json:"epoch"`
	Closed  bool               `json:"closed,omitzero"`
	// KeepUntil is when the last message so far expires. Replaced keys are kept as long.
	KeepUntil    int64 `json:"keep_until"`
	ChainBytes   int64 `json:"chain_bytes"`
	MessageBytes int64 `json:"message_bytes"`
	// Leap is the sequence and the epoch from which the group went on after the host had last gone back.
	Leap int64 `json:"leap,omitzero"`
	// Restored is set from a restore until somebody adds a new operation to the chain.
	Restored bool `json:"restored,omitzero"`
	// Wakes is set if any member may have asked to be woken.
	Wakes bool `json:"wakes,omitzero"`
}

// member exists exactly while its account is in the group's state.
type member struct {
	// BoxEpoch is the epoch from which its present client-secret box counts.
	BoxEpoch int64                        `json:"box_epoch"`
	Devices  map[protocol.DeviceID]device `json:"devices"`
	// Since is set if a replay has brought the member back. Its devices read from that leap on.
	Since int64 `json:"since,omitzero"`
	// Replayed is the last leap after which it has offered its chain.
	Replayed int64 `json:"replayed,omitzero"`
}

// device is what one of a member's devices may read.
type device struct {
	Messages group.Access `json:"messages"`
	Keys     group.Access `json:"keys"`
	// Given is one more than the latest epoch whose relay secret it has been handed.
	Given int64 `json:"given,omitzero"`
}

var errNoGroup = protocol.Errorf(protocol.NotFound, "this relay does not host that group")

// view is one group in one snapshot.
type view struct {
	*Service
	header
	r   relaystore.Reader
	id  group.ID
	now time.Time
}

// change is one group in one transaction.
type change struct {
	view
	tx relaystore.Tx
}

func (h *Service) open(r relaystore.Reader, id group.ID) (view, error) {
	head, found, err := headers.Get(r, string(id))
	if err == nil && !found {
		err = errNoGroup
	}
	return view{h, head, r, id, h.Now()}, err
}

func read[T any](ctx context.Context, h *Service, id group.ID, fn func(view) (T, error)) (T, error) {
	return core.View(ctx, h.Store, func(r relaystore.Reader) (result T, err error) {
		v, err := h.open(r, id)
		if err != nil {
			return result, err
		}
		return fn(v)
	})
}

func scope[T ~string](id T) string { return kind + "/" + string(id) }

// write runs fn with the group, and any further scopes, locked. It stores the header if fn changed it.
func (h *Service) write(ctx context.Context, id group.ID, fn func(*change) error, also ...string) error {
	return h.Store.Update(ctx, append(also, scope(id)), func(tx relaystore.Tx) error {
		v, err := h.open(tx, id)
		if err != nil {
			return err
		}
		c := &change{v, tx}
		if err := fn(c); err != nil || c.header == v.header {
			return err
		}
		return headers.Put(tx, string(id), c.header)
	})
}

func (v view) timeline() relaystore.Log { return relaystore.Log{Kind: kind, ID: string(v.id)} }
func (v view) timers() relaystore.Log   { return relaystore.Log{Kind: timerKind, ID: string(v.id)} }
func (v view) topic() api.Topic         { return api.Topic{Kind: kind, ID: string(v.id)} }

// state costs as much as the group has members.
func (v view) state() (group.State, error) { return v.decoded.get(v.r, v.id) }

// stateFor returns the state and the role of an account that must be a member.
func (v view) stateFor(account protocol.AccountID) (group.State, group.Role, error) {
	s, err := v.state()
	if err != nil {
		return s, "", err
	}
	m, err := s.Member(account)
	return s, m.Role, err
}

// member returns a current member's record. The refusal of anyone else says where they stand.
func (v view) member(account protocol.AccountID) (member, error) {
	m, found, err := members.Get(v.r, key(v.id, account))
	if err != nil || found {
		return m, err
	}
	if a, applied, err := applications.Get(v.r, key(v.id, account)); err != nil {
		return m, err
	} else if applied {
		return m, v.applicationState(a)
	}
	_, _, err = v.stateFor(account)
	return m, protocol.First(err, group.ErrNotMember)
}

func (v view) checkOpen() error {
	if v.Closed {
		return group.ErrClosed
	}
	return nil
}

// notify tells subscribers that a list has changed.
func (c *change) notify(method string, only []protocol.AccountID) {
	api.Notify(c.tx, api.Notice{Topic: c.topic(), Method: method, Params: protocol.MustEncode(group.Ref{Group: c.id}), Only: only})
}

// notifyAccess tells an account, subscribed or not, that its membership has changed.
func (c *change) notifyAccess(account protocol.AccountID) {
	api.Notify(c.tx, api.Notice{
		Topic: api.AccountTopic(account), Method: group.NotifyAccess, Key: string(c.id),
		Params: protocol.MustEncode(group.Ref{Group: c.id}),
	})
}
