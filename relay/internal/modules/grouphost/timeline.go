package grouphost

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/hosting"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// append adds an event in the present epoch and announces it. A message has an expiry; an
// administration event has none. The host's own event has no call.
func (c *change) append(call *api.Call, payload protocol.Doc, expires time.Time) (int64, error) {
	head, err := c.r.Head(c.timeline())
	if err != nil {
		return 0, err
	}
	event := group.Event{Sequence: head + 1, Epoch: c.Epoch, Payload: payload, AcceptedAt: c.now.Unix()}
	if event.Sequence > protocol.MaxInteger {
		return 0, conflict("the group's timeline has no sequence left")
	}
	if call != nil {
		// A renewed certificate has the same ID and keys, so the first one serves for every event.
		event.Signer = call.Device
		record := relaystore.Record{Key: key(c.id, call.Device), Value: call.Certificate.JSON()}
		if err := c.tx.Create(string(certificates), record); err != nil && !errors.Is(err, relaystore.ErrExists) {
			return 0, err
		}
	}
	entry := relaystore.Entry{Expires: expires}
	if expires.IsZero() {
		entry.Class = classAdmin
	}
	entry.Value, err = json.Marshal(event)
	if err != nil {
		return 0, err
	}
	api.Notify(c.tx, api.Notice{
		Topic: c.topic(), Method: group.NotifyTimeline,
		Params: protocol.MustEncode(group.TimelineChanged{Group: c.id, Head: event.Sequence}),
	})
	return c.tx.Append(c.timeline(), entry)
}

// receipt remembers a message for as long as it is retained, so that a repeat gets the same answer.
type receipt struct {
	Digest   protocol.Digest `json:"digest"`
	Sequence int64           `json:"sequence"`
}

func (h *Service) send(ctx context.Context, call *api.Call, m group.Envelope) (group.Receipt, error) {
	sequences, err := h.sendAll(ctx, call, []group.Envelope{m})
	if err != nil {
		return group.Receipt{}, err
	}
	return group.Receipt{Sequence: sequences[0]}, nil
}

// sendAll takes a window of messages.
func (h *Service) sendAll(ctx context.Context, call *api.Call, window []group.Envelope) (sequences []int64, _ error) {
	id := window[0].Group
	scopes, err := hosting.UntilRefused(window, func(m group.Envelope) (string, error) {
		return scope(key(call.Account, m.MessageID)), protocol.First(
			protocol.Require(m.Group == id, "a window is for one group"),
			m.Verify(h.Network, call.Certificate), checkServable(call, m.JSON(), maxEventSize))
	})
	if err != nil {
		return nil, err
	}
	err = h.write(ctx, id, func(c *change) error {
		_, err := c.member(call.Account)
		if err := protocol.First(err, c.checkOpen()); err != nil {
			return err
		}
		sequences, err = hosting.UntilRefused(window[:len(scopes)], func(m group.Envelope) (int64, error) { return c.accept(call, m) })
		return err
	}, scopes...)
	return sequences, err
}

// accept appends a member's message, unless it is a repeat, and returns its sequence.
func (c *change) accept(call *api.Call, m group.Envelope) (int64, error) {
	digest, receiptKey := c.Network.Hash(m.JSON()), key(call.Account, m.MessageID)
	earlier, repeated, err := receipts.Get(c.r, receiptKey)
	switch {
	case err != nil:
		return 0, err
	case repeated && earlier.Digest != digest:
		return 0, conflict("another message has this message_id")
	case repeated:
		return earlier.Sequence, nil
	case m.Epoch != c.Epoch:
		return 0, conflict("the message is not sealed for the present epoch").Because(group.ReasonStaleEpoch)
	}
	if err := c.CheckClock(m.CreatedAt); err != nil {
		return 0, err
	}
	if err := c.charge(call.Account, int64(len(m.JSON()))); err != nil {
		return 0, err
	}
	// A second more, as accepted_at is rounded down.
	expires := time.Unix(c.now.Unix()+c.RetentionSeconds()+1, 0)
	c.KeepUntil = max(c.KeepUntil, expires.Unix())
	sequence, err := c.append(call, m.JSON(), expires)
	if err != nil {
		return 0, err
	}
	return sequence, protocol.First(c.noteNews(call.Account, m), receipts.PutUntil(c.tx, receiptKey, receipt{digest, sequence}, expires))
}

