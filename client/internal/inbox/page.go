package inbox

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/streamwire"
	"github.com/godwit-im/godwit/protocol"
)

type page struct {
	items     []item
	more, gap bool
}

// item is a timeline entry. If err is set, it is to be rejected.
type item struct {
	Incoming
	sequence int64
	err      error
}

// pageParams asks for the entries after a position.
func pageParams(conn *session.Conn, after int64) protocol.Doc {
	params := protocol.MustEncode(protocol.SyncParams{After: &after, Limit: new(int64(pageSize))})
	if conn.Pushes() && conn.Descriptor.Has(streamwire.Capability) {
		params = params.With(streamwire.Ask, protocol.Doc("true"))
	}
	return params
}

// readPage fetches the entries after a position, and opens them.
func (b *Inbox) readPage(ctx context.Context, conn *session.Conn, after int64) (page, error) {
	doc, err := conn.Raw(ctx, protocol.TimelineSync, pageParams(conn, after))
	if err != nil {
		return page{}, err
	}
	return b.openPage(doc, after)
}

// firstPage is readPage, unless a notification has brought just the page that is next.
func (b *Inbox) firstPage(ctx context.Context, conn *session.Conn, after int64, notice protocol.Doc) (page, error) {
	if head, err := protocol.ParseInteger(string(notice.Get("head"))); err == nil && head == after+1 && notice.Get(streamwire.Page) != nil {
		return b.openPage(notice.Get(streamwire.Page), after)
	}
	return b.readPage(ctx, conn, after)
}

// openPage opens a page's entries on all cores.
func (b *Inbox) openPage(doc protocol.Doc, after int64) (page, error) {
	wire, err := splitPage(doc)
	if err != nil {
		return page{}, session.InvalidAnswer(protocol.TimelineSync, err)
	}
	signers := protocol.Devices{}
	for _, doc := range wire.Certificates {
		if id, cert, err := b.certs.verified(b.self.Network, doc); err == nil {
			signers[id] = cert
		}
	}
	p := page{make([]item, len(wire.Items)), wire.HasMore && len(wire.Items) > 0, wire.HasGap}
	for i, doc := range wire.Items {
		sequence, err := protocol.ParseInteger(string(doc.Get("sequence")))
		if err != nil || sequence <= after {
			return page{}, session.InvalidAnswer(protocol.TimelineSync, protocol.Require(false, "its entries are out of order"))
		}
		p.items[i].sequence, after = sequence, sequence
	}
	var workers sync.WaitGroup
	var taken atomic.Int64
	work := func() {
		for i := taken.Add(1) - 1; i < int64(len(p.items)); i = taken.Add(1) - 1 {
			p.items[i].Incoming, p.items[i].err = b.open(wire.Items[i], signers)
		}
	}
	for range min(runtime.GOMAXPROCS(0), runtime.NumCPU(), len(p.items)) - 1 {
		workers.Go(work)
	}
	work()
	workers.Wait()
	return p, nil
}

// splitPage decodes a page, but for its entries, which are most of it and are each decoded later.
func splitPage(doc protocol.Doc) (wire protocol.TimelinePage, err error) {
	var items protocol.Doc
	rest := protocol.Doc("{}")
	for name, value := range doc.Members() {
		switch name {
		case "items":
			items = value
			if value[0] == '[' {
				value = protocol.Doc("[]")
			}
			fallthrough
		case "certificates", "has_more", "has_retention_gap":
			rest = rest.With(name, value)
		}
	}
	err = protocol.DecodeNullable(rest, &wire, func(string) bool { return true })
	wire.Items = slices.Collect(items.Elements())
	return wire, err
}

func (b *Inbox) open(doc protocol.Doc, signers protocol.Devices) (in Incoming, err error) {
	var entry protocol.TimelineEntry
	if err := protocol.Decode(doc, &entry); err != nil {
		return in, err
	}
	self, envelope := b.self, entry.Envelope
	signer, ok := signers[envelope.FromDevice]
	if err := protocol.First(
		protocol.Require(ok, "the sender's certificate is missing or not valid"),
		protocol.Require(envelope.To == self.Account || envelope.From == self.Account, "it is between other accounts"),
		protocol.Require(entry.KeyBox.Device == self.DeviceID, "its key box is for another device"),
	); err != nil {
		return in, err
	}
	if err := envelope.Verify(self.Network, signer); err != nil {
		return in, err
	}
	plaintext, err := envelope.Open(self.Network, entry.KeyBox, self.Account, self.Device.EncryptionKey())
	if err != nil {
		return in, err
	}
	in.Envelope, in.Signer = envelope, signer
	in.Content, err = protocol.Canonical(plaintext)
	if typ, _ := in.Content.Type(); b.wrappers[typ] != nil {
		in.unwrap = b.wrappers[typ](in)
	}
	return in, err
}

// certificateCache saves verifying the same few certificates for every page.
type certificateCache struct {
	mu    sync.Mutex
	known map[string]verifiedCertificate
}

type verifiedCertificate struct {
	id   protocol.DeviceID
	cert protocol.Certificate
}

func (c *certificateCache) verified(n protocol.Network, doc protocol.Doc) (protocol.DeviceID, protocol.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	v, ok := c.known[string(doc)]
	if ok {
		return v.id, v.cert, nil
	}
	if err := protocol.Decode(doc, &v.cert); err != nil {
		return "", v.cert, err
	}
	if err := v.cert.Verify(n); err != nil {
		return "", v.cert, err
	}
	if c.known == nil || len(c.known) >= 1024 {
		c.known = map[string]verifiedCertificate{}
	}
	v.id = v.cert.ID(n)
	c.known[string(doc)] = v
	return v.id, v.cert, nil
}
