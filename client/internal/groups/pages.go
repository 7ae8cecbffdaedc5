package groups

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

const (
	// The groups that are fetched at one time share pageEvents, and each has at least leastEvents. So
	// several that are far behind fill a slow link, and the memory, little more than one does.
	pageEvents, leastEvents = 1024, 128
	// pagesPerTurn bounds how long catching up keeps others from a group.
	pagesPerTurn = 8
)

// pager fetches the pages of one visit, each while the one before it is verified and stored. As it
// ends with the visit, no page is older than the turn in which it is read.
type pager struct {
	visit *visit
	ahead *fetch
	// last is set if the visit ends with the page that is being read.
	last bool
}

// fetch is a page on its way.
type fetch struct {
	conn   *session.Conn
	after  int64
	cancel context.CancelFunc
	done   chan struct{}
	doc    protocol.Doc
	err    error
}

// get returns the page after a sequence of the host's.
func (p *pager) get(ctx context.Context, after int64) (protocol.Doc, error) {
	defer p.stop()
	if p.ahead == nil || p.ahead.after != after || p.ahead.conn != p.visit.conn {
		return p.call(ctx, p.visit.conn, after)
	}
	<-p.ahead.done
	return p.ahead.doc, p.ahead.err
}

// start asks for the page that will be wanted next.
func (p *pager) start(ctx context.Context, after int64) {
	if p.last {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	f := &fetch{conn: p.visit.conn, after: after, cancel: cancel, done: make(chan struct{})}
	p.ahead = f
	go func() {
		defer close(f.done)
		f.doc, f.err = p.call(ctx, f.conn, after)
	}()
}

// stop drops a page that is on its way.
func (p *pager) stop() {
	if p.ahead != nil {
		p.ahead.cancel()
		<-p.ahead.done
		p.ahead = nil
	}
}

func (p *pager) call(ctx context.Context, conn *session.Conn, after int64) (protocol.Doc, error) {
	limit := max(pageEvents/p.visit.fetching.Add(1), leastEvents)
	defer p.visit.fetching.Add(-1)
	return conn.Raw(ctx, group.MethodSync, protocol.MustEncode(group.SyncParams{Group: p.visit.wire, After: &after, Limit: &limit}))
}
