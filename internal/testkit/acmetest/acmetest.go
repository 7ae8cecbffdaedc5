// Package acmetest runs Pebble, Let's Encrypt's ACME server for tests, on
// loopback. Without the program a test skips and says so, unless
// GODWIT_NEED_PROGRAMS is set.
package acmetest

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/miekg/dns"
)

// Authority is a running ACME server, for which every name is 127.0.0.1.
type Authority struct {
	// Directory is its address, and DirectoryRoots a PEM file by which to trust that.
	Directory, DirectoryRoots string
	// Issued verifies the certificates that it issues.
	Issued *x509.CertPool
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Start runs an authority that really checks each name, at the given port instead of 443.
func Start(t testing.TB, port int) Authority {
	t.Helper()
	program, err := exec.LookPath("pebble")
	if err != nil && os.Getenv("GODWIT_NEED_PROGRAMS") == "" {
		t.Skip("pebble is not installed")
	}
	check(t, err)
	dir, acme, admin := t.TempDir(), FreeAddress(t), FreeAddress(t)
	own := httptest.NewTLSServer(nil) // only for its certificate, which is for loopback
	own.Close()
	certFile, keyFile := WritePair(t, dir, own.TLS.Certificates[0])
	config := filepath.Join(dir, "pebble.json")
	check(t, os.WriteFile(config, fmt.Appendf(nil,
		`{"pebble":{"listenAddress":%q,"managementListenAddress":%q,"certificate":%q,"privateKey":%q,"httpPort":%d,"tlsPort":%[5]d}}`,
		acme, admin, certFile, keyFile, port), 0o600))

	cmd := exec.Command(program, "-config", config, "-dnsserver", serveDNS(t))
	cmd.Env = append(os.Environ(), "PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0", "PEBBLE_AUTHZREUSE=0")
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	a := Authority{Directory: "https://" + acme + "/dir", DirectoryRoots: certFile, Issued: x509.NewCertPool()}
	fetch(t, own.Client(), a.Directory)
	if !a.Issued.AppendCertsFromPEM(fetch(t, own.Client(), "https://"+admin+"/roots/0")) {
		t.Fatal("pebble gave no root")
	}
	return a
}

func fetch(t testing.TB, client *http.Client, url string) []byte {
	t.Helper()
	defer client.CloseIdleConnections()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		res, err := client.Get(url)
		if err == nil {
			defer res.Body.Close()
			body, err := io.ReadAll(res.Body)
			check(t, err)
			return body
		}
		if time.Now().After(deadline) {
			t.Fatalf("pebble does not answer: %v", err)
		}
	}
}

// FreeAddress returns a loopback address on which nothing listens just now.
func FreeAddress(t testing.TB) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer l.Close()
	return l.Addr().String()
}

// WritePair writes a certificate and its key into dir as PEM files.
func WritePair(t testing.TB, dir string, cert tls.Certificate) (certFile, keyFile string) {
	key, err := x509.MarshalPKCS8PrivateKey(cert.PrivateKey)
	check(t, err)
	certFile, keyFile = filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	check(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Certificate[0]}), 0o600))
	check(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	return certFile, keyFile
}

// serveDNS answers over both UDP and TCP, since versions of Pebble differ.
func serveDNS(t testing.TB) (address string) {
	answer := dns.HandlerFunc(func(w dns.ResponseWriter, req *dns.Msg) {
		reply := new(dns.Msg).SetReply(req)
		for _, q := range req.Question {
			if q.Qtype == dns.TypeA {
				reply.Answer = append(reply.Answer, &dns.A{Hdr: dns.RR_Header{Name: q.Name, Rrtype: dns.TypeA, Class: dns.ClassINET}, A: net.IPv4(127, 0, 0, 1)})
			}
		}
		_ = w.WriteMsg(reply)
	})
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	udp, err := net.ListenPacket("udp", tcp.Addr().String())
	check(t, err)
	t.Cleanup(func() { tcp.Close(); udp.Close() })
	go func() { _ = dns.ActivateAndServe(tcp, nil, answer) }()
	go func() { _ = dns.ActivateAndServe(nil, udp, answer) }()
	return tcp.Addr().String()
}
