package homes

import (
	"context"
	"slices"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/devicewire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const keyPackages = profile.Cell[devicewire.CarriedKeys]("carried_key_packages")

// exchangeKeyPackages gives the home relay the last-resort key packages that it lacks of the account's devices,
// and keeps those that it has. So after a move, a device that is away can still be written to.
// Every device keeps them, as any may be promoted once the home relay is gone.
func (f *Follower) exchangeKeyPackages(ctx context.Context) error {
	if !f.HasOtherDevices() {
		return nil
	}
	conn, err := f.HomeConn(ctx)
	if err != nil || !conn.Descriptor.Has(devicewire.CapCarry) {
		return err
	}
	kept, err := profile.Read(f.Store, func(tx *profile.Tx) devicewire.CarriedKeys {
		kept, _ := keyPackages.Get(tx)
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
	return f.Store.Update(func(tx *profile.Tx) error {
		keyPackages.Put(tx, held)
		return nil
	})
}
