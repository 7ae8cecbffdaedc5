package devices

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/synced"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/devicewire"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

type push struct {
	Address string
	// At is the relay that has it.
	At protocol.RelayID
}

const pushes = profile.Cell[push]("push_address")

// What the devices share, so that any of them can have groups wake the others.
const (
	pushRelays = synced.Kind[protocol.RelayID]("push")   // by device: the relay that has its address, or ""
	wakeKey    = synced.Kind[protocol.Key32]("wake_key") // no ID
)

// Waking is what the account's devices know of its wake-ups.
type Waking struct {
	// Key makes the tokens that hosts are given.
	Key protocol.Key32
	// ChangedAt is when a device last gave its address to a relay or took it away, in milliseconds.
	ChangedAt int64
}

// Wakeable reports whether any of the account's devices has a push address.
func Wakeable(tx *profile.Tx, self *account.Self) (w Waking, wakeable bool) {
	w.Key = wakeKey.Get(tx, "")
	if w.Key == (protocol.Key32{}) {
		return w, false
	}
	for _, cert := range self.State().Devices.Certificates {
		id := string(cert.ID(self.Network))
		w.ChangedAt, wakeable = max(w.ChangedAt, pushRelays.Stamp(tx, id)), wakeable || pushRelays.Get(tx, id) != ""
	}
	return w, wakeable
}

// sharePush tells the other devices which relay has this one's address, if any has.
func (m *Manager) sharePush(tx *profile.Tx, p push) {
	if p.Address == "" {
		p.At = ""
	} else if wakeKey.Get(tx, "") == (protocol.Key32{}) {
		wakeKey.Put(tx, m.values, "", protocol.Key32(protocol.Random(32)))
	}
	if p.At != "" || pushRelays.Get(tx, string(m.DeviceID)) != "" {
		pushRelays.Put(tx, m.values, string(m.DeviceID), p.At)
	}
}

// PushAddress returns where the home relay posts this device's wake-ups, or "".
func PushAddress(tx *profile.Tx) string {
	p, _ := pushes.Get(tx)
	return p.Address
}

// SetPushAddress gives the home relay an address to post wake-ups to, or takes it away.
func (m *Manager) SetPushAddress(ctx context.Context, address string) error {
	params := devicewire.PushParams{Address: address}
	if err := params.Check(); err != nil {
		return fault.New(fault.BadInput, "%s", session.Explain(err))
	}
	conn, err := m.HomeConn(ctx)
	switch {
	case err != nil:
	case conn.Descriptor.Has(devicewire.CapPush):
		_, err = session.Call[protocol.None](ctx, conn, devicewire.PushSet, params)
	case address != "":
		err = fault.New(fault.NotAllowed, "this relay sends no wake-ups")
	}
	if err != nil {
		return err
	}
	return m.Store.Update(func(tx *profile.Tx) error {
		p := push{address, conn.Descriptor.RelayID}
		pushes.Put(tx, p)
		m.sharePush(tx, p)
		return nil
	})
}

// forgetPushRelay has the address given to the home relay again.
func forgetPushRelay(tx *profile.Tx) {
	if address := PushAddress(tx); address != "" {
		pushes.Put(tx, push{Address: address})
	}
}

// keepPushAddress gives the address to each new home.
func (m *Manager) keepPushAddress(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; {
		moved, wait := m.Changed.C(), wake.Forever
		p, _ := profile.Read(m.Store, func(tx *profile.Tx) push {
			p, _ := pushes.Get(tx)
			if pushRelays.Get(tx, string(m.DeviceID)) != p.At { // the other devices have yet to hear of it
				p.At = ""
			}
			return p
		})
		if p.Address != "" && p.At != m.State().Home.ID {
			if err := m.SetPushAddress(ctx, p.Address); session.Lasting(err) || fault.CodeOf(err) == fault.NotAllowed {
				m.Log.Warn("the new home relay does not take the push address", "error", session.Explain(err))
			} else {
				failures++
				if err != nil {
					wait = wake.Backoff(failures)
				}
			}
		}
		wake.Sleep(ctx, wait, moved)
	}
}
