package files

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/fault"
)

// fetcher gets content from anywhere on the public web.
type fetcher struct {
	way   addrguard.Guard
	roots *x509.CertPool // nil for the system's
}

// stall is how long a download may stand still.
const stall = time.Minute

// get has keep read a content of at most size bytes. Every address on the way must be public, and HTTPS.
func (w fetcher) get(ctx context.Context, uri string, size int64, progress func(int64), keep func(io.Reader) error) error {
	moving, cancel := context.WithCancel(ctx)
	defer cancel()
	watchdog := time.AfterFunc(stall, cancel)
	defer watchdog.Stop()
	guarded := w.guard()
	client := http.Client{
		Transport: &http.Transport{
			DialContext: guarded.dial, TLSClientConfig: &tls.Config{RootCAs: w.roots}, TLSHandshakeTimeout: addrguard.HandshakeTimeout,
			DisableKeepAlives: true, DisableCompression: true,
		},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			next.Header.Del("Referer")
			if next.URL.Scheme != "https" || len(via) > 5 {
				return fault.New(fault.NotAllowed, "the file's address leads away from HTTPS, or on and on")
			}
			return nil
		},
	}
	request, err := http.NewRequestWithContext(moving, http.MethodGet, uri, nil)
	if err != nil {
		return errGone
	}
	failed := func(err error) error {
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case guarded.refused.Load():
			return errPrivate
		case fault.CodeOf(err) != "":
			return errors.Unwrap(err)
		}
		return fault.New(fault.Unreachable, "the file could not be fetched from %s", request.URL.Host).Try("try again later")
	}
	response, err := client.Do(request) //nolint:bodyclose // it is closed below; the closure that reads it hides that
	if err != nil {
		return failed(err)
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusNotFound || status == http.StatusGone:
		return errGone
	case status != http.StatusOK:
		return fault.New(fault.Unreachable, "%s answers with HTTP status %d", request.URL.Host, status)
	case response.ContentLength >= 0 && response.ContentLength != size:
		return errAltered
	}
	var done int64
	return keep(readFunc(func(p []byte) (int, error) {
		n, err := response.Body.Read(p)
		done += int64(n)
		watchdog.Reset(stall)
		progress(done)
		switch {
		case done > size:
			return 0, errAltered
		case err != nil && err != io.EOF:
			return n, failed(err)
		}
		return n, err
	}))
}

type readFunc func([]byte) (int, error)

func (read readFunc) Read(p []byte) (int, error) { return read(p) }

// guard dials public addresses only, and remembers whether it has refused another.
type guard struct {
	public  addrguard.DialFunc
	refused atomic.Bool
}

func (w fetcher) guard() *guard { return &guard{public: w.way.Dialer(addrguard.PublicOnly)} }

func (g *guard) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := g.public(ctx, network, address)
	if _, refused := errors.AsType[*addrguard.RefusedError](err); refused {
		g.refused.Store(true)
	}
	return conn, err
}
