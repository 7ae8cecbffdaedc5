package ratchet_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/client/internal/benchdata"
	"github.com/godwit-im/godwit/client/internal/connect"
	"github.com/godwit-im/godwit/client/internal/engine"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func pair(t testing.TB, opts ...testclient.Option) (alice, bob *testclient.User) {
	t.Helper()
	server := testnet.Relay(t)
	alice, bob = testclient.New(t, "Alice", server.Link(), opts...), testclient.New(t, "Bob", server.Link(), opts...)
	alice.Befriend(bob)
	return alice, bob
}

func noRatchet(o *client.Options) { o.Hooks.NoRatchet = true }

func released(o *client.Options) { o.Hooks.Released = true }

// device is a user's engine with no worker running, so that a test decides what is sent when.
type device struct {
	*engine.Engine
	home *session.Conn
	user *testclient.User
	t    testing.TB
}

// takeOver closes a user's client, runs fn on its engine, and leaves the client closed.
func takeOver(t testing.TB, u *testclient.User, fn func(device)) {
	t.Helper()
	u.Stop()
	access, err := profile.Unlock(u.Options.Dir, nil)
	u.Must(err)
	store, err := access.Open()
	u.Must(err)
	now := u.Options.Hooks.Now
	if now == nil {
		now = time.Now
	}
	e, err := engine.New(store, engine.Config{Config: connect.Config{Now: now, Hooks: u.Options.Hooks}, Dir: u.Options.Dir, Log: slog.New(slog.DiscardHandler)})
	u.Must(err)
	defer func() { u.Must(e.Close()) }()
	home, err := e.HomeConn(testclient.Context(t))
	u.Must(err)
	fn(device{e, home, u, t})
}

// seal is [benchdata.Seal].
func (d device) seal(to string, texts ...string) []protocol.Doc {
	d.t.Helper()
	requests, err := benchdata.Seal(d.t.Context(), d.Engine, to, texts)
	d.user.Must(err)
	return requests
}

func (d device) send(requests ...protocol.Doc) {
	d.t.Helper()
	for _, request := range requests {
		_, err := d.home.Raw(d.t.Context(), protocol.MessageSend, request)
		d.user.Must(err)
	}
}

func (d device) publish(change protocol.PublishKeys) (protocol.KeyStock, error) {
	return session.Call[protocol.KeyStock](d.t.Context(), d.home, protocol.KeysPublish, change)
}

// keyPackage signs a package to which nobody has the private key.
func (d device) keyPackage(lastResort bool, life time.Duration) protocol.KeyPackage {
	p, err := protocol.SignNew[protocol.KeyPackage](d.Network, protocol.TypeKeyPackage, protocol.KeyPackageBody{
		Account: d.Account, Device: d.DeviceID, Key: protocol.Key32(protocol.Random(32)),
		LastResort: lastResort, ExpiresAt: time.Now().Add(life).Unix(),
	}, d.Device, "device_signature")
	d.user.Must(err)
	return p
}

// replaceStock leaves the relay with these one-time packages, and with its last-resort one unless one is given.
func (d device) replaceStock(packages ...protocol.KeyPackage) {
	d.user.Must(d.Direct.Ratchet.PublishKeyPackages(d.t.Context()))
	stock, err := d.publish(protocol.PublishKeys{})
	d.user.Must(err)
	_, err = d.publish(protocol.PublishKeys{Drop: stock.OneTime, Packages: packages})
	d.user.Must(err)
}
