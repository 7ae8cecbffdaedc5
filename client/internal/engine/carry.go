package engine

import (
	"context"
	"slices"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/devicewire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const carriedKeys = profile.Cell[devicewire.CarriedKeys]("carried_key_packages")

// carryKeys gives the home relay the last-resort key packages that it lacks of the account's devices,
// and keeps those that it has. So after a move, a device that is away can still be written to.
// Every device keeps them, as any may be promoted once the home relay is gone.
func (e *Engine) carryKeys(ctx context.Context) error {
	if !e.HasOtherDevices() {
		return nil
	}
	conn, err := e.HomeConn(ctx)
	if err != nil || !conn.Descriptor.Has(devicewire.CapCarry) {
		return err
	}
	kept, err := profile.Read(e.Store, func(tx *profile.Tx) devicewire.CarriedKeys {
		kept, _ := carriedKeys.Get(tx)
		return kept
	})
	if err != nil {
		return err
	}
	held, err := session.Call[devicewire.CarriedKeys](ctx, conn, devicewire.KeysCarry, kept)
	if err != nil || !slices.ContainsFunc(held.Packages, func(p protocol.KeyPackage) bool {
		return !slices.ContainsFunc(kept.Packages, func(old protocol.KeyPackage) bool { return old.Key == p.Key })
	}) {
		return err
	}
	return e.Store.Update(func(tx *profile.Tx) error {
		carriedKeys.Put(tx, held)
		return nil
	})
}
