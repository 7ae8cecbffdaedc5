// Package uploads is the relay's side of godwit.upload.v1. Content lies in the relay's store in
// chunks, so any process can serve it, and no request holds more than one chunk in memory.
package uploads

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/godwit-im/godwit/internal/uploadwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// The limits of a relay whose operator has set none, in bytes.
const (
	// defaultMaxUpload is a file of 100 MiB and what encrypting it adds.
	defaultMaxUpload = 100<<20 + 16
	defaultQuota     = 2 << 30
	defaultSpace     = 20 << 30
)

const (
	day = 24 * time.Hour
	// leastCharge is what the smallest upload counts as, since each has records of its own.
	leastCharge = 4 << 10
	// spaceScope locks the space that all uploads share, and is its key.
	spaceScope = "upload.space"
)

// The tables, with their keys.
const (
	uploads relaystore.Table[upload]        = "upload"       // ID
	due     relaystore.Table[uploadwire.ID] = "upload.due"   // [upload.dueKey]
	labels  relaystore.Table[uploadwire.ID] = "upload.label" // [labelKey]
	usage   relaystore.Table[int64]         = "upload.usage" // account/day, or spaceScope
	chunks                                  = "upload.chunk" // [chunkKey]
)

type upload struct {
	ID        uploadwire.ID      `json:"id"`
	Account   protocol.AccountID `json:"account"`
	Device    protocol.DeviceID  `json:"device"`
	TokenHash protocol.Digest    `json:"token_hash"`
	Size      int64              `json:"size"`
	Received  int64              `json:"received"`
	// Until is when it ends as things stand. It becomes KeepUntil once all has been received.
	Until     int64 `json:"until"`
	KeepUntil int64 `json:"keep_until"`
	// Channel is the one that its lease named, whose writers may delete it.
	Channel channel.ID `json:"channel_id,omitzero"`
	// Unwanted is set if it is for someone who has blocked the account. Its content is taken, and not stored.
	Unwanted bool `json:"unwanted,omitzero"`
}

func scopeOf(id uploadwire.ID) string { return "upload/" + string(id) }

func chunkKey(id uploadwire.ID, offset int64) string {
	return fmt.Sprintf("%s/%08x", id, offset/uploadwire.ChunkSize)
}

func labelKey(account protocol.AccountID, label protocol.Key32) string {
	return string(account) + "/" + protocol.Bytes(label[:]).String()
}

func (u upload) dueKey() string { return fmt.Sprintf("%016x/%s", u.Until, u.ID) }

func (u upload) finished() bool { return u.Received == u.Size }

// endAt stores u with another end.
func (u upload) endAt(tx relaystore.Tx, until int64) error {
	err := due.Delete(tx, u.dueKey())
	u.Until = until
	return errors.Join(err, due.Put(tx, u.dueKey(), u.ID), uploads.Put(tx, string(u.ID), u))
}

// Rooms refuse an account that may not write in a hosted chat.
type Rooms struct {
	Group   func(relaystore.Reader, group.ID, protocol.AccountID) error
	Channel func(relaystore.Reader, channel.ID, protocol.AccountID) error
}

// Capabilities are those that the module adds to the descriptor.
var Capabilities = []string{uploadwire.Capability, uploadwire.ModerateCapability}

// Accounts is what the module needs of the accounts' directory.
type Accounts interface {
	RequireHome(relaystore.Reader, protocol.AccountID) error
	MayMessage(r relaystore.Reader, from, to protocol.AccountID, auth protocol.Authorization) error
}

// Blocks knows whether a home account has blocked a sender.
type Blocks interface {
	Blocks(r relaystore.Reader, owner, sender protocol.AccountID) (bool, error)
}

// Limits are the operator's, in bytes, or 0 for the defaults: one upload, an account's in a day, and
// all that are stored.
type Limits struct{ MaxUpload, Quota, Space int64 }

// Service is the module.
type Service struct {
	core.Env
	accounts Accounts
	blocks   Blocks
	rooms    Rooms
	limits   Limits
	// recent has the chunks that were last served, by key. A client on a slow link asks for one in many ranges.
	recent *lru.Cache[string, []byte]
}

const recentChunks = 4

// New registers the module's methods and routes.
func New(env core.Env, accounts Accounts, blocks Blocks, rooms Rooms, limits Limits) *Service {
	recent, _ := lru.New[string, []byte](recentChunks) // the size is valid
	h := &Service{env, accounts, blocks, rooms, limits, recent}
	api.Handle(env.API, uploadwire.MethodLease, api.DeviceSession, h.lease)
	api.Handle(env.API, uploadwire.MethodStatus, api.DeviceSession, h.status)
	api.Handle(env.API, uploadwire.MethodFind, api.DeviceSession, h.labelled)
	api.Handle(env.API, uploadwire.MethodDelete, api.DeviceSession, h.delete)
	api.Handle(env.API, uploadwire.MethodModerate, api.DeviceSession, h.moderate)
	const path = protocol.BasePath + uploadwire.ContentPath + "{relay}/{id}"
	api.Raw(env.API, "PUT "+path, h.receive)
	api.Raw(env.API, "GET "+path, h.serve)
	return h
}

