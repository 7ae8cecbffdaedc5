package upload

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/relaytls"
)

const (
	// maxUnanswered is how many requests may be ahead of their answers.
	maxUnanswered = 32
	// maxOverhead is the most that an answer may have besides content.
	maxOverhead = 64 << 10
)

// exchange is a request about the content up to an offset, and what is done with its answer.
type exchange struct {
	request  *http.Request
	end      int64
	answered func(*http.Response) error
}

// direction is uploading or downloading, on one connection.
type direction interface {
	// next returns the exchange that starts at an offset, once that may be sent.
	next(ctx context.Context, offset int64) (exchange, error)
	// writer returns what the requests are written through.
	writer(ctx context.Context, conn io.Writer) io.Writer
}

// run moves the content from offset to size. Requests do not wait for the answers to earlier ones,
// which net/http's client cannot do on one connection.
func (t *transfer) run(uri string, offset, size int64, begin func(left int64) direction) error {
	address, err := url.Parse(uri)
	for err == nil && offset < size { // a proxy may close a connection after so many requests
		offset, err = t.runOnce(address, offset, size, begin(size-offset))
	}
	return err
}

// runOnce returns how far one connection has got.
func (t *transfer) runOnce(address *url.URL, offset, size int64, d direction) (reached int64, err error) {
	var writing sync.WaitGroup
	defer writing.Wait()
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	conn, err := t.connect(ctx, address)
	if err != nil {
		return offset, t.broken()
	}
	sent := make(chan exchange, maxUnanswered)
	writing.Go(func() {
		defer close(sent)
		out := bufio.NewWriterSize(d.writer(ctx, conn), 64<<10)
		for at := offset; at < size; {
			x, err := d.next(ctx, at)
			if err != nil {
				return
			}
			select {
			case sent <- x:
			case <-ctx.Done():
				return
			}
			// If the relay has hung up, its answer may say why.
			if x.request.Write(out) != nil || out.Flush() != nil {
				return
			}
			at = x.end
		}
	})
	limited := &io.LimitedReader{R: conn}
	in := bufio.NewReader(limited)
	reached = offset
	for x := range sent {
		limited.N = x.end - reached + maxOverhead
		res, err := http.ReadResponse(in, x.request)
		for err == nil && res.StatusCode < http.StatusOK {
			res, err = http.ReadResponse(in, x.request)
		}
		if err != nil {
			break
		}
		if err := x.answered(res); err != nil {
			return reached, err
		}
		reached = x.end
		if reached == size || res.Close {
			return reached, nil
		}
		if res.Body.Close() != nil {
			break
		}
	}
	return reached, t.broken()
}

// connect returns a connection that is closed when ctx ends.
func (t *transfer) connect(ctx context.Context, address *url.URL) (net.Conn, error) {
	raw, err := t.dial(ctx, "tcp", net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "443")))
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = raw.Close() })
	config := relaytls.ClientConfigForID(string(t.relay))
	config.ServerName = address.Hostname()
	conn := tls.Client(raw, config)
	timed, cancel := context.WithTimeout(ctx, addrguard.HandshakeTimeout)
	defer cancel()
	return conn, conn.HandshakeContext(timed)
}
