package relaytls

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"testing"
	"time"

	"github.com/godwit-im/godwit/crypto/neo"
)

func handshake(t *testing.T, cert *tls.Certificate, client *tls.Config, host string) error {
	t.Helper()
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{*cert}})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_ = conn.(*tls.Conn).Handshake()
			conn.Close()
		}
	}()
	client.ServerName = host
	conn, err := tls.Dial("tcp", listener.Addr().String(), client)
	if err == nil {
		conn.Close()
	}
	return err
}

func TestVerification(t *testing.T) {
	relay, authority := neo.GenerateKey(), neo.GenerateKey()
	own, err1 := Certificate(relay, []string{"127.0.0.1"})
	web, err2 := Certificate(authority, []string{"relay.example.org"})
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
	webRoot, _ := x509.ParseCertificate(web.Certificate[1])
	webRoots := x509.NewCertPool()
	webRoots.AddCert(webRoot)
	withWeb := func() *tls.Config {
		return clientConfig(func([]*x509.Certificate) neo.PublicKey { return relay.Public() }, webRoots)
	}
	wrongClock := ClientConfig(relay.Public())
	wrongClock.Time = func() time.Time { return time.Unix(-1e9, 0) }
	borrowedRoot := &tls.Certificate{Certificate: [][]byte{web.Certificate[0], own.Certificate[1]}, PrivateKey: web.PrivateKey}
	id := relay.Public().ScriptHash().String()

	for _, c := range []struct {
		name   string
		cert   *tls.Certificate
		client *tls.Config
		host   string
		ok     bool
	}{
		{"own key", own, ClientConfig(relay.Public()), "127.0.0.1", true},
		{"own key under another name", own, ClientConfig(relay.Public()), "home.example.org", true},
		{"own key and a wrong clock", own, wrongClock, "127.0.0.1", true},
		{"another key", own, ClientConfig(authority.Public()), "127.0.0.1", false},
		{"no key", own, ClientConfig(neo.PublicKey{}), "127.0.0.1", false},
		{"own ID", own, ClientConfigForID(id), "127.0.0.1", true},
		{"another ID", web, ClientConfigForID(id), "127.0.0.1", false},
		{"own ID on a borrowed root", borrowedRoot, ClientConfigForID(id), "127.0.0.1", false},
		{"web certificate", web, withWeb(), "relay.example.org", true},
		{"web certificate for another name", web, withWeb(), "other.example.org", false},
		{"web certificate at an IP address", web, withWeb(), "127.0.0.1", false},
	} {
		err := handshake(t, c.cert, c.client, c.host)
		if _, refused := errors.AsType[*tls.CertificateVerificationError](err); c.ok && err != nil || !c.ok && !refused {
			t.Errorf("%s: got %v, want success: %v", c.name, err, c.ok)
		}
	}
}