func (h *Service) lease(ctx context.Context, call *api.Call, p uploadwire.LeaseParams) (uploadwire.Lease, error) {
	now := h.Now()
	lease := uploadwire.Lease{
		ID: uploadwire.NewID(), Token: protocol.Key32(protocol.Random(32)),
		ExpiresAt: now.Add(day).Unix(), KeepUntil: now.Add(day + h.Retention).Unix(),
	}
	if limit := cmp.Or(h.limits.MaxUpload, defaultMaxUpload); p.Size > limit {
		return lease, protocol.Errorf(protocol.RequestTooLarge, "this upload has %s, and the relay takes at most %s", amount(p.Size), amount(limit))
	}
	return lease, h.Store.Update(ctx, []string{spaceScope}, func(tx relaystore.Tx) error {
		if err := h.authorize(tx, call.Account, p.Right); err != nil {
			return err
		}
		u := upload{
			ID: lease.ID, Account: call.Account, Device: call.Device, TokenHash: sha256.Sum256(lease.Token[:]),
			Size: p.Size, KeepUntil: lease.KeepUntil, Channel: p.Channel,
		}
		var err error
		u.Unwanted, err = h.unwanted(tx, call.Account, p.Right)
		if err != nil {
			return err
		}
		if err := h.charge(tx, u, now); err != nil {
			return err
		}
		if p.Label != nil {
			if err := labels.PutUntil(tx, labelKey(call.Account, *p.Label), lease.ID, time.Unix(lease.KeepUntil, 0)); err != nil {
				return err
			}
		}
		return u.endAt(tx, lease.ExpiresAt)
	})
}

func (h *Service) authorize(r relaystore.Reader, account protocol.AccountID, right uploadwire.Right) error {
	switch err := h.accounts.RequireHome(r, account); {
	case protocol.CodeOf(err) != protocol.Forbidden:
		return err
	case right.Group != "":
		return h.rooms.Group(r, right.Group, account)
	case right.Channel != "":
		return h.rooms.Channel(r, right.Channel, account)
	case !right.Grant.IsZero():
		return h.accounts.MayMessage(r, account, right.Grant.Grantor, protocol.Authorization{Grant: right.Grant})
	default:
		return err
	}
}

// unwanted reports whether an upload that is authorized rests on the grant of someone who has blocked the account.
func (h *Service) unwanted(r relaystore.Reader, account protocol.AccountID, right uploadwire.Right) (bool, error) {
	if right.Grant.IsZero() || right.Group != "" || right.Channel != "" || h.accounts.RequireHome(r, account) == nil {
		return false, nil
	}
	return h.blocks.Blocks(r, right.Grant.Grantor, account)
}

// space is what an upload takes of the relay's space.
func (u upload) space() int64 {
	if u.Unwanted {
		return leastCharge
	}
	return max(u.Size, leastCharge)
}

// charge counts an upload against its account's quota for the day, in UTC, and against the relay's space.
func (h *Service) charge(tx relaystore.Tx, u upload, now time.Time) error {
	size := max(u.Size, leastCharge)
	today, midnight := string(u.Account)+"/"+now.UTC().Format(time.DateOnly), now.Truncate(day).Add(day)
	used, _, err := usage.Get(tx, today)
	held, _, spaceErr := usage.Get(tx, spaceScope)
	switch quota, space := cmp.Or(h.limits.Quota, defaultQuota), cmp.Or(h.limits.Space, defaultSpace); {
	case err != nil || spaceErr != nil:
		return errors.Join(err, spaceErr)
	case used+size > quota:
		return protocol.Errorf(protocol.RateLimited, "this upload has %s, and %s of the daily quota of %s is used", amount(size), amount(used), amount(quota)).
			Because(uploadwire.ReasonQuota).After(midnight.Sub(now))
	case held+size > space:
		return protocol.Errorf(protocol.RateLimited, "this upload has %s, and the relay holds %s of the %s that it allows", amount(size), amount(held), amount(space)).
			Because(uploadwire.ReasonSpace).After(time.Hour)
	}
	return errors.Join(usage.PutUntil(tx, today, used+size, midnight), usage.Put(tx, spaceScope, held+u.space()))
}

func amount(bytes int64) string {
	if bytes < 1<<20 {
		return fmt.Sprintf("%d bytes", bytes)
	}
	return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
}

var errNoUpload = protocol.Errorf(protocol.NotFound, "this relay has no such upload; it may have expired")

// find returns an upload that has not ended, if allow accepts it.
func (h *Service) find(r relaystore.Reader, id uploadwire.ID, allow func(upload) bool) (upload, error) {
	u, found, err := uploads.Get(r, string(id))
	if err == nil && (!found || h.Now().Unix() >= u.Until || !allow(u)) {
		err = errNoUpload
	}
	return u, err
}

func ownedBy(call *api.Call) func(upload) bool {
	return func(u upload) bool { return u.Account == call.Account }
}

func (h *Service) status(ctx context.Context, call *api.Call, p uploadwire.Params) (uploadwire.Status, error) {
	u, err := core.View(ctx, h.Store, func(r relaystore.Reader) (upload, error) { return h.find(r, p.ID, ownedBy(call)) })
	return uploadwire.Status{Received: u.Received}, err
}

func (h *Service) labelled(ctx context.Context, call *api.Call, p uploadwire.FindParams) (uploadwire.Found, error) {
	u, err := core.View(ctx, h.Store, func(r relaystore.Reader) (upload, error) {
		id, _, err := labels.Get(r, labelKey(call.Account, p.Label))
		if err != nil {
			return upload{}, err
		}
		return h.find(r, id, upload.finished)
	})
	return uploadwire.Found{ID: u.ID, Size: u.Size}, err
}
