package webcert

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/godwit-im/godwit/internal/wholefile"
)

// files serves the operator's own certificate.
type files struct {
	cfg     Config
	current atomic.Pointer[tls.Certificate]
}

func newFiles(cfg Config) (*files, error) {
	if cfg.CertFile == "" || cfg.KeyFile == "" {
		return nil, errors.New("a certificate needs two files: its chain and its key")
	}
	f := &files{cfg: cfg}
	cert, err := f.read()
	f.current.Store(cert)
	return f, err
}

func (f *files) read() (*tls.Certificate, error) {
	chain, err1 := readText(f.cfg.CertFile)
	key, err2 := readText(f.cfg.KeyFile)
	if err := cmp.Or(err1, err2); err != nil {
		return nil, fmt.Errorf("reading the certificate: %w", err)
	}
	cert, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return nil, fmt.Errorf("%s and %s are not a PEM certificate and its key: %w", f.cfg.CertFile, f.cfg.KeyFile, err)
	}
	return &cert, nil
}

// maxPEM is several times a whole system's roots.
const maxPEM = 4 << 20

// readText drops the byte order mark that Windows editors add.
func readText(path string) ([]byte, error) {
	data, err := wholefile.Read(path, maxPEM)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	return data, err
}

// run keeps the last good pair while the files are half replaced or broken, and
// says each new problem once.
func (f *files) run(ctx context.Context) {
	for said := ""; ; {
		cert, err := f.read()
		if err == nil && !bytes.Equal(bytes.Join(cert.Certificate, nil), bytes.Join(f.current.Swap(cert).Certificate, nil)) {
			f.cfg.Log.Info("serving a new certificate", "expires", cert.Leaf.NotAfter)
		}
		if err == nil && time.Now().After(cert.Leaf.NotAfter) {
			err = fmt.Errorf("%s expired on %s", f.cfg.CertFile, cert.Leaf.NotAfter.Format(time.DateOnly))
		}
		if err == nil {
			said = ""
		} else if err.Error() != said {
			said = err.Error()
			f.cfg.Log.Error("the certificate files cannot be used", "error", err)
		}
		if !sleep(ctx, cmp.Or(f.cfg.checkEvery, time.Minute)) {
			return
		}
	}
}

func (f *files) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	if cert := f.current.Load(); suits(cert, hello) {
		return cert, nil
	}
	return nil, nil
}

func (*files) protocols() []string { return nil }
