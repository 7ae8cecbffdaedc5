package grouphost

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// epochSecret is the host's half of an epoch's keys.
type epochSecret struct {
	Epoch  int64          `json:"epoch"`
	Secret protocol.Key32 `json:"secret"`
}

// clientBox is a member's client secret from one epoch until the next box.
type clientBox struct {
	Epoch      int64           `json:"epoch"`
	Commitment protocol.Digest `json:"commitment"`
	Key        protocol.Key32  `json:"key"`
	Box        group.Box       `json:"box"`
}

// retire keeps a replaced key only while a message may need it.
func retire[T any](c *change, table relaystore.Table[T], key string) error {
	value, found, err := table.Get(c.r, key)
	if err != nil || !found {
		return err
	}
	if c.KeepUntil <= c.now.Unix() {
		return table.Delete(c.tx, key)
	}
	return table.PutUntil(c.tx, key, value, time.Unix(c.KeepUntil, 0))
}

func (c *change) nextEpoch() error {
	if c.Epoch >= protocol.MaxInteger {
		return conflict("the group has no epoch left")
	}
	if err := retire(c, secrets, epochKey(string(c.id), c.Epoch)); err != nil {
		return err
	}
	c.Epoch++
	return c.newSecret()
}

func (c *change) newSecret() error {
	return secrets.Put(c.tx, epochKey(string(c.id), c.Epoch), epochSecret{c.Epoch, group.NewSecret()})
}

// setBox gives a member of s its box from the present epoch on, and stores its record.
func (c *change) setBox(s group.State, account protocol.AccountID, m member, box group.Box) error {
	prefix := key(c.id, account)
	if err := retire(c, boxes, epochKey(prefix, m.BoxEpoch)); err != nil {
		return err
	}
	m.BoxEpoch = c.Epoch
	return protocol.First(
		boxes.Put(c.tx, epochKey(prefix, c.Epoch), clientBox{c.Epoch, s.Commitment, s.Members[account].Key, box}),
		members.Put(c.tx, prefix, m),
	)
}

// enrol starts an account afresh at the latest event of s, with one device and one box.
func (c *change) enrol(s group.State, account protocol.AccountID, first protocol.DeviceID, box group.Box) error {
	access := device{Messages: group.Access{}.Open(s.Sequence), Keys: group.Access{}.Open(c.Epoch)}
	return protocol.First(
		c.dropKeys(account),
		c.setBox(s, account, member{Devices: map[protocol.DeviceID]device{first: access}}, box),
		memberships.Put(c.tx, key(account, c.id), c.id),
	)
}

// dropKeys deletes every box of an account, staged or in use.
func (c *change) dropKeys(account protocol.AccountID) error {
	return protocol.First(deleteAll(c.tx, boxes, key(c.id, account)), stagedBoxes.Delete(c.tx, key(c.id, account)))
}

func deleteAll[T any](tx relaystore.Tx, table relaystore.Table[T], prefix string) error {
	records, err := tx.Scan(string(table), under(prefix))
	for _, record := range records {
		err = protocol.First(err, table.Delete(tx, record.Key))
	}
	return err
}

func (h *Service) syncKeys(ctx context.Context, call *api.Call, p group.SyncParams) (group.KeyPage, error) {
	var found []epochSecret
	var held []relaystore.Keyed[clientBox]
	var page group.KeyPage
	err := h.write(ctx, p.Group, func(c *change) error {
		m, err := c.admitDevice(call)
		if err := protocol.First(err, protocol.Require(p.From() <= c.Epoch+1, "after is beyond the group's epoch")); err != nil {
			return err
		}
		d, limit := m.Devices[call.Device], pageLimit(p.Limit, maxPageItems)
		found, err = c.readSecrets(d.Keys, p.From(), limit+1)
		if err != nil || len(found) == 0 {
			return err
		}
		page.HasMore, found = len(found) > limit, found[:min(len(found), limit)]
		held, err = boxes.Scan(c.r, under(key(c.id, call.Account)))
		if err != nil {
			return err
		}
		if given := found[len(found)-1].Epoch + 1; given > d.Given {
			d.Given = given
			m.Devices[call.Device] = d
			return members.Put(c.tx, key(c.id, call.Account), m)
		}
		return nil
	})
	if err != nil {
		return group.KeyPage{}, err
	}
	page.Keys, err = h.sealKeys(call, p.Group, found, held)
	return page, err
}

// readSecrets returns up to limit retained relay secrets within access, from an epoch on.
func (v view) readSecrets(access group.Access, from int64, limit int) ([]epochSecret, error) {
	var found []epochSecret
	for from <= v.Epoch && len(found) < limit {
		readable, before := access.Stretch(from)
		if readable {
			keys := under(v.id)
			keys.Limit = limit - len(found)
			if from > 0 {
				keys.After = epochKey(string(v.id), from-1)
			}
			records, err := secrets.Scan(v.r, keys)
			if err != nil {
				return nil, err
			}
			for _, record := range records {
				if record.Value.Epoch < before {
					found = append(found, record.Value)
				}
			}
		}
		from = before
	}
	return found, nil
}

// sealKeys pairs each relay secret, sealed to the calling device, with the box that held in its epoch.
func (h *Service) sealKeys(call *api.Call, id group.ID, found []epochSecret, held []relaystore.Keyed[clientBox]) ([]group.KeyEntry, error) {
	entries := make([]group.KeyEntry, len(found))
	var sent clientBox
	for i, secret := range found {
		for len(held) > 1 && held[1].Value.Epoch <= secret.Epoch {
			held = held[1:]
		}
		context := group.RelayBox{Group: id, Account: call.Account, Device: call.Device, Epoch: secret.Epoch}
		sealed, err := context.Seal(h.Network, rand.Reader, call.Certificate.EncryptionKey, secret.Secret)
		if err != nil {
			return nil, err
		}
		entries[i] = group.KeyEntry{Epoch: secret.Epoch, Relay: sealed}
		if box := held[0].Value; box.Commitment != sent.Commitment || box.Key != sent.Key {
			entries[i].Client, sent = &box.Box, box
		}
	}
	return entries, nil
}
