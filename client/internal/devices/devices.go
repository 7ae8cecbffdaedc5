// Package devices links, lists, renews and removes the devices of the user's account.
package devices

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/synced"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/devicewire"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const names = synced.Kind[string]("device_name") // by device

// lookupTimeout bounds a call that can be done without.
const lookupTimeout = 3 * time.Second

// Manager looks after the account's devices.
type Manager struct {
	*core.Core
	machine *account.Machine
	book    *contacts.Book
	values  *synced.Map

	// applied fires when another device has asked for its certificate to be renewed.
	applied wake.Signal

	mu    sync.Mutex
	links map[string]*pending
}

// New registers with the inbox. It starts nothing.
func New(c *core.Core, machine *account.Machine, book *contacts.Book, values *synced.Map) *Manager {
	m := &Manager{Core: c, machine: machine, book: book, values: values, links: map[string]*pending{}}
	c.Inbox.Handle(typeRenewal, inbox.FromOwnDevice(m.onRenewal))
	c.OnRewind(forgetPushRelay)
	names.Handle(values, func(tx *profile.Tx, _, _ string) bool {
		history.Log(tx, history.Change{Type: history.AccountChanged})
		return true
	})
	return m
}

// Run renews certificates, and keeps the push address at the home relay, until ctx ends.
func (m *Manager) Run(ctx context.Context) {
	var workers sync.WaitGroup
	for _, run := range []func(context.Context){m.keepRenewed, m.keepPushAddress} {
		workers.Go(func() { run(ctx) })
	}
	workers.Wait()
}

// Sync renews the certificates that are due.
func (m *Manager) Sync(ctx context.Context) error {
	if err := m.renew(ctx); err != nil && ctx.Err() == nil { // it is tried again, and messages must go on
		m.Log.Warn("a device's certificate was not renewed", "error", session.Explain(err))
	}
	return ctx.Err()
}

// DefaultName returns what a device is called until the user names it: the computer's name.
func DefaultName() string {
	host, _ := os.Hostname()
	host, _, _ = strings.Cut(host, ".")
	if protocol.CheckText("name", host, protocol.MaxNameSize) != nil {
		return "Computer"
	}
	return host
}

// Device is one of the account's devices.
type Device struct {
	ID        protocol.DeviceID
	Name      string
	ExpiresAt time.Time
	// Presence is zero if it is not known.
	devicewire.Presence
}

// Stored lists the devices as last seen, in the order in which they were linked.
func (m *Manager) Stored(tx *profile.Tx) []Device {
	var list []Device
	for _, cert := range m.State().Devices.Certificates {
		d := Device{ID: cert.ID(m.Network), ExpiresAt: time.Unix(cert.ExpiresAt, 0)}
		d.Name = names.Get(tx, string(d.ID))
		if d.Name == "" && d.ID == m.DeviceID {
			d.Name = DefaultName()
		}
		d.Name = cmp.Or(d.Name, "Unnamed device")
		list = append(list, d)
	}
	return list
}

// List is [Manager.Stored] with what the home relay says now, if it answers soon.
func (m *Manager) List(ctx context.Context) ([]Device, error) {
	timed, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	var seen devicewire.Presences
	conn, err := m.HomeConn(timed)
	if err == nil {
		err = m.RefreshDevices(timed)
	}
	known := err == nil && conn.Descriptor.Has(devicewire.CapPresence)
	if known {
		seen, err = session.Call[devicewire.Presences](timed, conn, devicewire.DevicePresence, protocol.None{})
		known = err == nil
	}
	list, err := profile.Read(m.Store, m.Stored)
	for i := 0; known && i < len(list); i++ {
		list[i].Presence = cmp.Or(seen.Devices[list[i].ID], devicewire.Presence{State: devicewire.Offline})
		if list[i].ID == m.DeviceID {
			list[i].Presence = devicewire.Presence{State: devicewire.Online}
		}
	}
	return list, err
}

func describe(list []Device) string {
	parts := make([]string, len(list))
	for i, d := range list {
		parts[i] = fmt.Sprintf("%s (%s)", d.Name, d.ID)
	}
	return strings.Join(parts, ", ")
}

// Find returns the device with an ID, or the only one with a name.
func (m *Manager) Find(text string) (Device, error) {
	all, err := profile.Read(m.Store, m.Stored)
	if err != nil {
		return Device{}, err
	}
	text = strings.Trim(text, "\ufeff \t\r\n")
	if i := slices.IndexFunc(all, func(d Device) bool { return string(d.ID) == text }); i >= 0 {
		return all[i], nil
	}
	switch named := slices.DeleteFunc(slices.Clone(all), func(d Device) bool { return history.Fold(d.Name) != history.Fold(text) }); len(named) {
	case 0:
		return Device{}, fault.New(fault.NotFound, "the account has no device %.80q; it has %s", text, describe(all))
	case 1:
		return named[0], nil
	default:
		return Device{}, fault.New(fault.Ambiguous, "several devices have that name: %s", describe(named)).Try("give the ID")
	}
}

// Rename names a device, on all of them.
func (m *Manager) Rename(tx *profile.Tx, id protocol.DeviceID, name string) {
	names.Put(tx, m.values, string(id), name)
	history.Log(tx, history.Change{Type: history.AccountChanged})
}

// Remove takes a device off the account. One that is gone already is no error.
func (m *Manager) Remove(ctx context.Context, id protocol.DeviceID) error {
	switch err := m.RequireFirst(); {
	case err != nil:
		return err
	case id == m.DeviceID:
		return fault.New(fault.NotAllowed, "this device holds the account key, and cannot be removed").
			Try("to replace it, make another device the first with `godwit device promote`, and remove this one there")
	}
	// Afterwards nothing more is taken from that device, so what it has sent is fetched first.
	conn, err := m.HomeConn(ctx)
	if err == nil {
		timed, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		_ = m.Inbox.Fetch(timed, conn) // but a device that floods the inbox must not keep its place by that
		err = m.machine.ChangeDevices(ctx, func(certs []protocol.Certificate) ([]protocol.Certificate, error) {
			if i := m.index(certs, id); i >= 0 {
				return slices.Delete(certs, i, i+1), nil
			}
			return nil, nil
		})
	}
	return err
}

func (m *Manager) index(certs []protocol.Certificate, id protocol.DeviceID) int {
	return slices.IndexFunc(certs, func(c protocol.Certificate) bool { return c.ID(m.Network) == id })
}

// IsFirst reports whether a device is the one that signs with the account key.
func (m *Manager) IsFirst(id protocol.DeviceID) bool {
	if m.First() { // a promotion may not be published yet
		return id == m.DeviceID
	}
	return id == m.State().Devices.Certificates[0].ID(m.Network)
}

// WhyRemoved says why this device no longer counts as one of the account's, or is empty.
func (m *Manager) WhyRemoved() string {
	switch s := m.State(); {
	case s.Removed && m.First():
		return "this device was replaced: the account was recovered on another, or another was made the first and removed it"
	case s.Removed:
		return "this device was removed from the account"
	case !m.First() && m.Now().Unix() >= s.Certificate.ExpiresAt && m.Pool.State(s.Home.ID).Err != nil:
		return "this device's certificate has expired, as it and the first device were not online in time to renew it"
	}
	return ""
}
