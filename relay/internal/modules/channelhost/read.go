package channelhost

import (
	"context"
	"slices"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	defaultPage = 50
	maxPage     = 200
	// pageBytes leaves room for one more event within a WebSocket message's 1 MiB.
	pageBytes = 512 << 10
)

func (h *Service) read(ctx context.Context, _ *api.Call, p channel.ReadParams) (channel.Page, error) {
	return core.View(ctx, h.Store, func(r relaystore.Reader) (channel.Page, error) {
		head, err := r.Head(logOf(p.ChannelID))
		switch {
		case err != nil:
			return channel.Page{}, err
		case head < 0:
			return channel.Page{}, errNoChannel
		case p.After != nil && *p.After > head:
			return channel.Page{}, protocol.Errorf(protocol.BadRequest, "after is beyond the channel's head")
		case p.Before != nil && *p.Before == 0:
			return channel.Page{}, nil
		}
		entries, more, err := readEntries(r, p)
		if err != nil {
			return channel.Page{}, err
		}
		page, err := newPage(entries, more)
		page.Head = head
		return page, err
	})
}

// readEntries returns a page's entries in ascending order, and whether more follow in the
// direction of reading.
func readEntries(r relaystore.Reader, p channel.ReadParams) ([]relaystore.Entry, bool, error) {
	span := relaystore.Span{Reverse: p.After == nil, Limit: defaultPage, MaxBytes: pageBytes}
	if p.Limit != nil {
		span.Limit = int(min(*p.Limit, maxPage))
	}
	if p.After != nil {
		span.From = *p.After + 1
	} else if p.Before != nil {
		span.Before = *p.Before
	}
	entries, err := r.Read(logOf(p.ChannelID), span)
	if err != nil || len(entries) == 0 {
		return nil, false, err
	}
	last := entries[len(entries)-1].Seq
	beyond := relaystore.Span{From: last + 1, Limit: 1}
	if span.Reverse {
		slices.Reverse(entries)
		if last == 0 {
			return entries, false, nil
		}
		beyond = relaystore.Span{Before: last, Limit: 1}
	}
	next, err := r.Read(logOf(p.ChannelID), beyond)
	return entries, len(next) > 0, err
}

func newPage(entries []relaystore.Entry, more bool) (channel.Page, error) {
	page := channel.Page{HasMore: more}
	listed := map[protocol.DeviceID]bool{}
	for _, entry := range entries {
		s, err := decodeStored(entry)
		if err != nil {
			return page, err
		}
		page.Events = append(page.Events, s.Event)
		if !listed[s.Event.Signer] {
			var certificate protocol.Certificate
			if err := certificate.UnmarshalJSON(s.Certificate); err != nil {
				return page, err
			}
			page.Certificates, listed[s.Event.Signer] = append(page.Certificates, certificate), true
		}
	}
	return page, nil
}

func (h *Service) subscribe(ctx context.Context, call *api.Call, p channel.SubscribeParams) (protocol.None, error) {
	return protocol.None{}, api.Subscribe(call, kind, p.ChannelIDs, h.limits.subscriptions, func() error {
		return h.Store.View(ctx, func(r relaystore.Reader) error {
			refusal := protocol.Errorf(protocol.NotFound, "this relay does not host every one of these channels")
			for _, id := range p.ChannelIDs {
				if _, found, err := channels.Get(r, string(id)); err != nil {
					return err
				} else if !found {
					refusal.Data.ChannelIDs = append(refusal.Data.ChannelIDs, string(id))
				}
			}
			if refusal.Data.ChannelIDs != nil {
				return refusal
			}
			return nil
		})
	})
}
