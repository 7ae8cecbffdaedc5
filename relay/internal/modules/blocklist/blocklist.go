// Package blocklist is the relay's side of godwit.blocks.v1: whose messages a home account does not want.
package blocklist

import (
	"context"
	"errors"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	// Table names the records, which a restored relay must not have: they may have been lifted since.
	Table   = "blocks"
	entries = relaystore.Table[entry](Table) // by account and tag

	// life outlasts a route, so a list goes only after its account has.
	life    = 500 * 24 * time.Hour
	renewal = 100 * 24 * time.Hour
)

// Capabilities are those that the module adds to the descriptor.
var Capabilities = []string{protocol.CapBlockList}

// Accounts is what the module needs of the accounts' directory.
type Accounts interface {
	RequireHome(relaystore.Reader, protocol.AccountID) error
	Devices(relaystore.Reader, protocol.AccountID) (protocol.Devices, error)
}

// Service is the module.
type Service struct {
	core.Env
	accounts Accounts
}

// New registers the module's method.
func New(env core.Env, accounts Accounts) *Service {
	s := &Service{env, accounts}
	api.Handle(env.API, protocol.BlockListPut, api.DeviceSession, s.put)
	return s
}

func (s *Service) put(ctx context.Context, call *api.Call, p protocol.BlockList) (protocol.BlockListResult, error) {
	return core.Update(ctx, s.Store, []string{string(call.Account)}, func(tx relaystore.Tx) (none protocol.BlockListResult, _ error) {
		l, err := s.listOf(tx, call.Account)
		if err := protocol.First(s.accounts.RequireHome(tx, call.Account), err); err != nil {
			return none, err
		}
		return l.merge(tx, call.Device, p.Blocks, s.Now())
	})
}

func (s *Service) listOf(r relaystore.Reader, owner protocol.AccountID) (accountList, error) {
	devices, err := s.accounts.Devices(r, owner)
	return accountList{s.ID, owner, func(id protocol.DeviceID) bool {
		_, current := devices[id]
		return current
	}}, err
}

// Blocks reports whether a home account has blocked a sender.
func (s *Service) Blocks(r relaystore.Reader, owner, sender protocol.AccountID) (bool, error) {
	l, err := s.listOf(r, owner)
	if err != nil {
		return false, err
	}
	return l.blocks(r, sender)
}

// Drops is [Service.Blocks] for a message, whose caller knows the owner's current devices already.
func (s *Service) Drops(tx relaystore.Tx, owner, sender protocol.AccountID, current func(protocol.DeviceID) bool, now time.Time) (bool, error) {
	return accountList{s.ID, owner, current}.drops(tx, sender, now)
}

type entry struct {
	protocol.Block
	// Device said it. The entry counts only while that is current, so that there is always a device
	// which shows the block and can lift it.
	Device protocol.DeviceID `json:"device"`
	// SaidAt is in seconds, and DroppedAt in milliseconds.
	SaidAt    int64 `json:"said_at"`
	DroppedAt int64 `json:"dropped_at,omitzero"`
}

func keyOf(owner protocol.AccountID, tag protocol.Digest) string {
	return string(owner) + "/" + protocol.Bytes(tag[:]).String()
}

func (e entry) save(tx relaystore.Tx, owner protocol.AccountID) error {
	return entries.PutUntil(tx, keyOf(owner, e.Tag), e, time.Unix(e.SaidAt, 0).Add(life))
}

// yields reports whether b, from a device, takes the entry's place. Of two equal stamps the lifting wins.
func (e entry) yields(b protocol.Block, from protocol.DeviceID, now time.Time) bool {
	if e.Block == b {
		return now.Sub(time.Unix(e.SaidAt, 0)) > renewal
	}
	return e.Device == from || b.Stamp > e.Stamp || b.Stamp == e.Stamp && b.Lifted
}

// accountList is one account's list.
type accountList struct {
	Relay protocol.RelayID
	Owner protocol.AccountID
	// Current reports whether a device is one of the owner's.
	Current func(protocol.DeviceID) bool
}

func (l accountList) find(r relaystore.Reader, sender protocol.AccountID) (_ entry, blocked bool, _ error) {
	if sender == l.Owner {
		return entry{}, false, nil
	}
	e, found, err := entries.Get(r, keyOf(l.Owner, protocol.BlockTag(l.Relay, l.Owner, sender)))
	return e, found && !e.Lifted && l.Current(e.Device), err
}

func (l accountList) blocks(r relaystore.Reader, sender protocol.AccountID) (bool, error) {
	_, blocked, err := l.find(r, sender)
	return blocked, err
}

// drops also notes the time, in case the block has been lifted unheard.
func (l accountList) drops(tx relaystore.Tx, sender protocol.AccountID, now time.Time) (bool, error) {
	e, blocked, err := l.find(tx, sender)
	if !blocked || err != nil {
		return false, err
	}
	e.DroppedAt = now.UnixMilli()
	return true, e.save(tx, l.Owner)
}

// merge takes in all that a device knows. What it said before and now leaves out is forgotten.
func (l accountList) merge(tx relaystore.Tx, from protocol.DeviceID, blocks []protocol.Block, now time.Time) (result protocol.BlockListResult, _ error) {
	stored, err := entries.Scan(tx, relaystore.Keys{Prefix: string(l.Owner) + "/"})
	if err != nil {
		return result, err
	}
	named := map[protocol.Digest]bool{}
	for _, b := range blocks {
		named[b.Tag] = true
	}
	kept := map[protocol.Digest]entry{}
	for _, record := range stored {
		if e := record.Value; named[e.Tag] || e.Device != from && l.Current(e.Device) {
			kept[e.Tag] = e
		} else {
			err = errors.Join(err, entries.Delete(tx, record.Key))
		}
	}
	for _, b := range blocks {
		e, found := kept[b.Tag]
		if found && (!l.Current(e.Device) || e.yields(b, from, now)) || !found && len(kept) < protocol.MaxBlocks {
			kept[b.Tag] = entry{b, from, now.Unix(), e.DroppedAt}
			err = errors.Join(err, kept[b.Tag].save(tx, l.Owner))
		}
		if b.Lifted && kept[b.Tag].Block == b && e.DroppedAt > b.Stamp {
			result.Late = append(result.Late, protocol.LateDrop{Tag: b.Tag, DroppedAt: e.DroppedAt})
		}
	}
	return result, err
}
