// Package relaytls lets a relay prove itself over TLS with its own key, so that
// it needs neither a domain nor a certificate authority. The relay's key is the
// root of a chain of one certificate, and a client that knows the key rebuilds
// that root.
package relaytls

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"math/big"
	"net"
	"time"

	"github.com/godwit-im/godwit/crypto/neo"
)

// The certificates are valid at any time that a clock may show. What they
// certify is a key that lives only in the relay's memory.
var (
	always = time.Unix(0, 0)
	never  = time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)
)

// ErrWrongRelay is in the chain of a [tls.CertificateVerificationError] when
// the server holds neither the expected key nor a web certificate for its name.
var ErrWrongRelay = errors.New("the server is not the expected relay")

// Certificate makes a server certificate for the hosts, with a key of its own.
// The root is sent along, for clients that know only the relay's ID.
func Certificate(relay *neo.Key, hosts []string) (*tls.Certificate, error) {
	root, err := newRoot(relay.Public(), relay.ECDSA())
	if err != nil {
		return nil, err
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	leaf := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "Godwit relay"},
		NotBefore:   always,
		NotAfter:    never,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			leaf.IPAddresses = append(leaf.IPAddresses, ip)
		} else {
			leaf.DNSNames = append(leaf.DNSNames, host)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, leaf, root, key.Public(), relay.ECDSA())
	if err != nil {
		return nil, fmt.Errorf("making the relay's certificate: %w", err)
	}
	return &tls.Certificate{Certificate: [][]byte{der, root.Raw}, PrivateKey: key}, nil
}

// newRoot certifies a relay's key. Nobody checks who signed a root, so any
// signer will do.
func newRoot(relay neo.PublicKey, signer *ecdsa.PrivateKey) (*x509.Certificate, error) {
	public, err := relay.ECDSA()
	if err != nil {
		return nil, err
	}
	root := &x509.Certificate{
		SerialNumber:          big.NewInt(1),
		Subject:               pkix.Name{CommonName: "Meshline relay " + relay.ScriptHash().String()},
		NotBefore:             always,
		NotAfter:              never,
		KeyUsage:              x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
	}
	der, err := x509.CreateCertificate(rand.Reader, root, root, public, signer)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

// ClientConfig accepts a server that has a certificate from relayKey, at any
// address, or one from the web PKI for the host name dialled. With the zero key
// it accepts only the latter. The system's roots are loaded only if needed.
func ClientConfig(relayKey neo.PublicKey) *tls.Config {
	if relayKey == (neo.PublicKey{}) {
		return &tls.Config{MinVersion: tls.VersionTLS12}
	}
	return clientConfig(func([]*x509.Certificate) neo.PublicKey { return relayKey }, nil)
}

// ClientConfigForID is [ClientConfig] for a relay of which only the ID is
// known. It takes the key from the server's chain, if that derives the ID.
func ClientConfigForID(relayID string) *tls.Config {
	return clientConfig(func(chain []*x509.Certificate) neo.PublicKey { return keyInChain(chain, relayID) }, nil)
}

// HoldsKey reports whether the server of a client's connection has proved to have a relay's own key,
// which a web certificate does not.
func HoldsKey(conn net.Conn, relayID string) bool {
	secure, ok := conn.(*tls.Conn)
	if !ok {
		return false
	}
	chain := secure.ConnectionState().PeerCertificates
	return len(chain) > 0 && verifyOwn(chain[0], keyInChain(chain, relayID)) == nil
}

// keyInChain returns the key at the end of a chain if it derives the ID, or else the zero key.
func keyInChain(chain []*x509.Certificate, relayID string) neo.PublicKey {
	public, ok := chain[len(chain)-1].PublicKey.(*ecdsa.PublicKey)
	if !ok || public.Curve != elliptic.P256() {
		return neo.PublicKey{}
	}
	point, err := public.Bytes()
	if err != nil {
		return neo.PublicKey{}
	}
	key := neo.PublicKey(append([]byte{2 | point[64]&1}, point[1:33]...))
	if key.ScriptHash().String() != relayID {
		return neo.PublicKey{}
	}
	return key
}

// clientConfig takes the web's roots, or nil for the system's.
func clientConfig(keyOf func([]*x509.Certificate) neo.PublicKey, web *x509.CertPool) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		// crypto/tls takes one set of roots, and there are two to try in turn.
		// VerifyConnection runs on every handshake in place of its check.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			chain := state.PeerCertificates
			err := verifyOwn(chain[0], keyOf(chain))
			// There is no server name when an IP address was dialled, and without
			// one every web certificate would pass.
			if err != nil && state.ServerName != "" {
				err = verifyWeb(chain, state.ServerName, web)
			}
			if err != nil {
				return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: fmt.Errorf("%w: %w", ErrWrongRelay, err)}
			}
			return nil
		},
	}
}

// verifyOwn leaves the clock out of it, so that a client whose clock is wrong
// gets far enough to be told so.
func verifyOwn(leaf *x509.Certificate, relay neo.PublicKey) error {
	signer, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	root, err := newRoot(relay, signer)
	if err != nil {
		return x509.UnknownAuthorityError{Cert: leaf}
	}
	roots := x509.NewCertPool()
	roots.AddCert(root)
	_, err = leaf.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: leaf.NotBefore})
	return err
}

func verifyWeb(chain []*x509.Certificate, name string, roots *x509.CertPool) error {
	intermediates := x509.NewCertPool()
	for _, c := range chain[1:] {
		intermediates.AddCert(c)
	}
	_, err := chain[0].Verify(x509.VerifyOptions{DNSName: name, Roots: roots, Intermediates: intermediates})
	return err
}
