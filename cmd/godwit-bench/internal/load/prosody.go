//go:build linux

package load

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/proc"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/xmpp"
	"github.com/godwit-im/godwit/protocol"
)

// prosodyConfig spares Prosody all that it can do without: TLS, a second copy for offline
// recipients, and reading an archive again because it has dropped out of a cache.
const prosodyConfig = `run_as_root = true
data_path = %[1]q
certificates = %[1]q
log = { warn = "*console" }
interfaces = { "127.0.0.1" }
c2s_ports = { %[2]d }
c2s_require_encryption = false
allow_unencrypted_plain_auth = true
authentication = "internal_plain"
modules_enabled = { "saslauth", "smacks", "mam" }
modules_disabled = { "s2s", "s2s_auth_certs", "offline" }
default_archive_policy = true
storage_archive_item_limit = 1000000
storage_archive_item_limit_cache_size = %[3]d
VirtualHost "localhost"
`

type prosody struct {
	dir     string
	process *proc.Process
	senders []*xmpp.Client
}

// Prosody starts Prosody in dir, with a message archive in its default file store.
func Prosody(ctx context.Context, program, dir string, shape Shape) (Server, error) {
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	config, accounts, password := filepath.Join(dir, "prosody.cfg.lua"), filepath.Join(dir, "localhost", "accounts"), protocol.Random(16).String()
	err = protocol.First(os.WriteFile(config, fmt.Appendf(nil, prosodyConfig, dir, address.Port, 2*shape.Accounts), 0o600), os.MkdirAll(accounts, 0o700))
	for i := 0; i < shape.Accounts && err == nil; i++ {
		err = os.WriteFile(filepath.Join(accounts, fmt.Sprint("u", i, ".dat")), fmt.Appendf(nil, "return { password = %q }", password), 0o600)
	}
	if err != nil {
		return nil, err
	}
	s := &prosody{dir: dir}
	s.process, err = proc.Start(proc.Command(ctx, dir, program, "-F", "--config", config))
	if err != nil {
		return nil, err
	}
	for i := 0; i < shape.Senders && err == nil; i++ {
		var conn net.Conn
		err = s.process.Until(func() (err error) { conn, err = net.Dial("tcp", address.String()); return err })
		if err == nil {
			c := xmpp.New(conn, "localhost")
			s.senders = append(s.senders, c)
			err = protocol.First(c.SignIn(fmt.Sprint("u", i), password), c.Wait())
		}
	}
	if err != nil {
		s.Close()
		return nil, s.process.Explain(err)
	}
	return s, nil
}

func (*prosody) ready() error { return nil }

// prepare asks for the acknowledgement of XEP-0198, which comes once the message has been archived.
func (s *prosody) prepare(sender, recipient int) (func() error, error) {
	c, to, body := s.senders[sender], fmt.Sprint("u", recipient, "@localhost"), protocol.Random(Size).String()[:Size]
	return func() error { c.Send("chat", to, body); return c.Wait() }, nil
}

// Stored counts what is in an account's archive and is addressed to that account.
func (s *prosody) Stored() (count int, _ error) {
	archives, err := filepath.Glob(filepath.Join(s.dir, "localhost", "archive", "*.list"))
	for _, path := range archives {
		data, err := os.ReadFile(path)
		if err != nil {
			return 0, err
		}
		user := bytes.TrimSuffix([]byte(filepath.Base(path)), []byte(".list"))
		count += bytes.Count(data, fmt.Appendf(nil, `["to"] = "%s@localhost"`, user))
	}
	return count, err
}

func (s *prosody) Close() {
	for _, c := range s.senders {
		c.Close()
	}
	s.process.Stop()
}
