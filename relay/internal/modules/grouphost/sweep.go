package grouphost

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// sweep hands the expired entries of one kind of log to fn, a group at a time.
func (h *Service) sweep(ctx context.Context, kind string, fn func(*change, []relaystore.Entry) error) (more bool, err error) {
	expired, err := core.View(ctx, h.Store, func(r relaystore.Reader) ([]relaystore.Position, error) {
		return r.Expired(kind, core.SweepSize)
	})
	byLog := map[relaystore.Log][]int64{}
	for _, position := range expired {
		byLog[position.Log] = append(byLog[position.Log], position.Seq)
	}
	for log, sequences := range byLog {
		err = errors.Join(err, h.write(ctx, group.ID(log.ID), func(c *change) error {
			var entries []relaystore.Entry
			for _, sequence := range sequences {
				entry, err := c.r.Entry(log, sequence)
				if errors.Is(err, relaystore.ErrNotFound) {
					continue // its request was decided meanwhile
				}
				if err := protocol.First(err, c.tx.Remove(log, sequence)); err != nil {
					return err
				}
				entries = append(entries, entry)
			}
			return fn(c, entries)
		}))
	}
	return err == nil && len(expired) == core.SweepSize, err
}

// SweepMessages removes the messages whose retention has passed.
func (h *Service) SweepMessages(ctx context.Context) (more bool, err error) {
	return h.sweep(ctx, kind, func(c *change, entries []relaystore.Entry) error {
		freed := map[protocol.DeviceID]int64{}
		for _, entry := range entries {
			var event group.Event
			if err := json.Unmarshal(entry.Value, &event); err != nil {
				return err
			}
			freed[event.Signer] += int64(len(event.Payload))
		}
		for id, size := range freed {
			signer, _, err := certificates.Get(c.r, key(c.id, id))
			if err := protocol.First(err, c.charge(signer.Account, -size)); err != nil {
				return err
			}
		}
		return nil
	})
}

// startTimer has the sweep end an account's request at a time. An account has at most one: an
// application if it is outside the group, or a recovery if it is inside.
func (c *change) startTimer(account protocol.AccountID, at time.Time) (int64, error) {
	return c.tx.Append(c.timers(), relaystore.Entry{Expires: at, Value: []byte(account)})
}

// SweepRequests removes expired applications and recovery requests, and announces that.
func (h *Service) SweepRequests(ctx context.Context) (more bool, err error) {
	return h.sweep(ctx, timerKind, func(c *change, entries []relaystore.Entry) error {
		s, err := c.state()
		if err != nil {
			return err
		}
		accounts := make([]protocol.AccountID, len(entries))
		for i, entry := range entries {
			accounts[i] = protocol.AccountID(entry.Value)
		}
		return protocol.First(c.dropApplications(s, accounts...), c.dropRecoveries(s, accounts...))
	})
}
