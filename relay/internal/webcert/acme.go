package webcert

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/mail"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/caddyserver/certmagic"
	"github.com/mholt/acmez/v3"
	"golang.org/x/net/idna"
)

// acme serves a certificate that certmagic gets and renews.
type acme struct {
	cfg    Config
	issuer certmagic.ACMEIssuer
	live   atomic.Pointer[running]
}

type running struct {
	config *certmagic.Config
	cache  *certmagic.Cache
}

// Domain returns the form of a domain name that goes into a certificate.
func Domain(text string) (string, error) {
	name, err := idna.Lookup.ToASCII(strings.TrimSuffix(strings.TrimSpace(text), "."))
	if _, notIP := netip.ParseAddr(name); err != nil || notIP == nil || !strings.Contains(name, ".") || !certmagic.SubjectQualifiesForCert(name) {
		return "", fmt.Errorf("%.80q is not a domain name such as relay.example.org", text)
	}
	return name, nil
}

func newACME(cfg Config) (_ *acme, err error) {
	cfg.Domain, err = Domain(cfg.Domain)
	if err != nil {
		return nil, err
	}
	// certmagic answers the authority at this address. As the relay listens there
	// already, it opens no port of its own and leaves the answer to certificate.
	at, err := netip.ParseAddrPort(cfg.Listener.String())
	if err != nil {
		return nil, err
	}
	a := &acme{cfg: cfg, issuer: certmagic.ACMEIssuer{
		CA:                   cmp.Or(strings.TrimSpace(cfg.Directory), certmagic.LetsEncryptProductionCA),
		Email:                strings.TrimSpace(cfg.Email),
		Agreed:               true,
		DisableHTTPChallenge: true,
		ListenHost:           at.Addr().String(),
		AltTLSALPNPort:       int(at.Port()),
		Logger:               zapTo(cfg.Log),
	}}
	if u, err := url.Parse(a.issuer.CA); err != nil || u.Scheme != "https" || u.Host == "" {
		return nil, errors.New("an ACME directory is an https:// address")
	}
	if email := a.issuer.Email; email != "" {
		if parsed, err := mail.ParseAddress(email); err != nil || parsed.Address != email {
			return nil, fmt.Errorf("%.80q is not an email address", email)
		}
	}
	if cfg.DirectoryRoots != "" {
		roots, err := readText(cfg.DirectoryRoots)
		if err != nil {
			return nil, fmt.Errorf("reading the ACME directory's roots: %w", err)
		}
		a.issuer.TrustedRoots = x509.NewCertPool()
		if !a.issuer.TrustedRoots.AppendCertsFromPEM(roots) {
			return nil, fmt.Errorf("%s holds no PEM certificate", cfg.DirectoryRoots)
		}
	}
	return a, nil
}

func (a *acme) run(ctx context.Context) {
	var config *certmagic.Config
	ready := make(chan struct{})
	cache := certmagic.NewCache(certmagic.CacheOptions{
		GetConfigForCert:   func(certmagic.Certificate) (*certmagic.Config, error) { <-ready; return config, nil },
		RenewCheckInterval: a.cfg.checkEvery,
		Logger:             a.issuer.Logger,
	})
	defer cache.Stop()
	locks := newStorage(a.cfg.Store)
	defer locks.unlockAll()
	config = certmagic.New(cache, certmagic.Config{
		Storage:             locks,
		DisableStorageCheck: true,
		RenewalWindowRatio:  a.cfg.renewWithin,
		OCSP:                certmagic.OCSPConfig{DisableStapling: true},
		Logger:              a.issuer.Logger,
	})
	config.Issuers = []certmagic.Issuer{certmagic.NewACMEIssuer(config, a.issuer)}
	close(ready)
	a.live.Store(&running{config, cache})

	// certmagic tries the authority again by itself; this fails only if the store does.
	for {
		err := config.ManageAsync(ctx, []string{a.cfg.Domain})
		if err == nil || ctx.Err() != nil {
			break
		}
		a.cfg.Log.Error("the stored certificate cannot be read", "error", err)
		sleep(ctx, 10*time.Second)
	}
	<-ctx.Done()
}

func (a *acme) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	live := a.live.Load()
	if live == nil || !strings.EqualFold(hello.ServerName, a.cfg.Domain) {
		return nil, nil
	}
	if slices.Equal(hello.SupportedProtos, []string{acmez.ACMETLS1Protocol}) {
		return live.config.GetCertificate(hello)
	}
	for _, cert := range live.cache.AllMatchingCertificates(a.cfg.Domain) {
		if suits(&cert.Certificate, hello) {
			return &cert.Certificate, nil
		}
	}
	return nil, nil
}

// protocols names HTTP too, since a server that names any refuses clients that ask for another.
func (*acme) protocols() []string { return []string{"http/1.1", acmez.ACMETLS1Protocol} }
