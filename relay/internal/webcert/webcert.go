// Package webcert gives a relay a certificate that browsers and other Meshline
// software accept: from an ACME authority, or from the operator's files.
package webcert

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"time"

	"github.com/godwit-im/godwit/storage/relaystore"
)

// Config names either a domain, or two files, or nothing.
type Config struct {
	// Domain gets a certificate that renews by itself. The authority checks it
	// by connecting to its port 443, which must lead to Listener.
	Domain string
	// Email, if given, is told of problems by the authority.
	Email string
	// Directory is the authority's ACME address. The default is Let's Encrypt's.
	Directory string
	// DirectoryRoots is a PEM file of the roots by which to trust Directory, if
	// not the system's.
	DirectoryRoots string
	// Store keeps the certificate and its keys, for every process of the relay.
	Store relaystore.Store
	// Listener is where the relay serves clients.
	Listener net.Addr

	// CertFile holds a PEM chain and KeyFile its key. They are read again when they change.
	CertFile, KeyFile string

	Log *slog.Logger

	// checkEvery and renewWithin let tests see a renewal.
	checkEvery  time.Duration
	renewWithin float64
}

// source is where certificates come from.
type source interface {
	run(ctx context.Context)
	// certificate returns nil if it has none for the client.
	certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error)
	protocols() []string
}

// Manager is safe for concurrent use. With neither a domain nor files it does nothing.
type Manager struct{ source source }

// New checks the configuration and reads the files. It contacts nobody.
func New(cfg Config) (*Manager, error) {
	if cfg.Log == nil {
		cfg.Log = slog.New(slog.DiscardHandler)
	}
	var m Manager
	var err error
	switch own := cfg.CertFile != "" || cfg.KeyFile != ""; {
	case own && cfg.Domain != "":
		err = errors.New("give either a domain, which gets its certificate by itself, or certificate files")
	case own:
		m.source, err = newFiles(cfg)
	case cfg.Domain != "":
		m.source, err = newACME(cfg)
	case cfg.Email != "" || cfg.Directory != "" || cfg.DirectoryRoots != "":
		err = errors.New("the ACME settings need a domain")
	}
	if err != nil {
		return nil, err
	}
	return &m, nil
}

// Run gets and renews the certificate until ctx ends. Failures are logged and tried again.
func (m *Manager) Run(ctx context.Context) {
	if m.source != nil {
		m.source.run(ctx)
	}
}

// Wrap makes config serve the certificate to clients that ask for one of its
// names. Others get what config.GetCertificate gave before, and so does everyone
// while there is no valid certificate: Godwit's own clients never depend on it.
func (m *Manager) Wrap(config *tls.Config) *tls.Config {
	if m.source == nil {
		return config
	}
	fallback := config.GetCertificate
	config.NextProtos = append(config.NextProtos, m.source.protocols()...)
	config.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		if cert, err := m.source.certificate(hello); cert != nil || err != nil {
			return cert, err
		}
		return fallback(hello)
	}
	return config
}

// suits reports whether a certificate is valid now, and for the name that the
// client gave. A client that dials an IP address gives none.
func suits(cert *tls.Certificate, hello *tls.ClientHelloInfo) bool {
	if now := time.Now(); now.Before(cert.Leaf.NotBefore) || now.After(cert.Leaf.NotAfter) {
		return false
	}
	if hello.ServerName == "" {
		return len(cert.Leaf.IPAddresses) > 0
	}
	return cert.Leaf.VerifyHostname(hello.ServerName) == nil
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
