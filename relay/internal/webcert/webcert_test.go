package webcert

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/godwit-im/godwit/internal/testkit/acmetest"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const domain = "relay.example.org"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func selfSigned(t *testing.T, name string, life time.Duration) tls.Certificate {
	public, key, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: []string{name}, NotBefore: time.Now().Add(-48 * time.Hour), NotAfter: time.Now().Add(life)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	must(t, err)
	leaf, err := x509.ParseCertificate(der)
	must(t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

func newStore(t *testing.T) relaystore.Store {
	store, err := relaystore.Open(filepath.Join(t.TempDir(), "relay.db"), relaystore.Options{})
	must(t, err)
	t.Cleanup(func() { store.Close() })
	return store
}

func listen(t *testing.T) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	return l
}

// serve runs a manager behind HTTPS, with own as the relay's own certificate.
func serve(t *testing.T, l net.Listener, own tls.Certificate, cfg Config) (stop func()) {
	cfg.Listener = l.Addr()
	m, err := New(cfg)
	must(t, err)
	server := &http.Server{
		TLSConfig: m.Wrap(&tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &own, nil }}),
		ErrorLog:  slog.NewLogLogger(slog.DiscardHandler, 0),
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = server.ServeTLS(l, "", "") })
	running.Go(func() { m.Run(ctx) })
	stop = func() { cancel(); server.Close(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

// verified returns the serial number of the certificate for name, or "" if it is not from roots.
func verified(l net.Listener, name string, roots *x509.CertPool) string {
	conn, err := tls.Dial("tcp", l.Addr().String(), &tls.Config{ServerName: name, RootCAs: roots, NextProtos: []string{"http/1.1"}})
	if err != nil {
		return ""
	}
	defer conn.Close()
	return conn.ConnectionState().PeerCertificates[0].SerialNumber.String()
}

func pool(cert tls.Certificate) *x509.CertPool {
	roots := x509.NewCertPool()
	roots.AddCert(cert.Leaf)
	return roots
}

func TestCertificateIsObtainedSharedAndRenewed(t *testing.T) {
	first, store, own := listen(t), newStore(t), selfSigned(t, "*.example.org", time.Hour)
	ca := acmetest.Start(t, first.Addr().(*net.TCPAddr).Port)
	cfg := Config{Domain: " Relay.Example.ORG.\n", Email: "admin@example.org", Directory: ca.Directory, DirectoryRoots: ca.DirectoryRoots, Store: store}
	serve(t, first, own, cfg)
	var serial string
	wait.Until(t, "a certificate", func() bool { serial = verified(first, domain, ca.Issued); return serial != "" })
	if verified(first, "other.example.org", pool(own)) == "" {
		t.Error("another name does not get the relay's own certificate")
	}

	second := listen(t)
	stop := serve(t, second, own, cfg)
	wait.Until(t, "a second process to serve the same one", func() bool { return verified(second, domain, ca.Issued) == serial })
	stop()

	// The authority reaches only the first process, which answers for the one that renews.
	third := listen(t)
	cfg.checkEvery, cfg.renewWithin = 100*time.Millisecond, 1
	serve(t, third, own, cfg)
	seen := map[string]bool{"": true, serial: true}
	wait.Until(t, "a renewal at the start, and one while running", func() bool {
		seen[verified(third, domain, ca.Issued)] = true
		return len(seen) >= 4
	})
}

type lines chan string

func (l lines) Write(b []byte) (int, error) {
	select {
	case l <- string(b):
	default:
	}
	return len(b), nil
}

func errorLog() (lines, *slog.Logger) {
	logged := make(lines, 1)
	return logged, slog.New(slog.NewTextHandler(logged, &slog.HandlerOptions{Level: slog.LevelError}))
}

func TestRelayServesWhileTheAuthorityIsDown(t *testing.T) {
	l, own := listen(t), selfSigned(t, domain, time.Hour)
	logged, log := errorLog()
	serve(t, l, own, Config{Domain: domain, Directory: "https://" + acmetest.FreeAddress(t), Store: newStore(t), Log: log})
	if line := <-logged; !strings.Contains(line, "refused") {
		t.Errorf("logged %s", line)
	}
	if verified(l, domain, pool(own)) == "" {
		t.Error("the relay's own certificate is not served")
	}
}

func TestFilesAreReadAgain(t *testing.T) {
	l, dir := listen(t), t.TempDir()
	own, old, renewed := selfSigned(t, domain, time.Hour), selfSigned(t, domain, time.Hour), selfSigned(t, domain, time.Hour)
	certFile, keyFile := acmetest.WritePair(t, dir, old)
	text, err := os.ReadFile(certFile)
	must(t, err)
	must(t, os.WriteFile(certFile, append([]byte("\ufeff"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...), 0o600))
	logged, log := errorLog()
	serve(t, l, own, Config{CertFile: certFile, KeyFile: keyFile, Log: log, checkEvery: 10 * time.Millisecond})

	must(t, os.Remove(keyFile))
	if <-logged; verified(l, domain, pool(old)) == "" {
		t.Error("the last good pair is not served")
	}
	acmetest.WritePair(t, dir, renewed)
	wait.Until(t, "the new pair", func() bool { return verified(l, domain, pool(renewed)) != "" })
	acmetest.WritePair(t, dir, selfSigned(t, domain, -time.Hour))
	wait.Until(t, "the relay's own in place of an expired one", func() bool { return verified(l, domain, pool(own)) != "" })
}

func TestBadSettingsNameTheirCause(t *testing.T) {
	certFile, _ := acmetest.WritePair(t, t.TempDir(), selfSigned(t, domain, time.Hour))
	_, otherKey := acmetest.WritePair(t, t.TempDir(), selfSigned(t, domain, time.Hour))
	for _, c := range []struct {
		want string
		cfg  Config
	}{
		{"not a domain", Config{Domain: "https://" + domain}},
		{"not a domain", Config{Domain: "*.example.org"}},
		{"not a domain", Config{Domain: "127.0.0.1"}},
		{"not a domain", Config{Domain: "localhost"}},
		{"not an email", Config{Domain: domain, Email: "admin"}},
		{"https://", Config{Domain: domain, Directory: "http://127.0.0.1"}},
		{"no PEM certificate", Config{Domain: domain, DirectoryRoots: otherKey}},
		{"need a domain", Config{Email: "admin@example.org"}},
		{"either", Config{Domain: domain, CertFile: certFile}},
		{"two files", Config{CertFile: certFile}},
		{"does not match", Config{CertFile: certFile, KeyFile: otherKey}},
	} {
		c.cfg.Listener = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}
		if _, err := New(c.cfg); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestStorage(t *testing.T) {
	store, ctx := newStore(t), t.Context()
	a, b := newStorage(store), newStorage(store)
	for _, key := range []string{"a/b/1", "a/b/2", "a/c", "ab"} {
		must(t, a.Store(ctx, key, []byte(key)))
	}
	if keys, err := b.List(ctx, "a", false); !slices.Equal(keys, []string{"a/b", "a/c"}) {
		t.Errorf("listed %v, %v", keys, err)
	}
	must(t, b.Delete(ctx, "a"))
	if _, err := a.Load(ctx, "a/b/1"); !errors.Is(err, fs.ErrNotExist) || a.Exists(ctx, "a") || !a.Exists(ctx, "ab") {
		t.Errorf("after deleting a folder: %v", err)
	}
	must(t, a.Lock(ctx, "job"))
	wantHeld := b.claim(ctx, "job", "another", lockLife)
	if a.unlockAll(); !errors.Is(wantHeld, errHeld) || b.Lock(ctx, "job") != nil {
		t.Errorf("while it was held: %v", wantHeld)
	}
}
