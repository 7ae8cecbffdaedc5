//go:build linux

package rows

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/proc"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/slow"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/xmpp"
	"github.com/godwit-im/godwit/protocol"
)

// distantConfig gives Prosody what saves it round trips: TLS without STARTTLS, no Nagle, and pages
// as large as a relay's. Its names are addresses, so it looks nothing up.
const distantConfig = `run_as_root = true
data_path = %[1]q
certificates = %[1]q
ssl = { certificate = "%[1]s/tls.pem", key = "%[1]s/tls.pem" }
c2s_direct_tls_ssl = ssl
log = { warn = "*console" }
network_settings = { nagle = false }
interfaces = { %[2]q }
c2s_ports = { }
c2s_direct_tls_ports = { %[3]d }
authentication = "internal_plain"
allow_registration = true
modules_enabled = { "tls", "saslauth", "register_ibr", "roster", "pep", "ping", "smacks", "mam", "dialback" }
modules_disabled = { "offline" }
default_archive_policy = true
max_archive_query_results = %[6]d
storage_archive_item_limit = 1000000
VirtualHost %[4]q
Component %[5]q "muc"
modules_enabled = { "muc_mam" }
muc_room_locking = false
muc_room_default_persistent = true
muc_room_cache_size = 1000
muc_log_all_rooms = true
`

// serverPort is where XMPP servers dial a domain that is an address.
const serverPort = 5269

// prosodyServer is Prosody behind a slow network.
type prosodyServer struct {
	*proc.Process
	domain, rooms, password string
	clients, servers        *slow.Proxy
	tls                     *tls.Config
}

// startProsody gives the server addresses of its own in 127.0.0.0/8, as the port for other servers is fixed.
func (b *Bench) startProsody(ctx context.Context, network *slow.Network) (*prosodyServer, error) {
	random := protocol.Random(2)
	front := netip.AddrFrom4([4]byte{127, random[0] | 1, random[1], 1})
	back := front.Next()
	s := &prosodyServer{domain: front.String(), rooms: back.Next().String(), password: protocol.Random(16).String()}
	var err1, err2 error
	s.clients, err1 = network.Proxy(netip.AddrPortFrom(front, 0), back)
	s.servers, err2 = network.Proxy(netip.AddrPortFrom(front, serverPort), back)
	dir, err := b.folder()
	if err := errors.Join(err, err1, err2); err != nil {
		return nil, err
	}
	config := filepath.Join(dir, "prosody.cfg.lua")
	text := fmt.Appendf(nil, distantConfig, dir, back, s.clients.Back.Port(), s.domain, s.rooms, xmpp.PageSize)
	s.tls, err = selfSigned(filepath.Join(dir, "tls.pem"), front)
	if err := errors.Join(err, os.WriteFile(config, text, 0o600)); err != nil {
		return nil, err
	}
	s.Process, err = proc.Start(proc.Command(ctx, dir, b.prosody, "-F", "--config", config))
	if err != nil {
		return nil, err
	}
	return s, s.Until(func() error {
		conn, err := net.Dial("tcp", s.clients.Back.String())
		if err == nil {
			conn.Close()
		}
		return err
	})
}

// selfSigned writes a key and its certificate to path, and returns what trusts it.
func selfSigned(path string, address netip.Addr) (*tls.Config, error) {
	key := ed25519.NewKeyFromSeed(protocol.Random(ed25519.SeedSize))
	template := &x509.Certificate{NotAfter: time.Now().Add(24 * time.Hour), IPAddresses: []net.IP{address.AsSlice()}}
	template.Subject.CommonName = address.String()
	certificate, err1 := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, err2 := x509.MarshalPKCS8PrivateKey(key)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...)
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(text)
	return config, errors.Join(err1, err2, os.WriteFile(path, text, 0o600))
}

// xmppUser is an account there. Each thing that it does has a connection of its own, as a command has.
type xmppUser struct {
	home       *prosodyServer
	name       string
	registered bool
}

func (u *xmppUser) address() string { return u.name + "@" + u.home.domain }

// do signs in, the first time after registering, and waits for the answers to what queue asks.
func (u *xmppUser) do(queue func(*xmpp.Client)) error {
	conn, err := tls.Dial("tcp", u.home.clients.Front.String(), u.home.tls)
	if err != nil {
		return u.home.Explain(err)
	}
	c := xmpp.New(conn, u.home.domain)
	defer c.Close()
	if !u.registered {
		c.Register(u.name, u.home.password)
		u.registered = true
	}
	err = c.SignIn(u.name, u.home.password)
	if err == nil {
		queue(c)
		err = c.Wait()
	}
	if err != nil {
		return u.home.Explain(err)
	}
	return nil
}
