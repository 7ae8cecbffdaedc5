package devices

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/session"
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
		pushes.Put(tx, push{address, conn.Descriptor.RelayID})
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
