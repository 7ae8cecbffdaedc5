package upload

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/internal/uploadwire"
	"github.com/godwit-im/godwit/protocol"
)

// Fetch writes an upload to w, from offset to size, which is its whole length. It needs no session,
// and follows no redirect. progress is as in [Send]. Content that has expired is refused as not_found.
func Fetch(ctx context.Context, source Source, uri string, offset, size int64, w io.Writer, progress func(done int64)) error {
	relay, _, ok := uploadwire.ParseURI(uri)
	if !ok {
		return fault.New(fault.BadInput, "this is not the address of an upload")
	}
	t := start(ctx, source, relay, offset, progress)
	defer t.end()
	err := t.run(uri, offset, size, func(left int64) direction { return &fetcher{t, uri, size, w, newWindow(left)} })
	if wait := protocol.RetryAfter(err); protocol.CodeOf(err) == protocol.RateLimited && t.done > offset && wait < stall {
		// Many behind one address can use up its requests. Then the rest comes in one.
		wake.Sleep(t.ctx, wait, nil)
		err = t.run(uri, t.done, size, func(int64) direction { return &fetcher{t, uri, size, w, newWindow(0)} })
	}
	return err
}

// fetcher is the [direction] of a download. It asks for a range at a time, as a relay sends at once all that it is asked for.
type fetcher struct {
	t      *transfer
	uri    string
	size   int64
	out    io.Writer
	window *window
}

func (f *fetcher) writer(_ context.Context, conn io.Writer) io.Writer { return conn }

func (f *fetcher) next(ctx context.Context, offset int64) (exchange, error) {
	p, err := f.window.take(ctx, f.size-offset)
	if err != nil {
		return exchange{}, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, f.uri, nil)
	if err != nil {
		return exchange{}, err
	}
	wanted := fmt.Sprintf("%d-%d", offset, offset+p.size-1)
	req.Header.Set("Range", "bytes="+wanted)
	return exchange{req, offset + p.size, func(res *http.Response) error {
		switch {
		case res.StatusCode >= 400 && res.StatusCode != http.StatusRequestedRangeNotSatisfiable:
			return refusal(res)
		case res.Header.Get("Content-Range") != fmt.Sprintf("bytes %s/%d", wanted, f.size):
			return fault.New(fault.BadRelay, "what the relay holds does not have the %d bytes that were announced", f.size)
		}
		f.window.saw(time.Since(p.leftAt))
		body := &watched{t: f.t, r: res.Body}
		_, err := io.CopyN(f.out, body, p.size)
		if errors.Is(err, io.EOF) || body.err != nil {
			return f.t.broken()
		}
		f.window.arrived(p)
		return err
	}}, nil
}
