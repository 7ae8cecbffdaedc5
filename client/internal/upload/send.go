package upload

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/uploadwire"
	"github.com/godwit-im/godwit/protocol"
)

// Send uploads what the relay does not have yet of content, which must be the same in every call.
// progress, if not nil, is told how many bytes have gone so far. A lease that has lapsed is refused
// as not_found.
func Send(ctx context.Context, dialer *session.Dialer, conn *session.Conn, lease Lease, content io.ReaderAt, progress func(done int64)) error {
	ask := func(ctx context.Context) (uploadwire.Status, error) {
		return session.Call[uploadwire.Status](ctx, conn, uploadwire.MethodStatus, uploadwire.Params{ID: lease.ID})
	}
	askedAt := time.Now()
	status, err := ask(ctx)
	trip := time.Since(askedAt)
	if err != nil || status.Received == lease.Size {
		return err
	}
	if err := protocol.Require(0 <= status.Received && status.Received < lease.Size, "it is not within the lease"); err != nil {
		return session.InvalidAnswer(uploadwire.MethodStatus, err)
	}
	var asking sync.WaitGroup
	defer asking.Wait()
	t := start(ctx, From(dialer, lease.Relay.ID, conn.Endpoint()), lease.Relay.ID, status.Received, progress)
	defer t.end()
	sending := lease
	sending.Relay.Endpoint = conn.Endpoint()
	return t.run(sending.URI(), status.Received, lease.Size, func(left int64) direction {
		w := newWindow(left)
		w.saw(trip)
		// The relay answers only for whole chunks. But a call that follows a piece into the link's queue
		// returns once that piece is through, and takes as long as a message would.
		return &sender{t: t, lease: sending, content: content, window: w, follow: func(p piece) {
			asking.Go(func() {
				if _, err := ask(t.ctx); err != nil {
					w.drop(p)
				} else {
					w.arrived(p)
				}
			})
		}}
	})
}

// sender is the [direction] of an upload.
type sender struct {
	t       *transfer
	lease   Lease
	content io.ReaderAt
	window  *window
	// follow frees a piece that has been written, once it has arrived.
	follow func(piece)
}

// next sends one chunk a request, which passes a proxy that takes at most 1 MiB, as nginx does by default.
func (s *sender) next(_ context.Context, offset int64) (exchange, error) {
	size := min(uploadwire.ChunkSize, s.lease.Size-offset)
	body := &watched{t: s.t, r: stored{s.t, io.NewSectionReader(s.content, offset, size)}, buffered: s.buffered()}
	req, err := http.NewRequest(http.MethodPut, s.lease.URI()+"?offset="+strconv.FormatInt(offset, 10), body) //nolint:noctx // It is only written.
	if err != nil {
		return exchange{}, err
	}
	req.ContentLength = size
	req.Header.Set("Content-Type", "application/octet-stream")
	req.Header.Set(uploadwire.TokenHeader, protocol.Bytes(s.lease.Token[:]).String())
	return exchange{req, offset + size, func(res *http.Response) error {
		if res.StatusCode != http.StatusNoContent {
			return refusal(res)
		}
		s.t.moved(0, s.buffered())
		return nil
	}}, nil
}

// buffered is the most that has to arrive before the next answer.
func (s *sender) buffered() int64 { return min(uploadwire.ChunkSize, s.lease.Size) }

func (s *sender) writer(ctx context.Context, conn io.Writer) io.Writer {
	if s.window.whole {
		return conn
	}
	return &windowed{sender: s, ctx: ctx, conn: conn}
}

// windowed writes in pieces, each when the window has room for it.
type windowed struct {
	*sender
	ctx   context.Context
	conn  io.Writer
	piece piece
	left  int64
}

func (w *windowed) Write(p []byte) (written int, err error) {
	for written < len(p) {
		if w.left == 0 {
			w.piece, err = w.window.take(w.ctx, maxWindow)
			if err != nil {
				return written, err
			}
			w.left = w.piece.size
		}
		n, err := w.conn.Write(p[written:][:min(int64(len(p)-written), w.left)])
		written, w.left = written+n, w.left-int64(n)
		if err != nil {
			return written, err
		}
		if w.left == 0 {
			w.piece.leftAt = time.Now()
			w.follow(w.piece)
		}
	}
	return written, nil
}

// stored reads what is to be uploaded, and ends the transfer if it cannot.
type stored struct {
	t    *transfer
	part *io.SectionReader
}

func (s stored) Read(p []byte) (int, error) {
	n, err := s.part.Read(p)
	if at, _ := s.part.Seek(0, io.SeekCurrent); err == io.EOF && at < s.part.Size() {
		err = io.ErrUnexpectedEOF
	}
	if err != nil && err != io.EOF {
		s.t.cancel(unreadable{err})
	}
	return n, err
}

type unreadable struct{ cause error }

func (u unreadable) Error() string { return "reading what is to be uploaded: " + u.cause.Error() }
func (u unreadable) Unwrap() error { return u.cause }
