package postgres

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"io"
	"net"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// logsIn reports whether a client sends its login to a server on loopback, which offers TLS if it has a config.
func logsIn(t *testing.T, address string, offer *tls.Config) bool {
	t.Helper()
	config, err := pgconn.ParseConfig(address)
	if err != nil {
		t.Fatal(err)
	}
	requireTLS(config, address)
	logins := make(chan struct{}, 8)
	serve := func(conn net.Conn) {
		defer conn.Close()
		first, _ := pgproto3.NewBackend(conn, conn).ReceiveStartupMessage()
		if _, asks := first.(*pgproto3.SSLRequest); asks && offer == nil {
			_, _ = io.WriteString(conn, "N")
		} else if asks {
			_, _ = io.WriteString(conn, "S")
			secure := tls.Server(conn, offer)
			first, _ = pgproto3.NewBackend(secure, secure).ReceiveStartupMessage()
		}
		if _, login := first.(*pgproto3.StartupMessage); login {
			logins <- struct{}{}
		}
	}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serve(conn)
		}
	}()
	config.LookupFunc = func(context.Context, string) ([]string, error) { return []string{"127.0.0.1"}, nil }
	config.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", listener.Addr().String())
	}
	_, _ = pgconn.ConnectConfig(t.Context(), config) // the server hangs up
	return len(logins) > 0
}

func TestADatabaseElsewhereMustShowACertificate(t *testing.T) {
	t.Setenv("PGSSLMODE", "")
	web := httptest.NewTLSServer(nil) // for its certificate, which names example.com
	web.Close()
	offer, root := &tls.Config{Certificates: web.TLS.Certificates}, filepath.Join(t.TempDir(), "root.pem")
	if err := os.WriteFile(root, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	trusting := "?sslrootcert=" + url.QueryEscape(root)
	for _, c := range []struct {
		place string
		offer *tls.Config
		want  bool
	}{
		{"localhost/db", nil, true},
		{"[::1]/db", offer, true},
		{"example.com/db", nil, false},
		{"example.com/db", offer, false},
		{"example.com,example.org/db", offer, false},
		{"example.com/db" + trusting, offer, true},
		{"example.org/db" + trusting, offer, false},
		{"example.com/db?sslmode=disable", nil, true},
	} {
		if got := logsIn(t, "postgres://godwit@"+c.place, c.offer); got != c.want {
			t.Errorf("%s, with TLS %t: logs in is %t", c.place, c.offer != nil, got)
		}
	}
}
