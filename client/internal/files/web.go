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

// get returns exactly size bytes. Every address on the way must be public, and HTTPS.
func (w fetcher) get(ctx context.Context, uri string, size int64, progress func(int64)) ([]byte, error) {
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
		return nil, errGone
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
	response, err := client.Do(request)
	if err != nil {
		return nil, failed(err)
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusNotFound || status == http.StatusGone:
		return nil, errGone
	case status != http.StatusOK:
		return nil, fault.New(fault.Unreachable, "%s answers with HTTP status %d", request.URL.Host, status)
	case response.ContentLength >= 0 && response.ContentLength != size:
		return nil, errAltered
	}
	content := make([]byte, size+1) // one more shows that there is too much
	for done := 0; done < len(content); {
		n, err := response.Body.Read(content[done:])
		done += n
		watchdog.Reset(stall)
		progress(int64(done))
		if errors.Is(err, io.EOF) {
			return content[:done], nil
		} else if err != nil {
			return nil, failed(err)
		}
	}
	return nil, errAltered
}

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
