package contacts

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const typeReminder = "godwit.contact.reminder"

// reminder gives its reader's own device state back. A profile that was put back together with its
// embedded relay has no other way to learn of a newer one.
type reminder struct {
	Devices protocol.DeviceState `json:"device_state"`
}

// OnResendSettings has fn called when a contact may lack a setting that the two of them share. Call it
// before anything connects.
func (b *Book) OnResendSettings(fn func(*profile.Tx, protocol.AccountID)) {
	b.onResendSettings = append(b.onResendSettings, fn)
}

func (b *Book) resendSettings(tx *profile.Tx, account protocol.AccountID) {
	for _, fn := range b.onResendSettings {
		fn(tx, account)
	}
}

// Remind tells a contact who has been away too long, or has gone back in time, what holds between them.
func (b *Book) Remind(tx *profile.Tx, account protocol.AccountID) {
	if p := Get(tx, account); p.Relation != Active || p.Blocked {
		return
	}
	if devices := credentialsOf(tx, account).Devices; !devices.IsZero() {
		sendQuietly(tx, b, account, typeReminder, reminder{devices})
	}
	b.resendSettings(tx, account)
}

func (rc *receiver) onReminder(_ *profile.Tx, in inbox.Incoming, _ Person) error {
	var r reminder
	if err := protocol.Decode(in.Content, &r); err != nil || in.LookedUp || r.Devices.Revision <= rc.self.State().Devices.Revision {
		return err
	}
	return inbox.Lookup(func(ctx context.Context) error { return rc.self.TakeDevices(ctx, r.Devices) })
}
