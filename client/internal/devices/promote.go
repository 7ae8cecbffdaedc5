package devices

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/internal/fault"
)

// promotePatience bounds the wait for a home relay, which may have been lost with the first device.
const promotePatience = 10 * time.Second

// Promote makes this the first device. words is empty for a wallet's key. retry goes online, and
// ends every back-off.
func (m *Manager) Promote(ctx context.Context, key *neo.Key, words string, retry func()) error {
	if words != "" && !m.Owns(key) {
		return fault.New(fault.BadPhrase, "that is the recovery phrase of another account")
	}
	timed, cancel := context.WithTimeout(ctx, promotePatience)
	defer cancel()
	if m.HeldKey() != nil { // it may not have heard yet that another has taken its place
		retry()
		_ = m.RefreshDevices(timed)
	}
	if err := m.machine.Promote(key, words); err != nil {
		return err
	}
	retry()
	if err := m.machine.AwaitPlan(timed); err != nil && timed.Err() == nil {
		return err
	}
	if m.State().Dropped {
		return account.ErrRemoved
	}
	return nil
}
