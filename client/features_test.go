package client_test

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/hooks"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/storage/profile"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func beforeLayers(o *client.Options) { o.Hooks.Released = true }
func withLayers(o *client.Options)   { o.Hooks.Released, o.Hooks.NoRatchet = false, false }

var everyFeature, ratchetOnly = hooks.Hooks{}.Features(), hooks.Hooks{Released: true}.Features()

// inProfile closes a user's client, and lets fn at the store.
func inProfile(u *testclient.User, fn func(*profile.Store)) {
	u.Stop()
	store := sure(sure(profile.Unlock(u.Options.Dir, u.Options.Passphrase)).Open())
	defer func() { u.Must(store.Close()) }()
	fn(store)
}

// wantDeclared demands what each device of an account declares, as far as u knows. It closes u.
func wantDeclared(t *testing.T, u *testclient.User, of string, want ...[]string) {
	t.Helper()
	var got [][]string
	inProfile(u, func(store *profile.Store) {
		state := sure(account.Load(store, time.Now)).State().Devices
		u.Must(store.View(func(tx *profile.Tx) error {
			for _, contact := range contacts.Export(tx, nil) {
				if string(contact.Person.Account) == of {
					state = contact.Credentials.Devices
				}
			}
			return nil
		}))
		for _, cert := range state.Certificates {
			got = append(got, cert.Features)
		}
	})
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("%s knows of devices that declare %q, want %q", u.Name, got, want)
	}
}

// syncEach has each user go online once, in turn.
func syncEach(t *testing.T, users ...*testclient.User) {
	t.Helper()
	for _, u := range users {
		u.Open(offline)
		syncNow(u, t)
		u.Stop()
	}
}

// aLittleLater is for a contact, who takes no hint within a second of reading the devices.
func aLittleLater(o *client.Options) {
	o.Hooks.Now = func() time.Time { return time.Now().Add(2 * time.Second) }
}

func TestAnUpgradedDeviceDeclaresItsFeaturesAtOnce(t *testing.T) {
	t.Parallel()
	for name, old := range map[string]testclient.Option{"with the ratchet": beforeLayers, "without": noRatchet} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := testnet.Relay(t)
			alice, bob := testclient.New(t, "Alice", server.Link(), old), testclient.New(t, "Bob", server.Link())
			alice.Befriend(bob)
			exchange(t, alice, bob, "before")
			device, before := devicesOf(alice, t)[0], alice.Options.Hooks.Features()
			syncEach(t, alice, bob)
			wantDeclared(t, alice, alice.ID, before)

			alice.Open(withLayers, online)
			wait.Until(t, "she has a new certificate", func() bool { return devicesOf(alice, t)[0].Expires.After(device.Expires) })
			syncNow(alice, t)
			bob.Open(aLittleLater)
			syncNow(bob, t)
			if devicesOf(alice, t)[0].ID != device.ID || hasNotice(bob, alice.ID, client.NoticeDevice) {
				t.Error("it counts as a new device")
			}
			wantDeclared(t, bob, alice.ID, everyFeature)
			bob.Open(online)
			exchange(t, alice, bob, "after")
		})
	}
}

func TestAnUpgradedLinkedDeviceDeclaresItsFeaturesThroughTheFirst(t *testing.T) {
	t.Parallel()
	for name, first := range map[string]testclient.Option{"upgraded too": withLayers, "not upgraded": beforeLayers} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := testnet.Relay(t)
			alice, bob := testclient.New(t, "Alice", server.Link(), beforeLayers), testclient.New(t, "Bob", server.Link())
			laptop, phone := alice.Link("laptop", beforeLayers).AwaitHistory(), alice.Link("phone", beforeLayers).AwaitHistory()
			alice.Befriend(bob)
			laptop.AwaitContact(bob.ID)
			syncEach(t, bob, phone, laptop, alice)

			first(&alice.Options)
			withLayers(&laptop.Options)
			aLittleLater(&bob.Options)
			syncEach(t, laptop, alice, phone, laptop, bob)
			for _, u := range []*testclient.User{alice, laptop, bob} {
				wantDeclared(t, u, alice.ID, alice.Options.Hooks.Features(), everyFeature, ratchetOnly)
			}
			if bob.Open(); hasNotice(bob, alice.ID, client.NoticeDevice) {
				t.Error("Bob was told of a new device")
			}
		})
	}
}

func TestARenewalNeverDeclaresLess(t *testing.T) {
	now, forward := jump()
	server, alice := alone(t, testnet.Clock(now))
	laptop := alice.Link("laptop").AwaitHistory()
	for _, u := range []*testclient.User{alice, laptop} {
		u.Stop()
		withClock(now)(&u.Options)
		beforeLayers(&u.Options)
	}
	server.Stop()
	forward(300 * 24 * time.Hour)
	server.Start()
	alice.Open()
	laptop.Open()
	wait.Until(t, "both are renewed", func() bool {
		return !slices.ContainsFunc(devicesOf(alice, t), func(d client.Device) bool { return d.Expires.Sub(now()) < 360*24*time.Hour })
	})
	wantDeclared(t, alice, alice.ID, everyFeature, everyFeature)
}

func TestWhatEveryVersionStoredIsUpgraded(t *testing.T) {
	t.Parallel()
	for _, path := range archivesIn(t, "testdata/formats") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			s := unpack(t, path)
			s.relay(t, "relay")
			alice, bob := s.open(t, "alice", offline), s.open(t, "bob", offline)
			syncEach(t, alice, bob, alice)
			wantDeclared(t, alice, bob.ID, everyFeature)
			wantDeclared(t, bob, alice.ID, everyFeature)
		})
	}
}
