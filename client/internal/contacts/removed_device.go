package contacts

import (
	"context"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// clockSlack is how far two devices' clocks may be apart.
	clockSlack = 2 * protocol.ClockTolerance
	// linkSlack is how long after its certificate's start a new device may still be missing from a list.
	linkSlack = 30 * time.Minute
)

// RefuseRemoved rejects what a contact's device wrote after they had removed it. Their relay lets
// that through only if it has gone back in time, and until one of their other devices connects.
func (g *Gate) RefuseRemoved(handle inbox.Handler) inbox.Handler {
	return func(tx *profile.Tx, in inbox.Incoming) error {
		if err := g.checkDevice(tx, in); err != nil {
			return err
		}
		return handle(tx, in)
	}
}

func (g *Gate) checkDevice(tx *profile.Tx, in inbox.Incoming) error {
	p, c := Get(tx, in.Envelope.From), credentialsOf(tx, in.Envelope.From)
	if in.Own || !p.MayWrite() || !wroteAfterRemoval(c.Devices, in.Signer, time.Unix(in.Envelope.CreatedAt, 0)) {
		return nil
	}
	if !in.LookedUp { // a newer list may have it again
		return inbox.Lookup(func(ctx context.Context) error {
			timed, cancel := context.WithTimeout(ctx, quickLookup)
			defer cancel()
			_ = g.resolver.refreshDevices(timed, p.Account, protocol.Authorization{Grant: c.GrantFrom})
			return ctx.Err()
		})
	}
	history.AddNotice(tx, string(p.Account), history.NoticeDevice, "Something came from a device that "+p.Name()+" has removed, and is not shown.", g.self.Now())
	return protocol.Errorf(protocol.Forbidden, "its sender's device has been removed")
}

// wroteAfterRemoval reads a revision as the time of signing, which it is in Godwit. Another client's
// counter is earlier than any certificate, and so refuses nothing.
func wroteAfterRemoval(state protocol.DeviceState, signer protocol.Certificate, written time.Time) bool {
	signed := time.UnixMilli(state.Revision)
	return signed.Sub(time.Unix(signer.NotBefore, 0)) > linkSlack && written.Sub(signed) > clockSlack &&
		!slices.ContainsFunc(state.Certificates, func(c protocol.Certificate) bool { return c.DeviceIdentity == signer.DeviceIdentity })
}
