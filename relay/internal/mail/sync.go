package mail

import (
	"context"
	"fmt"

	"github.com/godwit-im/godwit/internal/streamwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	defaultPage = 100
	maxPage     = 500
	// maxPageBytes leaves room in a frame for the envelope around a page.
	maxPageBytes = protocol.MaxFrameSize - 64<<10
	// maxStreamed is the largest entry that comes with its notification.
	maxStreamed = 32 << 10
)

// page is a [protocol.TimelinePage] for one device, made from stored JSON without decoding it.
type page struct {
	device protocol.DeviceID
	limit  int

	items           []item
	certificates    []protocol.Doc
	hasMore, hasGap bool
	size            int
	senders         map[string]bool
}

type item struct {
	sequence                     int64
	envelope, keyBox, acceptedAt protocol.Doc
}

// add puts an [entry] on the page if the device may read it, or sets hasMore if it does not fit.
func (p *page) add(stored relaystore.Entry) {
	it := item{sequence: stored.Seq}
	var sender, signer protocol.Doc
	for name, value := range protocol.Doc(stored.Value).Members() {
		switch name {
		case "accepted_at":
			it.acceptedAt = value
		case "boxes":
			it.keyBox = value.Get(string(p.device))
		case "envelope":
			it.envelope = value
		case "sender":
			sender = value
		case "signer":
			signer = value
		}
	}
	if it.keyBox == nil {
		return
	}
	p.hasMore = len(p.items) == p.limit || len(p.items) > 0 && p.size+len(stored.Value) > maxPageBytes
	if p.hasMore {
		return
	}
	p.items, p.size = append(p.items, it), p.size+len(stored.Value)
	if !p.senders[string(sender)] {
		p.certificates, p.senders[string(sender)] = append(p.certificates, signer), true
	}
}

func (p *page) encode() protocol.Doc {
	comma := func(i int) string { return ","[:min(i, 1)] }
	doc := append(make(protocol.Doc, 0, p.size+128), `{"certificates":[`...)
	for i, certificate := range p.certificates {
		doc = append(append(doc, comma(i)...), certificate...)
	}
	doc = fmt.Appendf(doc, `],"has_more":%t`, p.hasMore)
	if p.hasGap {
		doc = append(doc, `,"has_retention_gap":true`...)
	}
	doc = append(doc, `,"items":[`...)
	for i, it := range p.items {
		doc = fmt.Appendf(doc, `%s{"accepted_at":%s,"envelope":%s,"key_box":%s,"sequence":%d}`,
			comma(i), []byte(it.acceptedAt), []byte(it.envelope), []byte(it.keyBox), it.sequence)
	}
	return append(doc, "]}"...)
}

// readPage returns up to limit of the entries after a sequence that a session's device may read.
func (s *Service) readPage(ctx context.Context, reader api.Session, after int64, limit int) (*page, error) {
	log := timeline(reader.Account)
	return core.View(ctx, s.Store, func(r relaystore.Reader) (*page, error) {
		head, err1 := r.Head(log)
		lost, anyLost, err2 := gaps.Get(r, gapKey(reader.Account, reader.Device))
		p := &page{device: reader.Device, limit: limit, hasGap: anyLost && lost > after, senders: map[string]bool{}}
		if err := protocol.First(err1, err2, protocol.Require(after <= head, "after is past the timeline's head")); err != nil {
			return p, err
		}
		for from := after + 1; from <= head && ctx.Err() == nil; {
			entries, err := r.Read(log, relaystore.Span{From: from, Limit: max(limit+1-len(p.items), 16), MaxBytes: max(maxPageBytes-p.size, 1)})
			if err != nil || len(entries) == 0 {
				return p, err
			}
			for _, stored := range entries {
				p.add(stored)
				if p.hasMore {
					return p, nil
				}
				from = stored.Seq + 1
			}
		}
		return p, ctx.Err()
	})
}

// sync serves whoever has a session, since an account that has left may still read.
func (s *Service) sync(ctx context.Context, call *api.Call, params protocol.SyncParams) (protocol.Doc, error) {
	after, limit := int64(-1), defaultPage
	if params.After != nil {
		after = *params.After
	}
	if params.Limit != nil {
		limit = int(min(*params.Limit, maxPage))
	}
	if string(call.Params.Get(streamwire.Ask)) == "true" {
		call.SendDetails()
	}
	p, err := s.readPage(ctx, call.Session, after, limit)
	if err != nil {
		return nil, err
	}
	return p.encode(), nil
}

// stream adds a timeline's newest entry to its notification. Without it, the reader asks.
func (s *Service) stream(ctx context.Context, reader api.Session, notice protocol.Doc) protocol.Doc {
	head, _ := protocol.ParseInteger(string(notice.Get("head"))) // the relay wrote it
	p, err := s.readPage(ctx, reader, head-1, 1)
	if err != nil || p.hasMore || p.size > maxStreamed {
		return notice
	}
	return notice.With(streamwire.Page, p.encode())
}