// charge counts a message's bytes against its group and its sender, or with a negative size frees them.
func (c *change) charge(account protocol.AccountID, size int64) error {
	used, _, err := usage.Get(c.r, key(c.id, account))
	used += size
	switch {
	case err != nil:
		return err
	case size > 0 && used > c.limits.senderBytes:
		return overQuota("bytes of one member's messages", c.limits.senderBytes)
	case size > 0 && c.MessageBytes+size > c.limits.messageBytes:
		return overQuota("bytes of one group's messages", c.limits.messageBytes)
	}
	c.MessageBytes += size
	if used <= 0 {
		return usage.Delete(c.tx, key(c.id, account))
	}
	return usage.Put(c.tx, key(c.id, account), used)
}

func (h *Service) resolve(ctx context.Context, call *api.Call, p group.ResolveParams) (group.Summary, error) {
	return read(ctx, h, p.Group, func(v view) (group.Summary, error) {
		s, _, err := v.stateFor(call.Account)
		if errors.Is(err, group.ErrNotMember) && p.Invite != "" {
			_, err = v.usableInvite(p.Invite, call.Account)
		}
		return s.Summary(), err
	})
}

func (h *Service) sync(ctx context.Context, call *api.Call, p group.SyncParams) (group.Page, error) {
	page, err := read(ctx, h, p.Group, func(v view) (group.Page, error) {
		d, err := v.knownDevice(call)
		if err != nil {
			return group.Page{}, err
		}
		return v.page(d.Messages, p)
	})
	if errors.Is(err, errNewDevice) {
		err = h.write(ctx, p.Group, func(c *change) error {
			m, err := c.admitDevice(call)
			if err == nil {
				page, err = c.page(m.Devices[call.Device].Messages, p)
			}
			return err
		})
	}
	return page, err
}

func pageLimit(asked *int64, most int64) int {
	if asked == nil {
		return maxPageItems
	}
	return int(min(*asked, most))
}

// page returns the next events that a device with this access may read.
func (v view) page(access group.Access, p group.SyncParams) (group.Page, error) {
	var page group.Page
	head, err := v.r.Head(v.timeline())
	if err := protocol.First(err, protocol.Require(p.From() <= head+1, "after is beyond the timeline's head")); err != nil {
		return page, err
	}
	page.Head = head
	limit, size, signers := pageLimit(p.Limit, maxPageEvents), 0, map[protocol.DeviceID]bool{"": true}
	for from := p.From(); from <= head; {
		// Outside the device's intervals only administration events are read, at no cost per message.
		readable, before := access.Stretch(from)
		span := relaystore.Span{From: from, Before: before, Limit: limit + 1 - len(page.Events), MaxBytes: pageBytes}
		if !readable {
			span.Class = classAdmin
		}
		entries, err := v.r.Read(v.timeline(), span)
		if err != nil {
			return page, err
		}
		from = before
		for _, entry := range entries {
			var event group.Event
			var signer protocol.Certificate
			if err := json.Unmarshal(entry.Value, &event); err != nil {
				return page, err
			}
			if !signers[event.Signer] {
				signer, _, err = certificates.Get(v.r, key(v.id, event.Signer))
				if err != nil {
					return page, err
				}
			}
			size += len(entry.Value) + len(signer.JSON()) + 2
			if len(page.Events) == limit || size > pageBytes {
				page.HasMore = true
				return page, nil
			}
			page.Events = append(page.Events, event)
			if !signer.IsZero() {
				page.Certificates, signers[event.Signer] = append(page.Certificates, signer), true
			}
		}
	}
	return page, nil
}
