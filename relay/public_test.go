package relay_test

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/internal/testkit/acmetest"
	"github.com/godwit-im/godwit/internal/testkit/pgtest"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/relay"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// scrape returns a monitoring page after its status code.
func scrape(address, path string) string {
	res, err := http.Get("http://" + address + path)
	if err != nil {
		return err.Error()
	}
	defer res.Body.Close()
	body, _ := io.ReadAll(res.Body)
	return res.Status + " " + string(body)
}

func TestDomainGetsAPublicCertificate(t *testing.T) {
	const domain = "relay.example.org"
	address := acmetest.FreeAddress(t)
	at, _ := net.ResolveTCPAddr("tcp", address)
	ca := acmetest.Start(t, at.Port)
	r := testnet.Relay(t, func(o *relay.Options) {
		o.Listen, o.Domain, o.ACME, o.ACMERoots = address, domain, ca.Directory, ca.DirectoryRoots
	})
	if !strings.HasPrefix(r.Endpoint(), "https://"+domain) {
		t.Errorf("the relay advertises %s", r.Endpoint())
	}
	browser := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{ServerName: domain, RootCAs: ca.Issued}, ForceAttemptHTTP2: true}}
	defer browser.CloseIdleConnections()
	wait.Until(t, "a client that trusts only the authority is served", func() bool {
		res, err := browser.Get("https://" + address + "/meshline/v1/relay/info")
		return err == nil && res.Body.Close() == nil && res.StatusCode == http.StatusOK
	})
}

func TestCopyToPostgreSQLAndBack(t *testing.T) {
	server, ctx, monitor := pgtest.Start(t), t.Context(), acmetest.FreeAddress(t)
	url := server.URL(t)
	r, far := testnet.Relay(t), testnet.Relay(t)
	alice, bob := testclient.New(t, "Alice", r.Link()), testclient.New(t, "Bob", far.Link())
	alice.Befriend(bob)
	alice.Deliver(bob.ID, "one")
	link := r.Link()
	far.Stop()
	alice.Say(bob.ID, "two, which waits")
	wait.Until(t, "the delivery waits", func() bool { return r.Status().Pending > 0 })
	r.Stop()

	other := testnet.Relay(t, func(o *relay.Options) { o.Database = server.URL(t); url = o.Database })
	if err := relay.Copy(ctx, r.Dir(), url); !errors.Is(err, relay.ErrOptions) || r.Status().Accounts != 1 {
		t.Fatalf("into another relay's database: %v", err)
	}
	other.Stop()
	url = server.URL(t)
	alice.Must(relay.Copy(ctx, r.Dir(), url))
	if _, err := relay.Open(relay.Options{DataDir: r.Dir()}); !errors.Is(err, relay.ErrOptions) {
		t.Fatalf("the file that was left behind: %v", err)
	}
	if err := relay.Copy(ctx, r.Dir(), server.URL(t)); !errors.Is(err, relay.ErrOptions) {
		t.Fatalf("copying that file again: %v", err)
	}
	r.Start(func(o *relay.Options) { o.Database, o.MetricsListen = url, monitor })
	far.Start()
	alice.Deliver(bob.ID, "three")
	bob.Expect(alice.ID, "one", "two, which waits", "three")
	if r.Link() != link {
		t.Error("the link has changed")
	}

	metrics := scrape(monitor, "/metrics")
	for _, want := range []string{"godwit_accounts 1\n", "godwit_leader 1\n", "godwit_peers 1\n", `godwit_requests_total{code="ok",method="message.send"}`} {
		if !strings.Contains(metrics, want) || strings.Contains(metrics, "neo:") {
			t.Errorf("no %q in %s", want, metrics)
		}
	}
	server.Stop(t)
	if ready, alive := scrape(monitor, "/readyz"), scrape(monitor, "/healthz"); !strings.HasPrefix(ready, "503") || !strings.HasPrefix(alive, "200") {
		t.Errorf("without a database: ready %q, alive %q", ready, alive)
	}
	server.Restart(t)
	wait.Until(t, "the relay is ready", func() bool { return strings.HasPrefix(scrape(monitor, "/readyz"), "200") })

	backup := filepath.Join(t.TempDir(), "backup")
	alice.Must(relay.Backup(ctx, r.Dir(), backup))
	r.Stop()
	if _, err := relay.ReadStatus(ctx, r.Dir()); !errors.Is(err, relay.ErrOptions) {
		t.Errorf("the status of a stopped relay on PostgreSQL: %v", err)
	}
	restored, dir := server.URL(t), t.TempDir()
	alice.Must(errors.Join(relay.Restore(ctx, t.TempDir(), backup, restored), relay.Restore(ctx, dir, backup, "")))
	for _, place := range []testnet.Option{
		func(o *relay.Options) { o.Database = restored },
		func(o *relay.Options) { o.Database, o.DataDir = "", dir },
	} {
		r.Start(place)
		if status := r.Status(); status.Link != link || status.Accounts != 1 {
			t.Errorf("restored as %+v", status)
		}
		r.Stop()
	}
}
